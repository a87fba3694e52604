"""How far decisions depend on the group, as plain functions."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairness.core.arrays import Bools, Ints
from fairness.core.errors import InputError, listing
from fairness.core.metrics import cvs_from_counts, nmi_from_counts
from fairness.core.values import Value
from fairness.data.categories import MISSING, categorize
from fairness.data.groups import Groups, default_reference, form_groups
from fairness.library.columns import Columns, invalid, one_column
from fairness.library.labels import find_favorable, read_two_values

Reference = Value | Sequence[Value] | Mapping[str, Value]


def cvs(
    decisions: Any,
    sensitive_features: Any,
    *,
    favorable: Value | None = None,
    reference: Reference | None = None,
) -> float | None:
    """The reference group's favorable rate minus another's: the gap largest in size, with its sign.

    Args:
        decisions: One of two values for each row.
        sensitive_features: One or more columns. Rows with an empty cell are left out.
        favorable: The favorable decision. It may be omitted for 0 and 1, -1 and 1, or booleans.
        reference: A group, such as `"Male"`. By default, the one with the highest rate.

    Returns:
        A number from -1 to 1, or None with fewer than two groups.
    """
    found = read_two_values(one_column(decisions, "decisions"))
    chosen = find_favorable("decisions", found, favorable)
    groups, approved, rows = _count(chosen, sensitive_features)
    if reference is not None:
        code = groups.find(name_group(reference, groups.columns), field="reference")
        return cvs_from_counts(approved, rows, code)
    return (
        cvs_from_counts(approved, rows, default_reference(approved, rows, groups.labels))
        if groups
        else None
    )


def nmi(decisions: Any, sensitive_features: Any) -> float | None:
    """I(decision; group) / sqrt(H(decision) H(group)), from 0 for independence to 1.

    The arguments are those of `cvs`. Returns None if all decisions, or all groups, are the same.
    """
    found = read_two_values(one_column(decisions, "decisions"))
    return nmi_from_counts(*_count(found.codes == 0, sensitive_features)[1:])


def name_group(group: Reference, columns: Sequence[str]) -> Mapping[str, Value]:
    """A group that was given as a value, or as one value per column."""
    if isinstance(group, Mapping):
        return group
    values: Any = group if isinstance(group, list | tuple) else [group]
    if len(values) != len(columns):
        detail = f"`reference` must have one value for each of {listing(columns)}."
        raise InputError("unknown_group", detail, "reference")
    return dict(zip(columns, values, strict=True))


def warn_left_out(rows: int, lacking: str, *, stacklevel: int) -> None:
    if rows:
        warnings.warn(f"{rows:,} rows have no {lacking}, and were left out.", stacklevel=stacklevel)


def _count(chosen: Bools, sensitive_features: Any) -> tuple[Groups, Ints, Ints]:
    given = Columns.of(sensitive_features, "sensitive_features")
    given.require_rows(len(chosen), "decisions")
    if not given.names:
        raise invalid(given.argument, "`sensitive_features` needs at least one column.")
    columns = {name: categorize(values) for name, values in given.read_all().items()}
    groups, codes = form_groups(columns, max_groups=len(chosen))
    known = codes != MISSING
    warn_left_out(int(np.count_nonzero(~known)), "group", stacklevel=4)
    approved, rows = (
        np.bincount(codes[own], minlength=len(groups)) for own in (known & chosen, known)
    )
    return groups, approved, rows
