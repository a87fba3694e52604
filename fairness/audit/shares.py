"""Columns of estimated membership, as each row's share in each group."""

import polars as pl

from fairness.audit.options import ESTIMATED_GROUP
from fairness.audit.reading import Reader
from fairness.data.pools import Pools, pooled_names

# Probabilities written to two decimals may add up to a little over 1.
_ROUNDING = 0.03


def read_shares(
    reader: Reader, columns: list[str], pools: Pools
) -> tuple[dict[str, pl.Expr], pl.Expr]:
    """The shares by group, and the share in none of them.

    A lone column also implies the group of everybody else. A row with an empty cell is in none.
    """
    field, code = "group_probabilities", "invalid_probability"
    shares = {column: reader.numbers(column, field) for column in columns}
    for column, share in shares.items():
        reader.refuse(~share.is_between(0, 1), column, field, code, "a probability, from 0 to 1")
    if len(shares) == 1:
        shares[f"not {column}"] = 1 - share
    total = pl.sum_horizontal(shares.values(), ignore_nulls=False)
    wanted = "at most 1, since a person is in one group"
    reader.refuse_sum(total > 1 + _ROUNDING, total.round(6), field, code, wanted)
    parts: dict[str, list[pl.Expr]] = {}
    names = pooled_names(ESTIMATED_GROUP, [*shares], pools)
    for name, share in zip(names, shares.values(), strict=True):
        parts.setdefault(name, []).append(share)
    whole = total.clip(lower_bound=1)
    groups = {name: (pl.sum_horizontal(own) / whole).fill_null(0) for name, own in parts.items()}
    return groups, pl.when(total > 1 - 1e-9).then(0.0).otherwise(1 - total.fill_null(0))
