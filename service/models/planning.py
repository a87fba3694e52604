"""From a request and a dataset to the columns, task and options of a fit."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairness.core.errors import InputError, quote
from fairness.data.directions import by_column
from fairness.data.missing import Codes, codes_by_column
from fairness.data.outcomes import Labels
from fairness.methods.options import Options, resolve_options
from fairness.model.task import Task, check_fit
from service.kit.schemas import as_list
from service.kit.settings import Settings
from service.models.policy import check_allowed
from service.models.schemas import FitOptions, LearnerOptions, LeftOut, TrainingData
from service.tables import Kind, Table

FEATURE_FIELDS = ("features", "exclude", "categorical")


@dataclass(frozen=True)
class Plan:
    table: Table
    task: Task
    options: Options
    kinds: dict[str, Kind]
    left_out: list[LeftOut]
    missing: Any = None  # as the request gave it

    def check(self) -> None:
        """Refuse all that can be refused without reading the features that have no order."""
        self.table.check(self.kinds)
        ordered = self.options.ordered_columns
        features = {name: self.kinds[name] for name in self.task.features if name not in ordered}
        named = {name: kind for name, kind in self.kinds.items() if name not in features}
        blanks = (
            pl.lit(None, pl.Float64 if kind == "number" else pl.String).alias(name)
            for name, kind in features.items()
        )
        check_fit(self.table.select(named).with_columns(blanks).collect(), self.task, self.options)

    def frame(self) -> pl.DataFrame:
        return self.table.select(self.kinds).collect()

    def spec(self) -> dict[str, Any]:
        """The request with every default filled in."""
        task, labels = self.task, self.task.labels
        return {
            "target": task.target,
            "favorable": list(labels.favorable),
            "unfavorable": list(labels.unfavorable),
            "ignore": list(labels.ignore),
            "sensitive": list(task.sensitive),
            "reference": task.reference,
            "features": list(task.features),
            "categorical": [name for name in task.features if self.kinds[name] == "category"],
            **({"missing": self.missing} if task.missing else {}),
            **self.options.as_spec(),
        }


def plan_fit(table: Table, data: TrainingData, chosen: FitOptions, settings: Settings) -> Plan:
    options = _resolve(table, chosen)
    check_allowed(settings, options.method.attribute_use)
    target = table.column(data.target, field="target").name
    sensitive = _names(table, as_list(data.sensitive), "sensitive")
    roles = _roles(target, sensitive, options)
    missing = missing_codes(table, data.missing, roles)
    table = table.without(missing)
    if options.score_column:
        _refuse_feature_choices(data, options.score_column)
        features: dict[str, Kind] = {options.score_column: "number"}
        left_out: list[LeftOut] = []
    else:
        features, left_out = _choose_features(table, data, roles)

    kinds: dict[str, Kind] = dict.fromkeys((target, *sensitive), "category")
    if options.id_column:
        kinds[options.id_column] = "id"
    task = Task(
        target=target,
        labels=Labels(as_list(data.favorable), as_list(data.unfavorable), as_list(data.ignore)),
        sensitive=tuple(sensitive),
        features=tuple(features),
        reference=data.reference,
        max_groups=settings.max_groups,
        max_categories=settings.max_categories,
        units=table.units(features),
        missing={name: codes for name, codes in missing.items() if name in features},
    )
    return Plan(table, task, options, kinds | features, left_out, data.missing)


def missing_codes(table: Table, given: Any, roles: dict[str, str]) -> dict[str, Codes]:
    """`missing` is for what a model reads. Outcomes, groups and ids keep all their values."""
    barred = {name: field for name, field in roles.items() if field != "score_column"}
    usual = [name for name in table.names if name not in barred]
    return codes_by_column(given, lambda n: table.column(n, field="missing").name, usual, barred)


def _resolve(table: Table, chosen: FitOptions) -> Options:
    given = chosen.model_dump(include=set(FitOptions.model_fields), exclude_none=True)
    tuning = given.get("learner_options", {})
    for values, request in ((given, FitOptions), (tuning, LearnerOptions)):
        for name, value in values.items():
            extra = request.model_fields[name].json_schema_extra
            if isinstance(extra, dict) and extra.get("column"):
                field = name if values is given else "learner_options"
                values[name] = _as_spelled(table, value, field)
    return resolve_options(given)


def _as_spelled(table: Table, columns: str | list[str] | dict[str, Any], field: str) -> Any:
    if isinstance(columns, dict):
        return by_column(columns, lambda name: table.column(name, field=field).name, field)
    if isinstance(columns, list):
        return _names(table, columns, field)
    return table.column(columns, field=field).name


def _names(table: Table, given: list[str] | None, field: str) -> list[str]:
    """The columns that the caller named, once each and as the dataset spells them."""
    return list(dict.fromkeys(table.column(name, field=field).name for name in given or ()))


def _roles(target: str, sensitive: list[str], options: Options) -> dict[str, str]:
    """The request field that claims each column. No column may serve two."""
    claims = [
        (target, "target"),
        *((name, "sensitive") for name in sensitive),
        (options.id_column, "id_column"),
        (options.score_column, "score_column"),
    ]
    roles: dict[str, str] = {}
    for name, field in claims:
        if name is not None and roles.setdefault(name, field) != field:
            raise _claimed_twice(name, roles[name], field)
    return roles


def _claimed_twice(name: str, first: str, second: str) -> InputError:
    detail = f"Column {quote(name)} is named in both `{first}` and `{second}`. Keep it in one."
    return InputError("invalid_columns", detail, second)


def _refuse_feature_choices(data: TrainingData, score_column: str) -> None:
    """What a card's `spec` says of them is accepted, so that it can be sent again."""
    for field in FEATURE_FIELDS:
        if getattr(data, field) not in (None, [score_column] if field == "features" else []):
            detail = f"`{field}` does not apply: the `score` learner reads `score_column` alone."
            raise InputError("option_not_applicable", detail, field)


def _choose_features(
    table: Table, data: TrainingData, roles: dict[str, str]
) -> tuple[dict[str, Kind], list[LeftOut]]:
    excluded = _names(table, data.exclude, "exclude")
    all_coded = data.categorical == "all"
    coded = [] if data.categorical == "all" else _names(table, data.categorical, "categorical")
    if data.features:
        names, reasons = _names(table, data.features, "features"), dict[str, str]()
        for name in names:
            if name in roles or name in excluded:
                raise _claimed_twice(name, roles.get(name, "exclude"), "features")
    else:
        names, reasons = table.default_features(without=[*roles, *excluded])
        # Calling a column categorical also asks for it.
        names += [name for name in coded if reasons.pop(name, None)]
    if not names:
        detail = "No column is left to learn from. Name some in `features`, or exclude fewer."
        raise InputError("no_features", detail, "features")
    kinds = {name: _kind(table, name, coded=all_coded or name in coded) for name in names}
    return kinds, [LeftOut(name, reason) for name, reason in reasons.items()]


def _kind(table: Table, name: str, *, coded: bool) -> Kind:
    column_type = "category" if coded else table.column(name).type
    if column_type == "datetime":
        raise InputError(
            "date_feature",
            f"Column {quote(name)} holds dates, and later applicants will have other dates. "
            "Turn it into a number, such as an age, or list it in `categorical`.",
            "features",
        )
    return "number" if column_type == "number" else "category"
