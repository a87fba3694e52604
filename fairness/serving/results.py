"""A decision, and the messages that records and frames share."""

from collections.abc import Mapping
from dataclasses import dataclass

from fairness.core.errors import listing, quote
from fairness.core.values import Value
from fairness.data.groups import Groups, describe


@dataclass(frozen=True)
class Notice:
    """A warning. `code` is stable, for programs."""

    code: str
    message: str


@dataclass(frozen=True)
class InputWarning(Notice):
    """A warning about one applicant's input. `feature` is null if it concerns no one feature."""

    feature: str | None = None


@dataclass(slots=True)
class Applicant:
    """A record or a row, as a model has read it."""

    encoded: list[float]
    inputs: dict[str, Value | None]
    warnings: list[InputWarning]
    group: int | None
    applicant_id: str | None


@dataclass(frozen=True)
class Reason:
    feature: str
    value: Value | None
    contribution: float


@dataclass(frozen=True)
class Decision:
    decision: Value
    favorable: bool
    score: float
    bias: float
    probability: float | None
    base_value: float | None
    reasons: list[Reason] | None
    warnings: list[InputWarning]
    inputs: dict[str, Value | None]
    applicant_id: str | None
    group: int | None
    score_bin: int
    output: float | None = None  # an imported model's own number


def group_fault(groups: Groups, values: Mapping[str, object], *, empty: str | None) -> str:
    """Say why `values` name no group. `empty` is a column of them that has no value."""
    known = listing(describe(groups.named(code)) for code in range(len(groups)))
    if empty is not None:
        return f"{quote(empty)} is missing, and this model needs the group. The groups are {known}."
    return f"The group {quote(describe(values))} was not seen in training. The groups are {known}."


def missing_score(column: str) -> str:
    return f"{quote(column)} is empty. This model decides by that score, so it needs one."


def missing_id(column: str) -> str:
    return f"{quote(column)} is missing. This model breaks ties by lottery, so it needs the id."
