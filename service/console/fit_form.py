"""The forms of a fit and of a comparison: which fields apply, and the requests that they make."""

from typing import Any

from fairness.core.errors import InputError, quote
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from fairness.methods.options import resolve_options
from fairness.rules import Costs
from service.comparisons.schemas import ComparisonRequest
from service.console.columns import Columns
from service.console.forms import Form, control_at, given
from service.console.vocabulary import OPTIONS, Choice
from service.datasets.catalog import open_dataset
from service.kit.validation import validated
from service.models.policy import allows
from service.models.schemas import FitRequest
from service.storage.store import Store
from service.tables import Column

_NAMED = (
    *("method", "learner", "score_column", "id_column"),
    *("independence", "calibration", "constraint", "ties"),
)
_NUMBERS = ("tolerance", "min_impact_ratio", "eta", "tau")
_MOST_PLACES = 20


class FitForm:
    def __init__(self, store: Store, dataset_id: str, form: Form) -> None:
        self.dataset, table = open_dataset(store, dataset_id)
        self.columns = Columns(self.dataset, form)
        self._form = form
        self.allows_groups = allows(store.settings, "thresholds")
        self.methods = [
            choice for name, choice in OPTIONS["method"].items() if allows(store.settings, name)
        ]
        taken = [c.name for c in self.columns.chosen("target", "sensitive", "id_column")]
        self.features = [column for column in self.columns.all if column.name not in taken]
        self._usual, self.left_out = table.default_features(without=taken)

    def other_methods(self) -> list[Choice]:
        """Those besides the two main ones, each saying whether its decisions read the group."""
        return [
            Choice(
                name,
                label,
                note
                + " Each decision needs the group." * (METHODS[name].attribute_use == "decision"),
            )
            for name, label, note in self.methods
            if name not in ("thresholds", "group_blind")
        ]

    def objectives(self) -> list[Choice]:
        learner = self._form.text("learner")
        return [
            choice
            for name, choice in OPTIONS["objective"].items()
            if name in ("accuracy", "costs") or self._spec(learner=learner, objective=name)
        ]

    def learners(self) -> list[Choice]:
        """Those that the chosen method takes, its default first."""
        return [choice for name, choice in OPTIONS["learner"].items() if self._spec(learner=name)]

    def applicable(self) -> dict[str, Any]:
        """The options of the chosen method and learner, with the library's own defaults."""
        learner, independence = self._form.text("learner"), self._form.text("independence")
        spec = self._spec(learner=learner) or self._spec()
        if "independence" in spec:
            spec = self._spec(learner=spec["learner"], independence=independence) or spec
        directions = {"directions": None} if LEARNERS[spec["learner"]].takes_directions else {}
        return {**spec, **spec.get("learner_options", {}), **directions}

    def _spec(self, **options: str | None) -> dict[str, Any]:
        """Empty if the options do not go together. A required one gets a stand-in."""
        method = next((name for name in METHODS if self._form.holds("method", name)), None)
        method = method or self.methods[0].value
        stand_ins = {
            "tau": 0.5 if method == "reject_option" else None,
            "score_column": "score" if options.get("learner") == "score" else None,
        }
        try:
            return resolve_options({"method": method, **options, **stand_ins}).as_spec()
        except InputError:
            return {}

    def fit_request(self) -> FitRequest:
        form, data = self._form, self._training_data()
        form.required("method", "whether a decision may use the sensitive columns")
        values = {
            **{name: form.text(name) for name in _NAMED},
            **{name: form.number(name) for name in _NUMBERS},
            "selection_rate": form.number("selection_rate", or_word="observed"),
            "objective": self._objective(),
            "learner_options": self._learner_options(),
            "directions": self._directions(),
            "seed": form.whole("seed"),
            "promote": form.flag("promote"),
        }
        return named_fit(form, data | given(values))

    def comparison_request(self) -> ComparisonRequest:
        form, data = self._form, self._training_data()
        values = {
            "methods": form.texts("methods"),
            "tolerances": form.numbers("tolerances"),
            "tau": form.numbers("tau"),
            "learner": form.text("learner"),
            "selection_rate": form.number("selection_rate", or_word="observed"),
            "directions": self._directions(),
        }
        return validated(ComparisonRequest, data | given(values))

    def _training_data(self) -> dict[str, Any]:
        self._form.required("target", "the column that holds the outcomes")
        outcomes, groups = self.columns.outcomes("target"), self.columns.groups()
        return given({"dataset_id": self.dataset.id, **outcomes, **groups, **self._features()})

    def _features(self) -> dict[str, Any]:
        def used_as(use: str) -> list[str]:
            return [
                c.name
                for c in self.features
                if self._form.holds(control_at("features", c.name), use)
            ]

        excluded, coded, numbers = used_as("nothing"), used_as("category"), used_as("number")
        # Only a category has an order, so putting numbers in one asks for that too.
        ways = self._directions()
        ordered = (c for c in self.features if isinstance(ways.get(c.name), list))
        coded += [c.name for c in ordered if c.type == "number" and c.name not in coded]
        all_coded = self._form.flag("categorical")
        chosen = {"exclude": excluded, "categorical": "all" if all_coded else coded}
        # Only a list of features brings in a column that is otherwise left out.
        if numbers or (all_coded and set(coded) - set(self._usual)):
            wanted = {*self._usual, *coded, *numbers} - set(excluded)
            chosen["features"] = [c.name for c in self.features if c.name in wanted]
        return chosen

    def _objective(self) -> object:
        if (objective := self._form.text("objective")) != "costs":
            return objective
        for cost in Costs.__annotations__:
            self._form.required(f"objective.{cost}", "a cost for each kind of error")
        return {cost: self._form.number(f"objective.{cost}") for cost in Costs.__annotations__}

    def can_order(self, column: Column) -> bool:
        """Whether the form can offer a place for each of the column's values."""
        return 2 <= len(column.values) == column.distinct <= _MOST_PLACES

    def places(self, column: Column) -> list[Choice]:
        ends = {1: ", the worst", column.distinct: ", the best"}
        return [Choice(str(n), f"{n}{ends.get(n, '')}") for n in range(1, column.distinct + 1)]

    def _directions(self) -> dict[str, Any]:
        directions: dict[str, Any] = {}
        for column in self.features:
            way = self._form.text(control_at("directions", column.name))
            directions[column.name] = self._order(column) if way == "order" else way
        return given(directions)

    def _order(self, column: Column) -> list[str]:
        """The column's values from worst to best, by the place that each was given."""
        places = {
            self._form.whole(control_at("directions", column.name, each.value)): each.value
            for each in column.values
        }
        order = [places[place] for place in sorted(filter(None, places))]
        if len(order) < len(column.values):
            detail = f"Give each value of {quote(column.name)} a place of its own."
            raise InputError("invalid_option", detail, "directions")
        return order

    def _learner_options(self) -> dict[str, Any]:
        form, at = self._form, "learner_options."
        signs = {
            column.name: form.whole(control_at(f"{at}monotone", column.name))
            for column in self.features
        }
        return given(
            {name: form.number(at + name) for name in ("l2", "learning_rate")}
            | {name: form.whole(at + name) for name in ("trees", "leaves", "min_leaf_rows")}
            | {"monotone": given(signs)}
        )


def named_fit(form: Form, values: dict[str, Any]) -> FitRequest:
    try:
        return validated(FitRequest, values | {"name": form.trimmed("name")})
    except InputError as error:
        if error.field != "name":
            raise
        detail = "Name the model with up to 64 letters, digits, dots or dashes, as in loans-2026."
        raise InputError(error.code, detail, "name") from None
