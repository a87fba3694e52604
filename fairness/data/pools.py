"""Values of a sensitive column that are read as one group."""

from collections.abc import Mapping, Sequence

import numpy as np

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import Value, identity
from fairness.data.categories import MISSING, Categories

# The values under each pool's name.
Pools = Mapping[str, Sequence[Value]]


def pooled_names(column: str, labels: Sequence[str], pools: Pools) -> list[str]:
    """What each of a column's values is called once pooled. A value named like a pool joins it."""

    def refusal(code: str, detail: str) -> InputError:
        return InputError(code, detail, "pool", ("pool", column))

    held = {identity(label) for label in labels}
    names: dict[str | None, str] = {}
    for name, values in pools.items():
        if not identity(name) or not values:
            raise refusal("invalid_option", "Each pool in `pool` needs a name, and values.")
        for value in values:
            if identity(value) not in held:
                detail = (
                    f"`pool` lists {quote(value)}, which no analyzed row has as its "
                    f"{quote(column)}. The groups are {listing(labels)}."
                )
                raise refusal("unknown_group", detail)
            if identity(names.setdefault(identity(value), name)) != identity(name):
                raise refusal("invalid_option", f"{quote(value)} is in two pools. List it once.")
    spelled = {identity(name): str(name) for name in pools}
    keys = (identity(names.get(identity(label), label)) for label in labels)
    return [spelled.get(key, label) for key, label in zip(keys, labels, strict=True)]


def pool_of(value: Value, pools: Pools) -> Value:
    """The pool that holds a value, or else the value: either may name a reference."""
    if identity(value) in map(identity, pools):
        return value
    holders = (name for name, values in pools.items() if identity(value) in map(identity, values))
    return next(holders, value)


def pooled(column: str, values: Categories, pools: Pools) -> Categories:
    if not pools:
        return values
    names = pooled_names(column, values.labels, pools)
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    recoded = np.array([*(places[name] for name in names), MISSING], dtype=np.int32)
    return Categories(
        codes=recoded[values.codes],
        identities=tuple(identity(name) or "" for name in places),
        spellings=tuple((name,) for name in places),
        rows=np.bincount(recoded[:-1], values.rows, len(places)).astype(np.int64),
    )
