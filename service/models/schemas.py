from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat

from fairness.audit.settings import MISSING
from fairness.card import Card, Notice
from fairness.core.settings import option
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from fairness.workflows.changes import Differences
from service.datasets.schemas import Dataset, DatasetReference
from service.kit.derived import request_of
from service.kit.schemas import Label, Request, VersionNumber, Words, example

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
if TYPE_CHECKING:
    Method = str
    Learner = str
    LearnerOptions = Request
else:
    Method, Learner = Literal[*METHODS], Literal[*LEARNERS]
    LearnerOptions = request_of("LearnerOptions", LEARNERS.values())
_Promote = Annotated[StrictBool, Field(description="Go live as soon as it is ready.")]
_Several = Annotated[list[str], Field(min_length=1)]


class _Choices(Request):
    method: Method | None = Field(default=None, description="Default thresholds.")
    learner: Learner | None = Field(
        default=None, description="How applicants are scored. Default: the method's first."
    )
    learner_options: LearnerOptions | None = None


class FitOptions(request_of("MethodOptions", METHODS.values()), _Choices):  # type: ignore[misc]
    """How to fit. An option that the method and learner do not take is refused."""


class TrainingData(Request):
    """What to learn from."""

    dataset_id: str
    target: str = option("Outcome column", "The column of outcomes to learn.", ..., column=True)
    favorable: Label | list[Label] = option("Favorable", "What an applicant hopes for.", ...)
    unfavorable: Label | list[Label] | None = option("Unfavorable", "Needed with 3 values or more.")
    ignore: Label | list[Label] | None = option("Left out", "Outcomes to leave out.")
    sensitive: str | _Several = option("Sensitive columns", "Each row's group.", ..., column=True)
    reference: dict[str, Label] | None = option("Reference group", "Gaps are measured from it.")
    features: _Several | None = option(
        "Columns to learn from", "Default: all but ids, free text and dates.", column=True
    )
    exclude: list[str] | None = option("Leave out", "Columns not to learn from.", column=True)
    categorical: list[str] | Literal["all"] | None = option(
        "Read as categories", "Columns of numbers that are codes, or the word all.", column=True
    )
    missing: Label | list[Label] | dict[str, Label | list[Label]] | None = option(
        *MISSING, by_column=True
    )


class FitRequest(FitOptions, TrainingData):
    model_config = example(
        name="loans", dataset_id="…", target="approved", favorable="yes", sensitive="sex"
    )

    name: ModelName = Field(description="The model's name. One in use gets a new version.")
    promote: _Promote = False


class RecalibrationRequest(Request):
    model_config = example(dataset_id="…")

    dataset_id: str
    version: VersionNumber | None = Field(default=None, description="Default: the live one.")
    selection_rate: StrictFloat | None = Field(
        default=None, description="The share to approve. Default: that version's own."
    )
    promote: _Promote = False


class LiveRequest(Request):
    model_config = example(version=2, reason="Approved by the model-risk committee.")

    version: VersionNumber
    reason: Words | None = Field(default=None, description="Why. It is kept in the history.")


class ApprovalRequest(Request):
    model_config = example(note="Validated against the third quarter's applicants.")

    note: Words | None = Field(default=None, description="Why. It is kept in the history.")


class Event(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    action: Literal["made", "approved", "promoted"]
    version: int
    created_at: datetime
    created_by: str
    owner: str | None = Field(description="Null if it happened before owners were kept.")
    note: str | None = Field(default=None, description="An approval's note, a promotion's reason.")
    replaced: int | None = Field(default=None, description="The version that was live until then.")

    def describe(self, version: int) -> str:
        """As the history of `version` tells it."""
        if self.version != version:
            return f"Replaced with version {self.version}"
        over = f" over version {self.replaced}" if self.replaced else ""
        return self.action.capitalize() + over


class History(BaseModel):
    items: list[Event] = Field(description="Oldest first, with the promotions that replaced it.")


@dataclass(frozen=True)
class Shift:
    name: str
    before: Any
    after: Any


@dataclass(frozen=True, kw_only=True)
class Changes(Differences):
    """`against` is null, and nothing differs, if no version is live."""

    model: str
    version: int
    against: int | None = None
    breaks_callers: bool = False
    settings: list[Shift] = field(default_factory=list)
    figures: list[Shift] = field(default_factory=list)
    figures_comparable: bool = False  # both cards measured the same thing, on the same file


@dataclass(frozen=True)
class LeftOut:
    column: str
    reason: str


@dataclass(frozen=True)
class Adopted:
    """The search that found a version's scorer."""

    id: str
    candidate: int
    recommended: bool


class CardDataset(DatasetReference):
    rows_with_outcome: int | None = Field(
        default=None, description="Of the rows used. Null on a card that did not count them."
    )

    @classmethod
    def of(cls, dataset: Dataset, card: Card) -> Self:
        counted = card.training.rows_with_outcome
        return cls(**dataset.reference().model_dump(), rows_with_outcome=counted)


@dataclass(frozen=True)
class ModelFile:
    name: str
    format: str  # xgboost, lightgbm, onnx or scorecard
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where a version came from."""

    spec: dict[str, Any]
    dataset: CardDataset
    left_out: list[LeftOut]
    recalibrated_from: int | None = None
    # After a recalibration, whose own rows are `dataset`, the file that trained the scorer.
    training_dataset: CardDataset | None = None
    imported: ModelFile | None = None
    search: Adopted | None = None


@dataclass(frozen=True, kw_only=True)
class ModelCard(Card, Provenance):
    name: str
    version: int
    live: bool
    approved: bool  # by someone other than its maker
    created_at: datetime
    created_by: str
    # What has since been found wrong with cards like this one. Its own `warnings` never change.
    later_warnings: list[Notice]

    @property
    def is_held_out(self) -> bool:
        """Whether the rows behind `held_out` are known not to have trained the scorer."""
        unseen = self.recalibrated_from is None or self.trained_rows is not None
        return unseen and self.held_out is not None
