"""A search whose groups are estimated. It measures by the probabilities themselves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from fairness.audit.linear import WIDEST_INTERVAL, group_means
from fairness.audit.lines import Members
from fairness.audit.options import ESTIMATED_GROUP
from fairness.audit.reading import Reader
from fairness.audit.results import Finding
from fairness.audit.shares import read_shares
from fairness.card.intervals import CONFIDENCE
from fairness.core.errors import InputError, quote
from fairness.data.categories import categorize
from fairness.data.encoding import cells
from fairness.data.sample import hash_rows
from fairness.model.task import Task
from fairness.workflows.search.measures import Measured, approvals
from fairness.workflows.search.settings import SearchSettings


def shares_of(frame: pl.DataFrame, settings: SearchSettings) -> pl.DataFrame:
    """A column for each group."""
    reader, pools = Reader(frame.lazy()), settings.pools([]).get(ESTIMATED_GROUP, {})
    groups, _ = read_shares(reader, settings.group_probabilities or [], pools)
    reader.check()
    return frame.select(share.alias(name) for name, share in groups.items())


def with_drawn_groups(
    frame: pl.DataFrame, task: Task, settings: SearchSettings
) -> tuple[pl.DataFrame, Task]:
    """Splitting, the gap penalty and a card need one group a row: it is drawn by the probabilities.

    The draw depends on the row's contents alone, so copies of a row stay copies.
    """
    if not settings.group_probabilities:
        return frame, task
    if ESTIMATED_GROUP in frame.columns:
        detail = f"With `group_probabilities`, no column in use may be {quote(ESTIMATED_GROUP)}."
        raise InputError("invalid_columns", detail, "group_probabilities")
    shares = shares_of(frame, settings)
    ends = shares.to_numpy().cumsum(axis=1)
    features = (cells(frame, name) for name in task.features)
    coded = [
        own.cast(pl.Float64).to_numpy() if own.dtype.is_numeric() else categorize(own).codes
        for own in features
    ]
    draws = (hash_rows([*ends.T, *coded]) >> np.uint64(11)) / 2**53 * ends[:, -1]
    # A row with no share at all passes every end, and gets no group.
    drawn = pl.Series([*shares.columns, None]).gather((ends <= draws[:, np.newaxis]).sum(axis=1))
    return frame.with_columns(drawn.alias(ESTIMATED_GROUP)), replace(
        task, sensitive=(ESTIMATED_GROUP,)
    )


def about_estimates(measured: dict[str, Measured]) -> Iterator[Finding]:
    """`measured` are scores on the confirmation rows, by name."""
    bench = next(iter(measured.values())).bench
    if bench.sample.shares is None:
        return
    members, tables, told = Members(csc_array(bench.sample.shares)), bench.tables, []
    for name, own in measured.items():
        means = group_means(members, approvals(own.scores, bench.rate), np.ones(len(own.scores)))
        found = [
            (ratio.value, *ends)
            for low, top in zip(
                tables.numerators.tolist(), tables.denominators.tolist(), strict=True
            )
            if {low, top} <= means.terms.keys() and means.mean(top).value > 0
            if (ends := (ratio := means.ratio(low, top)).interval(CONFIDENCE))
            and ends[1] - ends[0] <= WIDEST_INTERVAL
        ]
        if found:
            told.append("{:.2f} ({:.2f} to {:.2f}) for ".format(*np.maximum(min(found), 0)) + name)
    message = (
        "Groups were estimated, not observed. Ratios are weighted by probability, which "
        "understates a gap that runs through the group itself."
    )
    if told:
        message += f" By the linear estimator, the lowest ratio is {', and '.join(told)}."
    yield Finding("estimated_groups", "medium", message, [])
