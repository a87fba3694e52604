"""The groups that a search compares. Nothing else in a search reads them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairness.core.arrays import Bools, Floats, Ints
from fairness.core.errors import InputError, listing
from fairness.data.groups import MIN_REFERENCE_ROWS, Group, Groups, looks_unstated
from fairness.data.pools import Pools, pooled_names
from fairness.data.sample import Sample


@dataclass(frozen=True)
class Tables:
    """Every sensitive column's groups, in one list. A row's cell is its combination of them."""

    groups: list[Group]
    members: Floats  # (cells, groups), whether a cell is in each group, unless those are estimated
    judged: Bools  # (groups,)
    # The groups whose rates are divided, within one column. Both have shape (pairs,).
    numerators: Ints
    denominators: Ints

    @classmethod
    def of(
        cls,
        cells: Groups,
        parts: Sequence[Sample],
        pools: Mapping[str, Pools] | None = None,
        estimated: Sequence[str] = (),
    ) -> "Tables":
        """A group is judged if each part has enough of its rows. `estimated` names the shares."""
        shared = [({cells.columns[0]: name}, list[bool]()) for name in estimated]
        groups, belongs = zip(*shared or _marginals(cells, pools or {}), strict=True)
        members = np.array(belongs, dtype=float).T
        judged = np.min([_count(members, part) for part in parts], axis=0) >= MIN_REFERENCE_ROWS
        stated = judged & [not looks_unstated(group.values()) for group in groups]
        pairs = []
        for column in cells.columns:
            own = np.array([column in group for group in groups])
            # As in an audit, "not stated" is no yardstick while two other groups are.
            tops = np.flatnonzero(own & (stated if (own & stated).sum() >= 2 else judged))
            pairs += [(g, top) for g in np.flatnonzero(own & judged) for top in tops if g != top]
        if not pairs:
            raise InputError(
                "too_few_rows",
                f"A search needs two groups of {listing(cells.columns)} with {MIN_REFERENCE_ROWS} "
                "rows each among both the selection and the confirmation rows, which are "
                f"{min(map(len, parts)):,} at the least. Give more rows, or larger groups.",
                "sensitive",
            )
        return cls(list(groups), members, judged, *np.array(pairs).T)

    def count(self, sample: Sample, weights: Floats | None = None) -> Floats:
        """Per group, its rows or the sum of their `weights`."""
        return _count(self.members, sample, weights)

    def ratios(self, approved: Floats, rows: Floats) -> Floats:
        """Each pair's ratio of rates, from counts per group. One above 1 counts as 1."""
        rates = approved / np.maximum(rows, 1e-12)
        low, high = rates[self.numerators], rates[self.denominators]
        return np.asarray(low / np.maximum(np.maximum(low, high), 1e-12))

    def pairs_by_column(self) -> dict[str, Ints]:
        """A column with fewer than two judged groups has no pair, and is absent."""
        columns = [next(iter(self.groups[g])) for g in self.numerators]
        return {c: np.flatnonzero([c == own for own in columns]) for c in dict.fromkeys(columns)}


def _count(members: Floats, sample: Sample, weights: Floats | None = None) -> Floats:
    if sample.shares is not None:
        return np.asarray(sample.shares.sum(axis=0) if weights is None else weights @ sample.shares)
    return np.asarray(np.bincount(sample.groups, weights, len(members)) @ members)


def _marginals(cells: Groups, pools: Mapping[str, Pools]) -> Iterator[tuple[Group, list[bool]]]:
    for i, column in enumerate(cells.columns):
        held = list(dict.fromkeys(labels[i] for labels in cells.labels))
        names = dict(zip(held, pooled_names(column, held, pools.get(column, {})), strict=True))
        values = [names[labels[i]] for labels in cells.labels]
        for value in dict.fromkeys(values):
            yield {column: value}, [value == own for own in values]
