"""The groups that one or more sensitive columns form, and the choice of a reference."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from fairness.core.arrays import Bools, Ints
from fairness.core.errors import InputError, listing, quote
from fairness.core.significance import exact_p_value, holm
from fairness.core.values import MISSING_NUMBERS, find_column, identity
from fairness.data.categories import MISSING, Categories

Group = dict[str, str]

# A smaller group's rate is too noisy to measure the others against.
MIN_REFERENCE_ROWS = 30

# What surveys and mortgage registers write among numbers for "no answer".
UNSTATED_CODES = (-9999, -999, -99, -9, 888, 998, 999, 8888, 9998, 9999, 99999, 999999)
# `None` is an answer, as to a question on religion or disability.
_UNSTATED_MARKS = MISSING_NUMBERS - {"none"} | {
    *("n.a.", "unk", "1111", "-7", "-8", "keine angabe", "unbekannt", "free form text only"),
    *map(str, UNSTATED_CODES),
}
_UNSTATED_WORDS = re.compile(
    r"\b(unknown|un(specified|disclosed|reported|stated|available|answered|declared|recorded)"
    r"|un(identified|determined)|missing|blank|decline[ds]?|refus(ed|al)|withheld|opt(ed)?[ -]out"
    r"|not[ -](stated|provided|specified|available|applicable|reported|disclosed|known|given)"
    r"|not[ -](recorded|answered|declared|collected|indicated|identified|captured|asked|entered)"
    r"|(not|dont) (wish|want|know|say|answer|disclose|respond|provide|specify|self.?identify)"
    r"|(do|did|does)n't (wish|want|know|say|answer|disclose|respond|provide|specify)"
    r"|(did not|didn't|not to) identify$"
    r"|(prefer(s|red)?|rather|choose|chose) not|non-?(response|disclosed|disclosure)"
    r"|no (answer|response|reply|data|information|info|co-?applicant))\b"
)


@dataclass(frozen=True)
class Groups:
    """The combinations of sensitive values that occur, in the order of their identities."""

    columns: tuple[str, ...]
    identities: tuple[tuple[str, ...], ...]
    labels: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.identities)

    def named(self, code: int) -> Group:
        return dict(zip(self.columns, self.labels[code], strict=True))

    def find(self, group: Mapping[str, object], *, field: str | None = None) -> int:
        """Return the code of the group that a user named, such as `{"sex": "Male"}`."""
        given = {find_column(name, self.columns, field=field): group[name] for name in group}
        key = tuple(identity(given.get(column)) for column in self.columns)
        if key in self.identities:
            return self.identities.index(key)
        known = (describe(self.named(code)) for code in range(len(self)))
        held = zip(self.columns, key, *self.identities, strict=True)
        absent = [column for column, value, *values in held if value not in values]
        raise InputError(
            "unknown_group",
            f"There is no group {quote(describe(given))}. The groups are {listing(known)}.",
            field,
            (field, *absent[:1]) if field else (),
        )


def describe(group: Mapping[str, object]) -> str:
    """Write a group for a message: `race = Asian, sex = Female`."""
    return ", ".join(f"{column} = {value}" for column, value in group.items())


def form_groups(
    columns: Mapping[str, Categories], *, max_groups: int
) -> tuple[Groups, NDArray[np.int32]]:
    """Return the groups and each row's code, which is MISSING if any of its cells is empty."""
    known = np.logical_and.reduce([values.codes != MISSING for values in columns.values()])
    combined: Ints = np.zeros(int(known.sum()), dtype=np.int64)
    members: list[tuple[int, ...]] = [()]
    for values in columns.values():
        width = len(values.identities)
        # Renumbering after each column keeps the combined code small.
        present, combined = _renumbered(combined * width + values.codes[known])
        if len(present) > max_groups:
            raise InputError(
                "too_many_groups",
                f"The values of {listing(columns)} form more than the {max_groups:,} groups "
                "that `max_groups` allows. Use fewer columns, or put their values into bands.",
                "sensitive",
            )
        members = [(*members[code // width], code % width) for code in present.tolist()]

    def per_group(names: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(names[i][code] for i, code in enumerate(member)) for member in members)

    codes = np.full(len(known), MISSING, dtype=np.int32)
    codes[known] = combined
    identities = per_group([values.identities for values in columns.values()])
    labels = per_group([values.labels for values in columns.values()])
    return Groups(tuple(columns), identities, labels), codes


def _renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The codes that occur, and each row's place among them. Counting is quicker than sorting."""
    if codes.max(initial=0) > len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


def looks_unstated(labels: Iterable[str]) -> bool:
    """Whether any of a group's values, such as `N/A` or `8888`, seems to mean "not stated"."""
    keys = (identity(label) or "" for label in labels)
    return any(k in _UNSTATED_MARKS or _UNSTATED_WORDS.search(k.replace("_", " ")) for k in keys)


def comparable(
    favorable: NDArray[np.number],
    rows: NDArray[np.number],
    labels: Sequence[Iterable[str]] = (),
    *,
    any_size: bool = False,
    alpha: float = 0.05,
) -> Bools:
    """Mark the groups that are fit to be a ratio's denominator. `labels` holds each one's values.

    A group needs enough rows, or a rate significantly above the best of those that have them, and
    must not look like "not stated". Neither demand holds if fewer than two groups would meet it.
    """
    stated = _stated(rows, labels)
    candidates = stated if stated.sum() >= 2 else rows > 0
    fit = candidates & (rows >= MIN_REFERENCE_ROWS)
    if any_size or fit.sum() < 2:
        return candidates
    best = _highest(favorable, rows, fit)
    x, n, small = favorable.tolist(), rows.tolist(), np.flatnonzero(candidates & ~fit).tolist()
    higher = [x[code] * n[best] > x[best] * n[code] for code in small]
    if any(higher):
        tests = [exact_p_value(x[code], n[code], x[best], n[best]) for code in small]
        significant = [p is not None and p < alpha for p in holm(tests, len(small))]
        fit[small] = np.logical_and(higher, significant)
    return fit


def default_reference(
    favorable: NDArray[np.number],
    rows: NDArray[np.number],
    labels: Sequence[Iterable[str]] = (),
    *,
    any_size: bool = False,
    alpha: float = 0.05,
) -> int:
    """Pick the comparable group with the highest favorable rate."""
    fit = comparable(favorable, rows, labels, any_size=any_size, alpha=alpha)
    stated = fit & _stated(rows, labels)
    return _highest(favorable, rows, stated if stated.any() else fit)


def _stated(rows: NDArray[np.number], labels: Sequence[Iterable[str]]) -> Bools:
    stated = rows > 0
    stated[[code for code, values in enumerate(labels) if looks_unstated(values)]] = False
    return stated


def _highest(favorable: NDArray[np.number], rows: NDArray[np.number], among: Bools) -> int:
    """Equal rates go to the larger group, so the choice does not depend on names."""

    def rank(code: int) -> tuple[Fraction, float]:
        size = rows[code].item()
        return Fraction(favorable[code].item()) / Fraction(size), size

    codes: list[int] = np.flatnonzero(among).tolist()
    return max(codes, key=rank)
