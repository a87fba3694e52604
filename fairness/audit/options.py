"""An audit's options, checked against each other and against the log's columns."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from fairness.core.errors import InputError, quote
from fairness.core.values import Value, number
from fairness.data.outcomes import Labels
from fairness.data.pools import Pools, pool_of

# "own" is a number or a category, whichever the column holds.
Kind = Literal["number", "number_or_text", "category", "datetime", "id", "own"]
Names = str | Sequence[str]
Values = Value | Sequence[Value]
# Returns the column that a name means, given the option that named it.
FindColumn = Callable[[str, str], str]
# An option, a column that it names, and how to read it. A "grouping" may be put into bands.
Use = tuple[str, str, Kind | Literal["grouping"]]

# The key of a group whose membership is estimated: `{"estimated_group": "p_asian"}`.
ESTIMATED_GROUP = "estimated_group"


@dataclass(frozen=True)
class Outcome:
    """A column of outcomes, and what its values mean."""

    column: str
    labels: Labels


class Options:
    """The options of every audit in one shape each, with columns spelled as the log spells them."""

    def __init__(self, given: Any, find: FindColumn, max_groups: int, max_audit_cells: int) -> None:
        self.decision = read_outcome(given, find, "decision")
        named = [f for f in ("decision", "score", "amount") if getattr(given, f) is not None]
        if len(named) != 1:
            detail = "Give either `decision` and `favorable`, `score` and `cutoff`, or `amount`."
            raise invalid("decision", detail)
        self.decided_by = find(getattr(given, named[0]), named[0])
        self.of_amounts = named == ["amount"]
        self.sensitive = read_columns(given, find, "sensitive")
        if bool(self.sensitive) == bool(listed(given.group_probabilities)):
            raise invalid(
                "sensitive",
                "Give either `sensitive`, the columns that hold each row's group, or "
                "`group_probabilities`, the columns of estimated membership.",
            )
        self.count = read_column(given, find, "count")
        self.id_column = read_column(given, find, "id_column")
        self.pool = read_pools(find, given.pool or {}, self.sensitive)
        self.reference = {
            column: pool_of(value, self.pool.get(column, {}))
            for column, value in _reference(find, given.reference or {}, self.sensitive).items()
        }
        self.unknown = _unknown(find, given.unknown, self.sensitive)
        self.bins = _bins(find, given.bins or {})
        self.min_share: float = given.min_share
        self.min_impact_ratio: float = given.min_impact_ratio
        self.confidence: float = given.confidence
        self.max_groups, self.max_audit_cells = max_groups, max_audit_cells

    def kinds(self, more: Iterable[Use]) -> dict[str, Kind]:
        """How to read each column that the audit uses. A column may have only one part to play."""
        uses: list[Use] = [("decision", self.decided_by, "category")] if self.decision else []
        uses += [("sensitive", column, "grouping") for column in self.sensitive]
        uses += [("count", self.count, "number")] if self.count is not None else []
        uses += [("id_column", self.id_column, "id")] if self.id_column is not None else []
        # The truth may double as a stratum, to compare people with the same outcome.
        uses += sorted(more, key=lambda use: (use[0] == "controls", use[0] == "truth"))
        groupings = [column for _, column, use in uses if use == "grouping"]
        _require_among(self.bins, groupings, "bins", "sensitive or strata")
        kinds: dict[str, Kind] = {}
        first_use: dict[str, str] = {}
        for field, column, use in uses:
            kind = self._grouping_kind(column) if use == "grouping" else use
            if field == "controls" and first_use.get(column) in ("strata", "recommended", "truth"):
                first_use[column] = field
                continue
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


def read_column(given: object, find: FindColumn, field: str) -> str | None:
    name = getattr(given, field)
    return None if name is None else find(name, field)


def read_columns(given: object, find: FindColumn, field: str) -> list[str]:
    return [find(name, field) for name in listed(getattr(given, field))]


def read_outcome(given: object, find: FindColumn, field: str, prefix: str = "") -> Outcome | None:
    """Read an outcome column with its favorable, unfavorable and ignored values."""
    lists = [listed(getattr(given, prefix + x)) for x in ("favorable", "unfavorable", "ignore")]
    if (column := read_column(given, find, field)) is None:
        if any(lists):
            raise invalid(field, f"Name the column that holds the listed values in `{field}`.")
        return None
    if not lists[0]:
        detail = f"Say in `{prefix}favorable` which values of {quote(column)} are favorable."
        raise invalid(f"{prefix}favorable", detail)
    return Outcome(column, Labels(*lists))


def read_pools(find: FindColumn, given: Any, sensitive: list[str]) -> dict[str, Pools]:
    """Without `sensitive` columns, the groups are estimated."""
    found: dict[str, Pools] = {}
    for name, pools in given.items():
        if not isinstance(pools, Mapping):
            detail = (
                '`pool` needs a name for each pool: {"race": {"Minority": ["Black", "Asian"]}}.'
            )
            raise invalid("pool", detail, name)
        column = find(name, "pool") if sensitive else name
        found[column] = {pool: listed(values) for pool, values in pools.items()}
    kind = "sensitive" if sensitive else quote(ESTIMATED_GROUP)
    _require_among(found, sensitive or [ESTIMATED_GROUP], "pool", kind)
    return found


def invalid(field: str, detail: str, *within: str) -> InputError:
    return InputError("invalid_option", detail, field, (field, *within))


def _bins(find: FindColumn, bins: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
    cuts = {}
    for name, given in bins.items():
        points = [number(point) if is_number(point) else math.nan for point in listed(given)]
        if not points or not all(a < b for a, b in pairwise([-math.inf, *points])):
            detail = f"The cut points of {quote(name)} must be rising numbers, such as 40 and 62."
            raise invalid("bins", detail, name)
        cuts[find(name, "bins")] = points
    return cuts


def _unknown(find: FindColumn, unknown: Any, sensitive: list[str]) -> dict[str, list[Value]]:
    """A plain list holds for every sensitive column."""
    if isinstance(unknown, Mapping):
        found = {find(name, "unknown"): listed(values) for name, values in unknown.items()}
        _require_among(found, sensitive, "unknown", "sensitive")
        return found
    if listed(unknown) and not sensitive:
        raise invalid("unknown", "`unknown` applies to `sensitive` columns, and there are none.")
    return {column: listed(unknown) for column in sensitive}


def _reference(find: FindColumn, given: Mapping[str, Value], names: list[str]) -> dict[str, Value]:
    if names:
        found = {find(name, "reference"): value for name, value in given.items()}
        _require_among(found, names, "reference", "sensitive")
        return found
    if set(given) - {ESTIMATED_GROUP}:
        detail = f'With estimated groups, give `reference` as {{"{ESTIMATED_GROUP}": COLUMN}}.'
        raise invalid("reference", detail)
    return dict(given)


def _require_among(names: Iterable[str], columns: list[str], field: str, kind: str) -> None:
    for name in names:
        if name not in columns:
            detail = f"`{field}` names {quote(name)}, which is not among the {kind} columns."
            raise invalid(field, detail, name)
