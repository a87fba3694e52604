"""An audit's options, checked against each other and against the log's columns."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, get_args

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import Value, identity, number
from fairness.data.outcomes import Labels

Kind = Literal["number", "number_or_text", "category", "datetime", "id"]
Period = Literal["day", "week", "month", "quarter"]
Names = str | Sequence[str]
Values = Value | Sequence[Value]
# Returns the column that a name means, given the option that named it.
FindColumn = Callable[[str, str], str]

# The key of a group whose membership is estimated: `{"estimated_group": "p_asian"}`.
ESTIMATED_GROUP = "estimated_group"


@dataclass(frozen=True)
class Outcome:
    """A column of outcomes, and what its values mean."""

    column: str
    labels: Labels


@dataclass(frozen=True)
class Score:
    """A column of scores that stands in for decisions."""

    column: str
    cutoff: float | Literal["median"]
    higher_is_favorable: bool


@dataclass(frozen=True, kw_only=True)
class Options:
    """Options in one shape each, with columns spelled as the log spells them."""

    decision: Outcome | Score
    truth: Outcome | None
    sensitive: list[str]
    group_probabilities: list[str]
    strata: list[str]
    count: str | None
    id_column: str | None
    time: str | None
    period: Period
    reference: dict[str, Value]
    unknown: dict[str, list[Value]]
    bins: dict[str, list[float]]
    min_share: float
    min_impact_ratio: float
    confidence: float
    max_groups: int
    max_audit_cells: int

    def __post_init__(self) -> None:
        if bool(self.sensitive) == bool(self.group_probabilities):
            raise _invalid(
                "sensitive",
                "Give either `sensitive`, the columns that hold each row's group, or "
                "`group_probabilities`, the columns of estimated membership.",
            )
        if not 0 <= self.min_share < 1:
            raise _invalid("min_share", "`min_share` must be from 0 to under 1, such as 0.02.")
        if not 0 < self.min_impact_ratio <= 1:
            detail = "`min_impact_ratio` must be above 0 and at most 1, such as 0.8."
            raise _invalid("min_impact_ratio", detail)
        if not 0.5 <= self.confidence <= 0.999999:
            raise _invalid("confidence", "`confidence` must be from 0.5 to 0.999999, such as 0.95.")
        _require_among(self.bins, [*self.sensitive, *self.strata], "bins", "sensitive or strata")
        _require_among(self.unknown, self.sensitive, "unknown", "sensitive")
        _require_among(
            self.reference, self.sensitive or [ESTIMATED_GROUP], "reference", "sensitive"
        )

    def kinds(self) -> dict[str, Kind]:
        """How to read each column that the audit uses. A column may have only one part to play."""
        scored = isinstance(self.decision, Score)
        uses: list[tuple[str, str | None, Kind]] = [
            (
                "score" if scored else "decision",
                self.decision.column,
                "number" if scored else "category",
            ),
            *(("sensitive", column, self._grouping_kind(column)) for column in self.sensitive),
            *(("strata", column, self._grouping_kind(column)) for column in self.strata),
            *(("group_probabilities", column, "number") for column in self.group_probabilities),
            ("count", self.count, "number"),
            ("id_column", self.id_column, "id"),
            ("time", self.time, "datetime"),
            ("truth", self.truth.column if self.truth else None, "category"),
        ]
        kinds: dict[str, Kind] = {}
        first_use: dict[str, str] = {}
        for field, column, kind in uses:
            if column is None:
                continue
            # The truth may double as a stratum, to compare people with the same outcome.
            if column in kinds and (field != "truth" or kinds[column] != kind):
                detail = (
                    f"Column {quote(column)} is named in `{first_use[column]}` and again in "
                    f"`{field}`. Name it once."
                )
                raise InputError("column_reused", detail, field)
            kinds[column], first_use[column] = kind, field
        return kinds

    def _grouping_kind(self, column: str) -> Kind:
        """Ages may have a word such as `refused` among them, if `unknown` lists it."""
        if column not in self.bins:
            return "category"
        return "number" if all(map(is_number, self.unknown.get(column, []))) else "number_or_text"


def listed(values: Values | None) -> list[Any]:
    """Read an option that is absent, one value or several."""
    if values is None:
        return []
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def is_number(value: object) -> bool:
    try:
        number(value)
    except ValueError:
        return False
    return True


def read_outcome(
    find: FindColumn, field: str, column: str | None, *lists: Values | None, prefix: str = ""
) -> Outcome | None:
    """Read an outcome column with its favorable, unfavorable and ignored values."""
    favorable, unfavorable, ignore = (listed(values) for values in lists)
    if column is None:
        if favorable or unfavorable or ignore:
            raise _invalid(field, f"Name the column that holds the listed values in `{field}`.")
        return None
    column = find(column, field)
    if not favorable:
        raise _invalid(
            f"{prefix}favorable",
            f"Say in `{prefix}favorable` which values of {quote(column)} are favorable.",
        )
    return Outcome(column, Labels(favorable, unfavorable, ignore))


def read_decision(
    find: FindColumn,
    outcome: Outcome | None,
    score: str | None,
    cutoff: float | str | None,
    higher_is_favorable: bool | None,
) -> Outcome | Score:
    if outcome and score is None:
        if cutoff is not None or higher_is_favorable is not None:
            field = "higher_is_favorable" if cutoff is None else "cutoff"
            raise _invalid(field, f"`{field}` applies to a `score`, not to a `decision`.")
        return outcome
    if outcome or score is None:
        raise _invalid(
            "decision", "Give either `decision` and `favorable`, or `score` and `cutoff`."
        )
    column, higher = find(score, "score"), higher_is_favorable is None or bool(higher_is_favorable)
    if identity(cutoff) == "median":
        return Score(column, "median", higher)
    if not is_number(cutoff) or math.isnan(number(cutoff)):
        raise _invalid("cutoff", "A `score` needs a `cutoff`: a number, or 'median'.")
    return Score(column, number(cutoff), higher)


def read_bins(find: FindColumn, bins: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
    cuts = {}
    for name, given in bins.items():
        points = [number(point) if is_number(point) else math.nan for point in listed(given)]
        if not points or not all(a < b for a, b in pairwise([-math.inf, *points])):
            detail = f"The cut points of {quote(name)} must be rising numbers, such as [40, 62]."
            raise _invalid("bins", detail)
        cuts[find(name, "bins")] = points
    return cuts


def read_unknown(
    find: FindColumn, unknown: Values | Mapping[str, Values] | None, sensitive: list[str]
) -> dict[str, list[Value]]:
    """A plain list holds for every sensitive column."""
    if isinstance(unknown, Mapping):
        return {find(name, "unknown"): listed(values) for name, values in unknown.items()}
    if listed(unknown) and not sensitive:
        raise _invalid("unknown", "`unknown` applies to `sensitive` columns, and there are none.")
    return {column: listed(unknown) for column in sensitive}


def read_reference(
    find: FindColumn, reference: Mapping[str, Value], sensitive: list[str]
) -> dict[str, Value]:
    if sensitive:
        return {find(name, "reference"): value for name, value in reference.items()}
    if set(reference) - {ESTIMATED_GROUP}:
        detail = f'With estimated groups, give `reference` as {{"{ESTIMATED_GROUP}": COLUMN}}.'
        raise _invalid("reference", detail)
    return dict(reference)


def read_period(period: Period | None, time: str | None) -> Period:
    if period is not None and time is None:
        raise _invalid("time", "A `period` needs `time`, the column that holds each row's date.")
    if period not in (None, *get_args(Period)):
        raise _invalid("period", f"`period` must be one of {listing(get_args(Period))}.")
    return period or "month"


def _require_among(names: Iterable[str], columns: list[str], field: str, kind: str) -> None:
    for name in names:
        if name not in columns:
            detail = f"`{field}` names {quote(name)}, which is not among the {kind} columns."
            raise _invalid(field, detail)


def _invalid(field: str, detail: str) -> InputError:
    return InputError("invalid_option", detail, field)
