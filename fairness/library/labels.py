"""The two values of a column of labels or decisions, and which of them is favorable."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.core.arrays import Bools
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import Value, identity
from fairness.data.categories import MISSING, Categories, categorize
from fairness.data.outcomes import EMPTY, Labels, read_outcomes
from fairness.library.columns import invalid, one_column

# Only where the values are among these may the favorable one go unstated: it is the first.
_CONVENTIONS = (("1", "0"), ("1", "-1"), ("true", "false"))


def read_two_values(values: pl.Series, *, may_be_empty: bool = False) -> Categories:
    found = categorize(values)
    if not may_be_empty and (found.codes == MISSING).any():
        row = (found.codes == MISSING).argmax() + 1
        raise invalid(values.name, f"Row {row:,} of `{values.name}` is empty. Leave that row out.")
    if len(found.identities) > 2:
        detail = (
            f"Only binary classification is supported, and `{values.name}` holds "
            f"{listing(found.labels)}. Map its values to a favorable and an unfavorable one."
        )
        raise invalid(values.name, detail)
    return found


def find_favorable(argument: str, found: Categories, favorable: Value | None) -> Bools:
    """Which rows hold the favorable value."""
    if favorable is None:
        favorable = next((c[0] for c in _CONVENTIONS if set(found.identities) <= set(c)), None)
    if favorable is None:
        detail = (
            f"`{argument}` holds {listing(found.labels)}. Say which is the favorable one, as in "
            f"`favorable={found.labels[-1]!r}`."
        )
        raise InputError("invalid_label", detail, "favorable")
    return np.asarray(read_outcomes(argument, found, Labels([favorable])) > 0)


@dataclass(frozen=True)
class Classes:
    """The labels as the caller wrote them, sorted as scikit-learn expects."""

    values: NDArray[Any]
    favorable: int  # a position in `values`

    @classmethod
    def of(cls, y: Any, favorable: Value | None, *, rows: int) -> tuple[Self, pl.Series]:
        """Also return the labels, as `read` gives them."""
        if y is None:
            raise invalid("y", "A fit requires y to be passed, but the target y is None.")
        column = one_column(y, "y", rows=rows)
        found = read_two_values(column, may_be_empty=True)
        if len(found.identities) < 2:
            detail = f"`y` holds {listing(found.labels) or 'nothing'}: at most one class."
            raise InputError("one_label", f"{detail} A fit needs rows of two.", "y")
        labels = find_favorable("y", found, favorable)
        known = found.codes != MISSING
        examples = [int((known & ~labels).argmax()), int(labels.argmax())]
        pair = column.gather(examples).to_numpy()
        # With an empty cell, NumPy would turn whole numbers into floats, or into objects.
        if hasattr(y, "__array__") and known.all():
            pair = np.asarray(y).reshape(-1)[examples]
        order = np.argsort(pair if len(set(map(type, pair))) == 1 else pair.astype(str))
        outcomes = pl.Series(np.where(known, labels, EMPTY)).replace(EMPTY, None)
        return cls(pair[order], int(order.argmax())), outcomes

    def written(self, favorable: Bools) -> NDArray[Any]:
        return np.asarray(self.values[np.where(favorable, self.favorable, 1 - self.favorable)])

    def read(self, y: Any, *, rows: int) -> pl.Series:
        """1 for a favorable label, 0 for the other, and null for none."""
        unfavorable, favorable = self.written(np.array([False, True]))
        found = categorize(one_column(y, "y", rows=rows))
        known = {identity(favorable), identity(unfavorable)}
        for key, label in zip(found.identities, found.labels, strict=True):
            if key not in known:
                detail = f"`y` holds {quote(label)}, and the classes are {listing(self.values)}."
                raise InputError("unlisted_label", detail, "y")
        outcomes = read_outcomes("y", found, Labels([favorable], [unfavorable]))
        return pl.Series(outcomes).replace(EMPTY, None)
