"""From a request, a dataset and an incumbent to all that a search reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from fairness.data.categories import categorize
from fairness.data.encoding import cells
from fairness.data.pools import pooled_names
from fairness.model import Model
from fairness.workflows.search.estimates import shares_of
from fairness.workflows.search.run import Incumbent, check_search
from fairness.workflows.search.settings import SearchSettings
from service.kit.schemas import as_list
from service.kit.settings import Settings
from service.models.columns import columns_for
from service.models.planning import Plan, missing_codes, plan_fit
from service.models.policy import check_allowed
from service.models.schemas import FitOptions, LeftOut, TrainingData
from service.searches.schemas import SearchRequest
from service.tables import Table


@dataclass(frozen=True)
class SearchPlan:
    fit: Plan
    settings: SearchSettings

    def check(self) -> None:
        if shares := self.settings.group_probabilities:
            self.fit.table.check(self.fit.kinds)
            shares_of(
                self.fit.table.select(dict.fromkeys(shares, "number")).collect(), self.settings
            )
            return
        self.fit.check()
        for column, pools in self.settings.pools(self.fit.task.sensitive).items():
            values = self.fit.table.select({column: "category"}).collect().to_series()
            pooled_names(column, categorize(values).labels, pools)

    def request(self, given: SearchRequest) -> dict[str, Any]:
        """`given` with every default filled in."""
        data = {name: v for name, v in self.fit.spec().items() if name in TrainingData.model_fields}
        whole = given.model_dump(exclude_none=True) | data | self.settings.model_dump()
        if self.settings.group_probabilities:
            del whole["sensitive"]
        return {name: value for name, value in whole.items() if value not in (None, [])}


def plan_search(
    table: Table, request: SearchRequest, model: Model | None, limits: Settings
) -> SearchPlan:
    """`model` is the incumbent. A request with its defaults filled in does not need it."""
    given = request.model_dump(include=set(SearchSettings.model_fields), exclude_none=True)
    required = given["required"] = [
        table.column(name, field="required").name for name in request.required or ()
    ]
    if request.trained_on is not None:
        marks = table.column(request.trained_on.column, field="trained_on").name
        given["trained_on"]["column"] = marks
    if model is not None:
        given.setdefault("selection_rate", _own_rate(model))

    # As sensitive columns, the probabilities are kept out of the features.
    shares = [
        table.column(n, field="group_probabilities").name for n in request.group_probabilities or ()
    ]
    given["group_probabilities"] = shares or None
    fields = request.model_dump(include=set(TrainingData.model_fields))
    data = TrainingData(**fields | {"sensitive": request.sensitive or shares})
    if data.missing is None and model is not None and model.missing:
        roles = {identity(name) for name in (data.target, *as_list(data.sensitive))}
        codes = {n: list(own) for n, own in model.missing.items() if identity(n) not in roles}
        data = data.model_copy(update={"missing": codes})
    reserved = _reserved(table, request, model)
    if data.features:
        for name in data.features:
            if role := reserved.get(table.column(name, field="features").name):
                detail = f"Column {quote(name)} {role}, so no candidate may learn from it."
                raise InputError("invalid_columns", detail, "features")
    elif model is not None and model.terms.score_column is None:
        data = _with_inputs(data, model, required, reserved)
    else:
        data = data.model_copy(update={"exclude": [*(data.exclude or ()), *reserved]})

    plain = FitOptions.model_validate({"method": "baseline", "directions": request.directions})
    fit = plan_fit(table, data, plain, limits)
    settings = SearchSettings.of(given | {"directions": fit.options.directions})
    check_allowed(limits, settings.attribute_use, "attribute_use")
    check_search(fit.task, settings)
    reasons = {each.column: each.reason for each in fit.left_out}
    reasons |= {name: f"It {role}." for name, role in reserved.items()}
    left_out = [
        LeftOut(name, reasons.get(name, "It was not among the features."))
        for name in table.names
        if name not in fit.kinds
    ]
    marked: dict[str, Any] = {settings.trained_on.column: "category"} if settings.trained_on else {}
    numbers: dict[str, Any] = dict.fromkeys(shares, "number")
    return SearchPlan(replace(fit, kinds=marked | fit.kinds | numbers, left_out=left_out), settings)


def _own_rate(model: Model) -> float:
    if not 0 < model.selection_rate < 1:
        detail = "The incumbent gives everyone the same decision. Give `selection_rate`."
        raise InputError("invalid_option", detail, "selection_rate")
    return model.selection_rate


def _reserved(table: Table, request: SearchRequest, model: Model | None) -> dict[str, str]:
    """The columns that are no feature, with the reason."""
    score = request.incumbent.score_column if model is None else model.terms.score_column
    marks = request.trained_on and request.trained_on.column
    roles = (
        (score, "incumbent", "is the incumbent's score"),
        (marks, "trained_on", "marks the incumbent's training rows"),
    )
    return {table.column(name, field=field).name: why for name, field, why in roles if name}


def _with_inputs(
    data: TrainingData, model: Model, required: list[str], reserved: dict[str, str]
) -> TrainingData:
    """Other columns may hold the decision or another protected attribute, so they must be named."""
    barred = [data.target, *as_list(data.sensitive), *(data.exclude or ()), *reserved]
    keys = set(map(identity, barred))
    inputs = {name: kind for name, kind in model.inputs.items() if identity(name) not in keys}
    # As in a fit, calling a column categorical also asks for it.
    asked = [] if data.categorical == "all" else data.categorical or []
    if not (features := [*inputs, *(n for n in (*required, *asked) if identity(n) not in keys)]):
        detail = "None of the incumbent's inputs is left to learn from. Name some in `features`."
        raise InputError("no_features", detail, "features")
    coded = [*(name for name, kind in inputs.items() if kind == "category"), *asked]
    categorical = "all" if data.categorical == "all" else coded
    return data.model_copy(update={"features": features, "categorical": categorical})


def as_incumbent_reads(table: Table, request: SearchRequest, model: Model | None) -> Table:
    if model is not None:
        return table.without(model.missing)
    name = table.column(request.incumbent.score_column or "", field="incumbent").name
    return table.without({name: missing_codes(table, request.missing, {}).get(name, ())})


def read_incumbent(table: Table, request: SearchRequest, model: Model | None) -> Incumbent:
    table = as_incumbent_reads(table, request, model)
    if model is not None:
        frame = table.select(columns_for(model, table)).collect()
        return Incumbent.of_model(model, frame, table.units(model.inputs))
    name = table.column(request.incumbent.score_column or "", field="incumbent").name
    scores = cells(table.select({name: "number"}).collect(), name).cast(float).to_numpy()
    return Incumbent(scores if request.incumbent.higher_is_favorable else np.negative(scores))
