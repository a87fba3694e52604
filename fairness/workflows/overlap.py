"""Which of some recent rows trained a scorer, told by their cells and not by their place."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.core.arrays import Bools, Floats
from fairness.core.values import identity
from fairness.data.categories import MISSING, categorize
from fairness.data.encoding import read_numbers
from fairness.data.outcomes import EMPTY, IGNORED, read_outcomes
from fairness.data.sample import hash_rows
from fairness.model import Model
from fairness.scorers.blend import Blend
from fairness.serving.frames import Columns

# A hash per row. Polars may hash text otherwise in another release, so these are never stored.
Prints = NDArray[np.uint64]

# Columns tell applicants apart if fewer than this share of them have a twin.
RARE_TWINS = 0.01
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Overlap:
    trained: Bools  # per recent row
    doubtful: int = 0  # other rows that equal a training row, as chance alone could make them


def find_overlap(model: Model, training: pl.DataFrame, recent: pl.DataFrame) -> Overlap:
    """Other columns that both frames have, such as an id, tell apart rows with equal inputs."""
    taught = training.filter(taught_rows(model, training))
    inputs = input_prints(model, taught), input_prints(model, recent)
    tables = Columns(taught), Columns(recent)
    read = {identity(name) for name in (*model.inputs, model.target)}
    others = [
        name
        for name in training.columns
        if identity(name) not in read and all(table.count(name) == 1 for table in tables)
    ]
    if not others:
        return match_rows(*inputs)
    old, new = (
        own + hash_rows([_hashed(table.cells(name).cast(pl.String)) for name in others])
        for own, table in zip(inputs, tables, strict=True)
    )
    whole = match_rows(old, new)
    # Ids may have been renumbered, so the inputs alone still judge the remaining rows.
    trained = whole.trained.copy()
    trained[~whole.trained] = match_rows(inputs[0], inputs[1][~whole.trained]).trained
    return Overlap(trained, int(np.isin(new[~trained], old).sum()))


def match_rows(training: Prints, recent: Prints) -> Overlap:
    """Rows equal to a training row are taken for it, unless new ones would be equal as often.

    A new row has a twin in training about as often as a training row has one (Good and Turing).
    """
    twins = np.isin(recent, training)
    if not twins.any():
        return Overlap(twins)
    chance = _twin_share(training)
    error = np.sqrt(chance * (1 - chance) * (1 / len(recent) + 2 / len(training)))
    if (
        chance < RARE_TWINS
        or twins.mean() > chance + STANDARD_ERRORS * error
        or np.array_equal(np.sort(training), np.sort(recent))
    ):
        return Overlap(twins)
    return Overlap(np.zeros_like(twins), int(twins.sum()))


def taught_rows(model: Model, training: pl.DataFrame) -> Bools:
    """A blind rule also learns the groups, from rows that have no outcome."""
    table = Columns(training)
    outcomes = read_outcomes(model.target, categorize(table.cells(model.target)), model.labels)
    taught = ~np.isin(outcomes, [IGNORED] if isinstance(model.scorer, Blend) else [IGNORED, EMPTY])
    for name in model.sensitive:
        taught &= categorize(table.cells(name)).codes != MISSING
    return taught


def input_prints(model: Model, frame: pl.DataFrame) -> Prints:
    table = Columns(frame)
    return fingerprints((table.cells(each.name), each.is_number) for each in model.features)


def fingerprints(columns: Iterable[tuple[pl.Series, bool]]) -> Prints:
    """Each column comes with whether it holds numbers."""
    return hash_rows([_canonical(values, is_number=is_number) for values, is_number in columns])


def _canonical(values: pl.Series, *, is_number: bool) -> Floats:
    if is_number:
        # Single precision, since a spreadsheet or an export drops a number's last digits.
        return pl.Series(read_numbers(values)[0]).cast(pl.Float32).cast(pl.Float64).to_numpy()
    found = categorize(values)
    return _hashed(pl.Series([*found.identities, ""]))[found.codes]


def _hashed(texts: pl.Series) -> Floats:
    return texts.hash().to_numpy().astype(float)


def _twin_share(prints: Prints) -> float:
    _, counts = np.unique(prints, return_counts=True)
    return float(counts[counts > 1].sum() / max(len(prints), 1))
