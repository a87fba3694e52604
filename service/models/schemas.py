from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat

from fairness.card import Card, Notice
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from service.datasets.schemas import Dataset, DatasetReference
from service.kit.derived import request_of
from service.kit.schemas import Label, Request, VersionNumber, example

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
if TYPE_CHECKING:
    Method = str
    Learner = str
    LearnerOptions = Request
else:
    Method, Learner = Literal[*METHODS], Literal[*LEARNERS]
    LearnerOptions = request_of("LearnerOptions", LEARNERS.values())
_Promote = Annotated[StrictBool, Field(description="Go live as soon as it is ready.")]
_COLUMNS: dict[str, Any] = {"column": True}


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
    target: str = Field(description="The column of outcomes to learn.", json_schema_extra=_COLUMNS)
    favorable: Label | list[Label] = Field(description="The outcomes that an applicant hopes for.")
    unfavorable: Label | list[Label] | None = Field(
        default=None, description="Needed with 3 values or more."
    )
    ignore: Label | list[Label] | None = Field(default=None, description="Outcomes to leave out.")
    sensitive: str | Annotated[list[str], Field(min_length=1)] = Field(
        description="The columns that hold each row's group.", json_schema_extra=_COLUMNS
    )
    reference: dict[str, Label] | None = Field(
        default=None, description="The group that gaps are measured from."
    )
    features: Annotated[list[str], Field(min_length=1)] | None = Field(
        default=None,
        description="Default: every other column but ids, free text and dates.",
        json_schema_extra=_COLUMNS,
    )
    exclude: list[str] | None = Field(
        default=None, description="Columns not to learn from.", json_schema_extra=_COLUMNS
    )
    categorical: list[str] | Literal["all"] | None = Field(
        default=None,
        description="Columns of numbers that are codes, or the word all.",
        json_schema_extra=_COLUMNS,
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
    model_config = example(version=2)

    version: VersionNumber


@dataclass(frozen=True)
class LeftOut:
    column: str
    reason: str


class CardDataset(DatasetReference):
    rows_with_outcome: int | None = Field(
        default=None, description="Of the rows used. Null on a card that did not count them."
    )

    @classmethod
    def of(cls, dataset: Dataset, card: Card) -> Self:
        counted = card.training.rows_with_outcome
        return cls(**dataset.reference().model_dump(), rows_with_outcome=counted)


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where a version came from."""

    spec: dict[str, Any]
    dataset: CardDataset
    left_out: list[LeftOut]
    recalibrated_from: int | None = None
    # After a recalibration, whose own rows are `dataset`, the file that trained the scorer.
    training_dataset: CardDataset | None = None


@dataclass(frozen=True, kw_only=True)
class ModelCard(Card, Provenance):
    name: str
    version: int
    live: bool
    created_at: datetime
    created_by: str
    # What has since been found wrong with cards like this one. Its own `warnings` never change.
    later_warnings: list[Notice]

    @property
    def is_held_out(self) -> bool:
        """Whether the rows behind `held_out` are known not to have trained the scorer."""
        return self.recalibrated_from is None or self.trained_rows is not None
