from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, StrictBool, StrictInt, StrictStr, model_validator

from fairness.core.values import Value
from fairness.data.groups import Group
from fairness.serving.results import InputWarning, Reason
from service.decisions.entries import Source
from service.kit.paging import Paging
from service.kit.schemas import Created, Label, Moment, Request, Words, example

ApplicantId = StrictStr | StrictInt
Scope = Literal["all", "sensitive"]


SeatStatus = Literal["offered", "waitlisted", "declined", "withdrawn"]


class VoidRequest(Request):
    model_config = example(reason="A first try, with too many seats.")

    reason: Words = Field(description="Why these were no real decisions. Name no applicant.")


class Voiding(BaseModel):
    reason: str
    created_at: datetime
    created_by: str


class Seat(BaseModel):
    selection_id: str
    programme: str | None
    status: SeatStatus = Field(description="`withdrawn` is an offer that a review overturned.")
    place: int | None = Field(description="On the programme's waitlist, as it is now.")


class ReviewRule(Request):
    model_config = example(share=0.05)

    share: float | None = Field(
        ge=0,
        le=1,
        strict=True,
        description="The share of applicants nearest the cut. With 0, only those with an input "
        "warning are sent for review; with null, none are.",
    )


class ReviewSetting(BaseModel):
    share: float | None
    expected_share: float | None = Field(
        description="What the live version should send, warnings aside. Tied scores raise it."
    )


class ReviewRequest(Request):
    model_config = example(favorable=True, reason="The payslips show a higher income.")

    favorable: StrictBool
    reason: Words = Field(description="If it overturns a favorable decision, the notice gives it.")


class Review(BaseModel):
    favorable: bool
    reason: str
    created_at: datetime
    created_by: str


class ReviewQueue(Paging):
    model: str | None = Field(default=None, description="Default: every model.")


class LoggedDecision(Created):
    model: str
    version: int
    source: Source
    applicant_id: str | None
    inputs: dict[str, Any] = Field(description="The features that the model read.")
    group: Group | None = Field(description="Null if it is unknown or was erased.")
    decision: Value
    favorable: bool
    score: float
    bias: float | None = Field(description="Null for a seat, and once the group is erased.")
    probability: float | None
    output: float | None = Field(default=None, description="An imported model's own number.")
    base_value: float | None = None
    reasons: list[Reason] | None = Field(default=None, description="If they were asked for.")
    warnings: list[InputWarning] = Field(default_factory=list)
    outcome_favorable: bool | None = Field(description="The true outcome, once attached.")
    trial: bool = False
    voided: Voiding | None = None
    seat: Seat | None = None
    review: bool = Field(description="Whether it was sent for review.")
    reviews: list[Review] = Field(description="Oldest first.")
    final_decision: Value = Field(description="A person's word, if any, or else `decision`.")
    final_favorable: bool


class DecisionSearch(Paging):
    applicant_id: str | None = None
    version: int | None = Field(default=None, ge=1, lt=2**31)
    since: Moment | None = None
    until: Moment | None = None


class Replay(BaseModel):
    """What the decision's version gives for the logged inputs today."""

    matches: bool
    score_only: bool = Field(
        description="True for a seat, which depended on the other applicants: `decision` and "
        "`favorable` are then the log's, and `bias` played no part."
    )
    decision: Value
    favorable: bool
    score: float
    bias: float
    output: float | None
    base_value: float | None
    reasons: list[Reason] | None


class Outcome(Request):
    decision_id: str | None = None
    applicant_id: ApplicantId | None = Field(
        default=None, description="In place of `decision_id`: all of this applicant's decisions."
    )
    outcome: Label | None = Field(default=None, description="A value of the model's target.")
    group: dict[str, Label] | None = None

    @model_validator(mode="after")
    def _names_a_decision_and_a_fact(self) -> Self:
        if (self.decision_id is None) == (self.applicant_id is None):
            raise ValueError("give either `decision_id` or `applicant_id`")
        if self.outcome is None and self.group is None:
            raise ValueError("give `outcome`, `group` or both")
        return self


class OutcomesRequest(Request):
    model_config = example(
        outcomes=[{"applicant_id": "A-1042", "outcome": "yes", "group": {"sex": "Female"}}]
    )

    outcomes: list[Outcome] = Field(min_length=1)
    replace: bool = Field(
        default=False, description="Correct logged groups, unless they were read in deciding."
    )


class OutcomesAttached(BaseModel):
    decisions: int = Field(description="How many logged decisions they were attached to.")
    replaced: int = Field(description="How many of those had their group corrected.")
    new_groups: list[Group] = Field(
        description="Groups that training never saw. Check the spelling."
    )
