"""The options of a fit: checked, completed with defaults, and written out again as a spec."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, cast

from fairness.core.convergence import watch_solvers
from fairness.core.errors import InputError, listing, quote
from fairness.core.settings import Settings, checked, refuse_others
from fairness.data.directions import SIGNS, Directions
from fairness.learners import LEARNERS
from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.methods import METHODS
from fairness.methods.base import Method
from fairness.methods.baseline import Baseline
from fairness.rules import Goal
from fairness.rules.rule import Rule


@dataclass(frozen=True)
class Options:
    """A method and a learner, each with its settings, and what every fit asks of them."""

    method: Method
    learner: Learner
    applicable: tuple[str, ...]

    def fit(self, trainer: Trainer) -> Rule:
        """The rule, with word of any solver behind it that stopped short."""
        with watch_solvers() as unconverged:
            rule = self.method.find_rule(trainer, self.learner)
        return replace(rule, unconverged=frozenset(unconverged))

    def get(self, name: str) -> Any:
        """An option that only some methods have. None where it does not apply."""
        return getattr(self.method, name) if name in self.applicable else None

    @property
    def goal(self) -> Goal:
        return self.method.goal

    @property
    def seed(self) -> int:
        return self.method.seed

    @property
    def score_column(self) -> str | None:
        return self.method.score_column

    @property
    def directions(self) -> Directions | None:
        if self.score_column and (higher := self.method.higher_is_favorable) is not None:
            return {self.score_column: "higher" if higher else "lower"}
        return cast(Directions | None, self.method.directions)

    @property
    def id_column(self) -> str | None:
        return getattr(self.method, "id_column", None)

    @property
    def lottery_column(self) -> str | None:
        """The ids that a lottery is drawn from. Without one, `id_column` is only no feature."""
        return self.id_column if self.goal.ties == "lottery" else None

    @property
    def ordered_columns(self) -> list[str]:
        return [name for name, way in (self.directions or {}).items() if not isinstance(way, str)]

    def as_spec(self) -> dict[str, Any]:
        """The options that apply, and any directions. `resolve_options` accepts it again."""
        spec: dict[str, Any] = {"method": self.method.name, "learner": self.learner.name}
        if isinstance(self.learner, Settings) and (tuning := self.learner.model_dump()):
            spec["learner_options"] = tuning
        unset = {name for name in ("directions", "higher_is_favorable") if self.get(name) is None}
        return spec | self.method.model_dump(include=set(self.applicable) - unset)

    def at_rate(self, selection_rate: float | str | None) -> Self:
        method = self.method.model_copy(update={"selection_rate": selection_rate})
        return replace(self, method=method)

    def unconstrained(self) -> "Options":
        """The baseline to compare with: the same learner and aim, with no fairness constraint."""
        shared = {name: value for name, value in self.method if name in Baseline.model_fields}
        return Options(Baseline.of(shared), self.learner, (*Baseline.applicable(self.learner, {}),))


def resolve_options(given: Mapping[str, Any]) -> Options:
    """Check the options that a user gave, refuse those that do not apply, and fill in defaults.

    None means the same as leaving an option out. `learner` may be a name or a Learner.
    """
    rest = {name: value for name, value in given.items() if value is not None}
    kind = METHODS[checked("method", Literal[*METHODS], rest.pop("method", "thresholds"))]
    tuning = checked("learner_options", Mapping[Any, Any], rest.pop("learner_options", {}))
    learner = _learner(kind, rest.pop("learner", kind.learners[0]), tuning)
    applicable = kind.applicable(learner, rest)
    owner = f"the method {quote(kind.name)} with the learner {quote(learner.name)}"
    refuse_others(rest, applicable, owner=owner)
    method = kind.of(rest)
    method.check_with(learner)
    _refuse_conflicts(method, learner)
    return Options(method, learner, tuple(applicable))


def _learner(method: type[Method], choice: object, tuning: Mapping[str, Any]) -> Learner:
    if not isinstance(choice, Learner):
        choice = LEARNERS[checked("learner", Literal[*LEARNERS], choice)]
    if not method.takes(choice):
        takes = listing(method.learners)
        detail = f"The method {quote(method.name)} takes {takes}, not {quote(choice.name)}."
        raise InputError("option_not_applicable", detail, "learner")
    owner, at = f"the learner {quote(choice.name)}", "learner_options."
    if isinstance(choice, Learner):
        Settings.of(tuning, owner=owner, at=at)  # an object is tuned already, and takes none
        return choice
    return choice.of(tuning, owner=owner, at=at)


def _refuse_conflicts(method: Method, learner: Learner) -> None:
    opposed = [
        name
        for name, way in (method.directions or {}).items()
        if isinstance(way, str) and learner.monotone_signs.get(name) == -SIGNS[way]
    ]
    conflicts = {
        "directions": (
            bool(opposed),
            f"`directions` and `monotone` disagree about {listing(opposed)}. Keep one of them.",
        ),
        "score_column": (
            learner.name == "score" and method.score_column is None,
            "The learner 'score' needs `score_column`: the column with your model's output.",
        ),
        "objective": (
            method.goal.objective == "likelihood" and not learner.has_probability,
            f"'likelihood' needs a probability, and the learner {quote(learner.name)} "
            "has none. Choose another objective or learner.",
        ),
    }
    for field, (conflict, detail) in conflicts.items():
        if conflict:
            raise InputError("invalid_option", detail, field)
