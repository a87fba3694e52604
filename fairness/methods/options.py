"""The options of a fit: checked, completed with defaults, and written out again as a spec."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from fairness.core.checks import (
    Check,
    column_name,
    invalid,
    number_in,
    one_of,
    refuse_others,
    whole_number_in,
)
from fairness.core.errors import InputError, listing, quote
from fairness.data.directions import SIGNS, Directions, read_directions
from fairness.learners import LEARNERS
from fairness.learners.base import Learner
from fairness.methods import METHODS
from fairness.methods.base import Method
from fairness.rules import Costs, Goal


@dataclass(frozen=True)
class Options:
    """A fit's options. One that is not in `applicable` has the value that asks for nothing."""

    method: Method
    learner: Learner
    applicable: tuple[str, ...]
    score_column: str | None = None
    independence: str = "actual"
    selection_rate: float | str | None = None
    objective: str | Costs = "accuracy"
    calibration: str = "training"
    constraint: str = "demographic_parity"
    tolerance: float | None = None
    min_impact_ratio: float | None = None
    ties: str = "together"
    id_column: str | None = None
    eta: float | None = None
    tau: float | None = None
    directions: Directions | None = None
    seed: int = 0

    @property
    def uses_sensitive_at_decision(self) -> bool:
        return self.method.reads_group

    @property
    def lottery_column(self) -> str | None:
        """The ids that a lottery is drawn from. Without one, `id_column` is only no feature."""
        return self.id_column if self.ties == "lottery" else None

    @property
    def ordered_columns(self) -> list[str]:
        return [name for name, way in (self.directions or {}).items() if not isinstance(way, str)]

    @property
    def goal(self) -> Goal:
        return Goal(
            objective=self.objective,
            selection_rate=self.selection_rate,
            constraint=self.constraint,
            tolerance=self.tolerance or 0.0,
            min_impact_ratio=self.min_impact_ratio,
            ties=self.ties,
        )

    def as_spec(self) -> dict[str, Any]:
        """The options that apply, and any directions. `resolve_options` accepts it again."""
        spec: dict[str, Any] = {"method": self.method.name, "learner": self.learner.name}
        if self.learner.checks:
            spec["learner_options"] = {
                name: getattr(self.learner, name) for name in self.learner.checks
            }
        for name in self.applicable:
            value = getattr(self, name)
            spec[name] = asdict(value) if isinstance(value, Costs) else value
        if self.directions is None:
            spec.pop("directions", None)
        return spec

    def unconstrained(self) -> "Options":
        """The baseline to compare with: the same learner and aim, with no fairness constraint."""
        method = METHODS["baseline"]
        return Options(
            method,
            self.learner,
            applicable=(*method.defaults({}, self.learner), "seed"),
            score_column=self.score_column,
            selection_rate=self.selection_rate,
            objective=self.objective,
            directions=self.directions,
            seed=self.seed,
        )


def _selection_rate(name: str, value: object) -> float | str:
    share = number_in(0, 1, above=True, below=True, otherwise=", or 'observed'")
    return "observed" if isinstance(value, str) and value == "observed" else share(name, value)


def _objective(name: str, value: object) -> str | Costs:
    if not isinstance(value, Mapping):
        return str(one_of("accuracy", "balanced_accuracy", "likelihood")(name, value))
    names = [field.name for field in fields(Costs)]
    if set(value) != set(names):
        raise invalid(name, value, f"a name, or an object with just {listing(names)}")
    cost = number_in(0, 1e15, above=True)
    return Costs(*(cost(f"{name}.{key}", value[key]) for key in names))


CHECKS: dict[str, Check] = {
    "score_column": column_name,
    "independence": one_of("actual", "model_based"),
    "selection_rate": _selection_rate,
    "objective": _objective,
    "calibration": one_of("cross_fitted", "training"),
    "constraint": one_of("demographic_parity", "equal_opportunity"),
    "tolerance": number_in(0, 1),
    "min_impact_ratio": number_in(0, 1, above=True),
    "ties": one_of("together", "lottery"),
    "id_column": column_name,
    "eta": number_in(0, 1e12),
    "tau": number_in(0.5, 1, below=True),
    "directions": read_directions,
    "seed": whole_number_in(0, 2**31 - 1),
}


def resolve_options(given: Mapping[str, Any]) -> Options:
    """Check the options that a user gave, refuse those that do not apply, and fill in defaults.

    None means the same as leaving an option out. `learner` may be a name or a Learner.
    """
    rest = {name: value for name, value in given.items() if value is not None}
    method = METHODS[one_of(*METHODS)("method", rest.pop("method", "thresholds"))]
    learner = _learner(method, rest.pop("learner", None), rest.pop("learner_options", {}))
    checked = {name: CHECKS[name](name, value) for name, value in rest.items() if name in CHECKS}

    defaults: dict[str, Any] = method.defaults(checked, learner) | {"seed": 0}
    if learner.name == "score":
        defaults["score_column"] = None
    if learner.takes_directions:
        defaults["directions"] = None
    owner = f"the method {quote(method.name)} with the learner {quote(learner.name)}"
    refuse_others(rest, defaults, owner=owner)
    options = Options(method, learner, tuple(defaults), **(defaults | checked))
    _refuse_conflicts(options)
    return options


def _learner(method: Method, choice: object, settings: object) -> Learner:
    names = method.learners or tuple(LEARNERS)
    if not isinstance(settings, Mapping):
        raise invalid("learner_options", settings, "an object")
    if isinstance(choice, Learner):
        name = choice.name
    else:
        name = one_of(*LEARNERS)("learner", names[0] if choice is None else choice)
    if method.learners and name not in names:
        detail = f"The method {quote(method.name)} takes {listing(names)}, not {quote(name)}."
        raise InputError("option_not_applicable", detail, "learner")

    checks = {} if isinstance(choice, Learner) else LEARNERS[name].checks
    settings = {key: value for key, value in settings.items() if value is not None}
    refuse_others(settings, checks, owner=f"the learner {quote(name)}", at="learner_options.")
    if isinstance(choice, Learner):
        return choice
    return LEARNERS[name](
        **{key: checks[key](f"learner_options.{key}", value) for key, value in settings.items()}
    )


def _refuse_conflicts(options: Options) -> None:
    opposed = [
        name
        for name, way in (options.directions or {}).items()
        if isinstance(way, str) and options.learner.monotone_signs.get(name) == -SIGNS[way]
    ]
    conflicts = {
        "directions": (
            bool(opposed),
            f"`directions` and `monotone` disagree about {listing(opposed)}. Keep one of them.",
        ),
        "min_impact_ratio": (
            options.tolerance is not None and options.min_impact_ratio is not None,
            "Give `tolerance` or `min_impact_ratio`, not both.",
        ),
        "id_column": (
            options.ties == "lottery" and options.id_column is None,
            "A lottery is drawn from each applicant's id. Name its column in `id_column`.",
        ),
        "score_column": (
            options.learner.name == "score" and options.score_column is None,
            "The learner 'score' needs `score_column`: the column with your model's output.",
        ),
        "objective": (
            options.objective == "likelihood" and not options.learner.has_probability,
            f"'likelihood' needs a probability, and the learner {quote(options.learner.name)} "
            "has none. Choose another objective or learner.",
        ),
    }
    for field, (conflict, detail) in conflicts.items():
        if conflict:
            raise InputError("invalid_option", detail, field)
