"""The forms of a fit and of a comparison: which fields apply, and the requests that they make."""

from typing import Any

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from service.comparisons.schemas import ComparisonRequest
from service.console.columns import MEANINGS, Columns
from service.console.controls import Control, M, besides, controls, read, request_from
from service.console.earlier import note_unheld
from service.console.forms import Form, control_at, given
from service.console.missing import fill_missing, read_missing
from service.console.vocabulary import Choice
from service.datasets.catalog import open_dataset
from service.kit.schemas import as_list
from service.kit.validation import validated
from service.models.planning import FEATURE_FIELDS, missing_codes
from service.models.policy import allows
from service.models.schemas import FitRequest, TrainingData
from service.storage.store import Store
from service.tables import Column

_TUNING = "learner_options."
BY_HAND = (*MEANINGS, *FEATURE_FIELDS, "directions", "missing", "dataset_id", "candidates")
_MOST_PLACES = 20


class FitForm:
    def __init__(self, store: Store, dataset_id: str, form: Form) -> None:
        self.dataset, self._table = open_dataset(store, dataset_id)
        self.columns = Columns(self.dataset, form)
        self._form = form
        self.allows_groups = allows(store.settings, "thresholds")
        self.methods = [
            Choice(name, method.label, method.note)
            for name, method in METHODS.items()
            if allows(store.settings, name)
        ]
        self._read_columns()

    def _read_columns(self) -> None:
        """Once `Exempt` means no value, a column of text may be one of numbers."""
        missing = read_missing(self._form, self.dataset.columns)
        table = self._table.without(missing_codes(self._table, missing, {}))
        self.columns.all = [
            new if new.type != old.type else old
            for old, new in zip(self.dataset.columns, table.profile.columns, strict=True)
        ]
        self.left_out = table.default_features(without=())[1]

    @property
    def features(self) -> list[Column]:
        taken = self.columns.names("target", "sensitive", "id_column")
        return [column for column in self.columns.all if column.name not in taken]

    def other_methods(self) -> list[Choice]:
        """Those besides the two main ones, each saying whether its decisions read the group."""
        reads = " Each decision needs the group."
        others = (each for each in self.methods if each.value not in ("thresholds", "group_blind"))
        return [
            c._replace(note=c.note + reads) if METHODS[c.value].attribute_use == "decision" else c
            for c in others
        ]

    def learners(self, *, every: bool = False) -> list[Choice]:
        """Those that the chosen method takes, its default first."""
        method = METHODS[self._chosen("method", self.methods)]
        names = dict.fromkeys([*method.learners, *LEARNERS])
        taken = (LEARNERS[name] for name in names if every or method.takes(LEARNERS[name]))
        return [Choice(each.name, each.label, each.note) for each in taken]

    def applicable(self) -> dict[str, Control]:
        """The controls of the chosen method and learner, by name."""
        method = METHODS[self._chosen("method", self.methods)]
        learner = LEARNERS[self._chosen("learner", self.learners())]
        own = controls(method.settings)
        names = method.applicable(learner, given({name: self._form.text(name) for name in own}))
        found = [*(own[name] for name in names), *controls(learner.settings, _TUNING).values()]
        return {control.name: control for control in found}

    def _chosen(self, name: str, among: list[Choice]) -> str:
        return next((c for c in among if self._form.holds(name, c.value)), among[0]).value

    def _options(self) -> tuple[list[Control], list[Control]]:
        """Those of every method and learner, so that one left over is refused and not dropped."""
        every = [controls(each.settings) for each in METHODS.values()]
        every += [controls(each.settings, _TUNING) for each in LEARNERS.values()]
        by_name = {c.name: c for each in every for c in each.values()} | self.applicable()
        tuning = [by_name.pop(name) for name in list(by_name) if name.startswith(_TUNING)]
        return [control for name, control in by_name.items() if name not in BY_HAND], tuning

    def fit_request(self) -> FitRequest:
        form, values = self._form, self._training_data()
        (options, tuning), columns = self._options(), [column.name for column in self.features]
        values |= read(options, form, columns) | {
            "method": form.required("method", "whether a decision may use the sensitive columns"),
            "learner": form.text("learner"),
            "learner_options": read(tuning, form, columns),
            "promote": form.flag("promote"),
        }
        return named_fit(form, given(values))

    def comparison_request(self) -> ComparisonRequest:
        return request_from(self._form, ComparisonRequest, **self._training_data())

    def fill_fit(self, request: dict[str, Any]) -> None:
        top = [controls(FitRequest)[name] for name in ("method", "learner", "name", "promote")]
        self.columns.fill(top, request)
        if request and "method" not in request:
            self._form.extend([("method", self.methods[0].value)])
        options, tuning = self._options()
        self.columns.fill([*options, *besides(TrainingData, BY_HAND)], request)
        self.columns.fill(tuning, request.get("learner_options", {}))
        self._fill_training_data(request)

    def fill_comparison(self, request: dict[str, Any]) -> None:
        self.columns.fill(besides(ComparisonRequest, BY_HAND), request)
        self._fill_training_data(request)
        note_unheld(self._form, request.keys() & {"candidates"})

    def _training_data(self) -> dict[str, Any]:
        self._form.required("target", "the column that holds the outcomes")
        outcomes = self.columns.outcomes("target")
        if not self._form.flag("group_probabilities"):
            self._form.required("sensitive", "at least one column that holds the groups")
        groups = [controls(TrainingData)[name] for name in ("sensitive", "reference")]
        directions = self._directions()
        return {
            "dataset_id": self.dataset.id,
            **outcomes,
            **read(groups, self._form, self.columns.names("sensitive")),
            **self._features(directions),
            "directions": directions,
            "missing": read_missing(self._form, self.dataset.columns),
        }

    def _fill_training_data(self, request: dict[str, Any]) -> None:
        self.columns.fill_outcomes(request, "target")
        fill_missing(self._form, request)
        self._read_columns()
        if not request.get("score_column"):
            self._fill_features(request)
        for column, way in request.get("directions", {}).items():
            control, ranked = control_at("directions", column), isinstance(way, list)
            self._form.extend([(control, "order" if ranked else way)])
            places = enumerate(way if ranked else (), 1)
            self._form.extend((control_at(control, value), str(n)) for n, value in places)

    def _features(self, directions: dict[str, Any]) -> dict[str, Any]:
        features, form = self.features, self._form

        def used_as(use: str) -> list[str]:
            return [c.name for c in features if form.holds(control_at("features", c.name), use)]

        excluded, coded, numbers = used_as("nothing"), used_as("category"), used_as("number")
        # Only a category has an order, so putting numbers in one asks for that too.
        ordered = (c for c in features if isinstance(directions.get(c.name), list))
        coded += [c.name for c in ordered if c.type == "number" and c.name not in coded]
        all_coded, wanted = form.flag("categorical"), []
        # Only a list of features brings in a column that is otherwise left out.
        if numbers or (all_coded and set(coded) & set(self.left_out)):
            unwanted = {*excluded, *(self.left_out.keys() - {*coded, *numbers})}
            wanted = [c.name for c in features if c.name not in unwanted]
        return {
            "exclude": excluded,
            "categorical": "all" if all_coded else coded,
            "features": wanted,
        }

    def _fill_features(self, request: dict[str, Any]) -> None:
        """A column that the earlier fit did not use stays out, even one that is new."""
        listed, excluded, coded = (
            {identity(name) for name in as_list(request.get(field))} for field in FEATURE_FIELDS
        )
        if request.get("categorical") == "all":
            coded = set()
            self._form.extend([("categorical", "1")])
        self.columns.note_absent(request.get("features") or ())
        for column in self.features:
            key, usual, use = identity(column.name), column.name not in self.left_out, ""
            if key in excluded or (listed and key not in listed):
                use = "nothing" if usual else ""
            elif key in coded and (column.type == "number" or not usual):
                use = "category"
            elif key in listed and not usual:
                use = "number" if column.type == "number" else "category"
            self._form.extend([(control_at("features", column.name), use)])

    def ranked_values(self, column: Column) -> list[str]:
        """What the form can put in order: a column's few values, and any that have a place."""
        placed = self._form.keys_under(control_at("directions", column.name))
        if not placed and not 2 <= len(column.values) == column.distinct <= _MOST_PLACES:
            return []
        own = {identity(each.value): each.value for each in column.values}
        return [*own.values(), *(value for value in placed if value not in own)]

    def places(self, count: int) -> list[Choice]:
        ends = {1: ", the worst", count: ", the best"}
        return [Choice(str(n), f"{n}{ends.get(n, '')}") for n in range(1, count + 1)]

    def _directions(self) -> dict[str, Any]:
        directions: dict[str, Any] = {}
        for column in self.features:
            way = self._form.text(control_at("directions", column.name))
            directions[column.name] = self._order(column) if way == "order" else way
        return given(directions)

    def _order(self, column: Column) -> list[str]:
        """The column's values from worst to best, by the place that each was given."""
        values = self.ranked_values(column)
        places = {self._form.whole(control_at("directions", column.name, v)): v for v in values}
        order = [places[place] for place in sorted(filter(None, places))]
        if not order or len(order) < len(values):
            detail = f"Give each value of {quote(column.name)} a place of its own."
            raise InputError("invalid_option", detail, "directions")
        return order


def named_fit(form: Form, values: dict[str, Any]) -> FitRequest:
    return named(FitRequest, form, values)


def named(schema: type[M], form: Form, values: dict[str, Any]) -> M:
    """The request that makes the model which the form names."""
    try:
        return validated(schema, values | {"name": form.trimmed("name")})
    except InputError as error:
        if error.field != "name":
            raise
        detail = "Name the model with up to 64 letters, digits, dots or dashes, as in loans-2026."
        raise InputError(error.code, detail, "name") from None
