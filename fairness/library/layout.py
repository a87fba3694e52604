"""Where each column that a model reads comes from: X, `sensitive_features` or `ids`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.library.columns import Columns, invalid, one_column
from fairness.library.wrapped import Source, count_rows

# Text with more different numbers than this is more likely an unparsed number than a code.
MAX_NUMBERS_AS_TEXT = 30
_SPELLS_NUMBER = r"^\s*[+-]?(0|[1-9][0-9,]*)(\.[0-9]+)?\s*$"
# Most columns differ from a sensitive one within this many rows.
_FIRST_ROWS = 100


@dataclass(frozen=True)
class Arguments:
    """What one call was given."""

    X: Any
    sensitive_features: Any = None
    ids: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.X, pl.LazyFrame):
            object.__setattr__(self, "X", self.X.collect())

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.X, "X")

    @cached_property
    def source(self) -> Source:
        return Source.of(self.X)

    @cached_property
    def rows(self) -> int:
        is_sized = getattr(self.X, "shape", None) or isinstance(self.X, list)
        return count_rows(self.X) if is_sized else self.columns.rows

    @cached_property
    def groups(self) -> Columns:
        given = Columns.of(self.sensitive_features, "sensitive_features")
        return given.require_rows(self.rows, "X")


@dataclass(frozen=True)
class Wishes:
    """What estimators say of X's columns, each given by name or position."""

    sensitive: Sequence[object]
    categorical: Sequence[object] | None  # None is all
    id_column: object | None
    score_columns: Sequence[object]
    reads_features: bool
    wraps: bool


class Names:
    """Hands out names that a model can tell apart, as near as possible to those wanted."""

    def __init__(self, taken: Collection[str] = ()) -> None:
        self._taken: set[str | None] = {None, *map(identity, taken)}

    def claim(self, wanted: str) -> str:
        name, number = wanted, 1
        while identity(name) in self._taken:
            number += 1
            name = f"{wanted} ({number})"
        self._taken.add(identity(name))
        return name


@dataclass(frozen=True)
class Layout:
    """Columns go by the names that the model knows. Positions are in the X of the fit."""

    x_names: tuple[str, ...]  # empty if only a wrapped classifier reads X
    x_named: bool
    positions: dict[str, int]  # of every column that comes from X
    features: tuple[str, ...]
    categorical: frozenset[str]
    scores: dict[object, str]  # by how a wish named it
    sensitive: tuple[str, ...]
    given_sensitive: tuple[str, ...]  # as `sensitive_features` named them
    ids: str
    keys: str | None  # for a wrapped classifier
    target: str
    programme: str

    @classmethod
    def of(cls, given: Arguments, wishes: Wishes) -> Self:
        names, positions = Names(), dict[str, int]()

        def from_x(position: int) -> str:
            name = names.claim(given.columns.names[position])
            positions[name] = position
            return name

        def named(column: object, field: str) -> str:
            position = given.columns.find(column, field)
            if position in positions.values():
                detail = f"`{field}` names {quote(column)}, which has another role. Name it once."
                raise InputError("invalid_columns", detail, field)
            return from_x(position)

        sensitive = [named(column, "sensitive") for column in wishes.sensitive]
        ids = None if wishes.id_column is None else named(wishes.id_column, "id_column")
        scores = {column: named(column, "score_column") for column in wishes.score_columns}
        groups = {name: given.columns.read(positions[name]) for name in sensitive}
        if not groups and given.sensitive_features is not None:
            groups = given.groups.read_all()
        features, categorical = [], set()
        if wishes.reads_features:
            wished = {given.columns.find(each, "categorical") for each in wishes.categorical or ()}
            for position in _feature_positions(given, positions.values(), groups):
                features.append(from_x(position))
                if wishes.categorical is None or position in wished:
                    categorical.add(features[-1])
        return cls(
            x_names=given.columns.names if positions else (),
            x_named=bool(positions) and given.columns.named,
            positions=positions,
            features=tuple(features),
            categorical=frozenset(categorical),
            scores=scores,
            sensitive=tuple(sensitive or map(names.claim, groups)),
            given_sensitive=() if sensitive else tuple(groups),
            ids=ids or names.claim("ids"),
            keys=names.claim("score") if wishes.wraps else None,
            target=names.claim("y"),
            programme=names.claim("per"),
        )

    def frame(self, given: Arguments, *, groups: bool, ids: bool) -> dict[str, pl.Series]:
        """The columns that the learner reads, and the groups and ids if they are asked for."""
        frame = {name: self._feature(given, name) for name in self.features}
        frame |= {name: self._from_x(given, name) for name in self.scores.values()}
        if self.keys is not None:
            frame[self.keys] = pl.Series(given.source.keys)
        if groups:
            frame |= dict(zip(self.sensitive, self._groups(given), strict=True))
        if ids:
            frame[self.ids] = self._ids(given)
        return frame

    def refuse_numbers_as_text(self, frame: Mapping[str, pl.Series]) -> None:
        for name in self.features:
            if name not in self.categorical and frame[name].dtype == pl.String:
                _refuse_numbers_as_text(name, frame[name])

    def _from_x(self, given: Arguments, name: str) -> pl.Series:
        columns, position = given.columns, self.positions[name]
        if self.x_named and columns.named:
            return columns.read(columns.find(self.x_names[position], "X"))
        if len(columns.names) != len(self.x_names):
            detail = (
                f"X has {len(columns.names)} features, but the estimator is expecting "
                f"{len(self.x_names)} features as input."
            )
            raise invalid("X", detail)
        return columns.read(position)

    def _feature(self, given: Arguments, name: str) -> pl.Series:
        values = self._from_x(given, name)
        if values.dtype == pl.Boolean:
            values = values.cast(pl.Int8)
        if name not in self.categorical:
            return values
        if not values.dtype.is_float():
            return values.cast(pl.String)
        numbers = values.drop_nulls().unique()
        texts = pl.Series([identity(number) for number in numbers], dtype=pl.String)
        return values.replace_strict(numbers, texts, default=None, return_dtype=pl.String)

    def _groups(self, given: Arguments) -> list[pl.Series]:
        if self.sensitive and not self.given_sensitive:
            in_x = [self._from_x(given, name) for name in self.sensitive]
            is_doubled = given.sensitive_features is not None
            if is_doubled and not all(map(_same_partition, in_x, self._passed_groups(given))):
                detail = "`sensitive` and `sensitive_features` give different groups. Use one."
                raise invalid("sensitive_features", detail)
            return in_x
        if given.sensitive_features is None or not self.sensitive:
            raise groups_needed()
        return self._passed_groups(given)

    def _passed_groups(self, given: Arguments) -> list[pl.Series]:
        groups, wanted = given.groups, self.given_sensitive or self.sensitive
        if len(groups.names) != len(wanted):
            detail = f"`sensitive_features` must have the columns of the fit: {listing(wanted)}."
            raise invalid(groups.argument, detail)
        keys = [identity(name) for name in wanted]
        passed = [identity(name) for name in groups.names] if groups.named else keys
        # Columns match by position, unless a name shows that they were passed in another order.
        if any(key in keys and key != own for key, own in zip(passed, keys, strict=True)):
            return [groups.read(groups.find(name, groups.argument)) for name in wanted]
        return [groups.read(position) for position in range(len(wanted))]

    def _ids(self, given: Arguments) -> pl.Series:
        if given.ids is not None:
            return one_column(given.ids, "ids", rows=given.rows)
        if self.ids not in self.positions:
            detail = "A lottery, or a list of seats, needs each applicant's id. Pass `ids`."
            raise InputError("missing_id", detail, "ids")
        return self._from_x(given, self.ids)


def groups_needed() -> InputError:
    detail = (
        "Pass each row's group as `sensitive_features`. Where a scikit-learn tool cannot pass it "
        "on, as with `scoring='accuracy'`, keep the column in X and name it in `sensitive`."
    )
    return InputError("missing_group", detail, "sensitive_features")


def _feature_positions(
    given: Arguments, taken: Collection[int], groups: Mapping[str, pl.Series]
) -> list[int]:
    """X often holds a sensitive column too, by name or in another coding. That is no feature."""
    columns = given.columns
    both_named = columns.named and given.sensitive_features is not None and given.groups.named
    names = {identity(name) for name in groups if both_named}

    def is_sensitive(position: int) -> bool:
        values = columns.read(position)
        return identity(columns.names[position]) in names or any(
            _same_partition(values.head(_FIRST_ROWS), own.head(_FIRST_ROWS))
            and _same_partition(values, own)
            for own in groups.values()
        )

    free = sorted(set(range(len(columns.names))) - set(taken))
    return [position for position in free if not is_sensitive(position)]


def _same_partition(first: pl.Series, second: pl.Series) -> bool:
    """Whether the rows that are equal in one column are just those that are equal in the other."""
    distinct = first.n_unique()
    if distinct != second.n_unique():
        return False
    return pl.DataFrame({"first": first, "second": second}).n_unique() == distinct


def _refuse_numbers_as_text(name: str, values: pl.Series) -> None:
    distinct = values.drop_nulls().unique(maintain_order=True)
    if len(distinct) <= MAX_NUMBERS_AS_TEXT:
        return
    spelled = distinct.str.contains(_SPELLS_NUMBER)
    has_codes = distinct.str.contains(r"^0[0-9]").any()
    if not has_codes and spelled.sum() > max(MAX_NUMBERS_AS_TEXT, 0.9 * len(distinct)):
        others = distinct.filter(~spelled)
        besides = f", beside {listing(others, most=3)}" if len(others) else ""
        detail = (
            f"Column {quote(name)} holds numbers as text{besides}. Convert it to numbers, or name "
            "it in `categorical` if they are codes."
        )
        raise invalid("X", detail)
