from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt

from fairness.card import Card, Notice
from service.datasets.schemas import Dataset, DatasetReference
from service.kit.schemas import Label, Request, VersionNumber, example

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Method = Literal[
    "thresholds", "two_naive_bayes", "prejudice_remover", "reject_option", "group_blind", "baseline"
]
Learner = Literal["logistic", "naive_bayes", "svm", "boosting", "score"]
Ties = Literal["together", "lottery"]
Directions = dict[str, Literal["higher", "lower"] | list[Label]]


class LearnerOptions(Request):
    l2: StrictFloat | None = None
    trees: StrictInt | None = None
    leaves: StrictInt | None = None
    learning_rate: StrictFloat | None = None
    min_leaf_rows: StrictInt | None = None
    monotone: dict[str, StrictInt] | None = Field(
        default=None, description="Per column, 1 if more may only help and -1 if only harm."
    )


class Costs(Request):
    false_approval_cost: StrictFloat
    false_denial_cost: StrictFloat


class FitOptions(Request):
    """How to fit. `fairness.methods.options` has the defaults, and what suits each method."""

    method: Method | None = Field(default=None, description="Default `thresholds`.")
    learner: Learner | None = Field(default=None, description="Default `logistic`.")
    learner_options: LearnerOptions | None = None
    score_column: str | None = Field(default=None, description="For the `score` learner.")
    independence: Literal["actual", "model_based"] | None = None
    selection_rate: StrictFloat | Literal["observed"] | None = Field(
        default=None, description="The share to approve. Absent: the best for the objective."
    )
    objective: Literal["accuracy", "balanced_accuracy", "likelihood"] | Costs | None = None
    calibration: Literal["cross_fitted", "training"] | None = None
    constraint: Literal["demographic_parity", "equal_opportunity"] | None = None
    tolerance: StrictFloat | None = Field(
        default=None, description="The gap allowed between any two groups' rates."
    )
    min_impact_ratio: StrictFloat | None = Field(
        default=None, description="The lowest ratio allowed between two groups' rates."
    )
    ties: Ties | None = None
    id_column: str | None = Field(default=None, description="The applicant's id, for a lottery.")
    eta: StrictFloat | None = Field(default=None, description="The prejudice remover's weight.")
    tau: StrictFloat | None = Field(default=None, description="The reject-option threshold.")
    directions: Directions | None = Field(
        default=None,
        description="What must never count against an applicant. Per column, the better end of a "
        "number, or its categories from worst to best.",
    )
    seed: StrictInt | None = None


class TrainingData(Request):
    """What to learn from."""

    dataset_id: str
    target: str = Field(description="The column of outcomes to learn.")
    favorable: Label | list[Label]
    unfavorable: Label | list[Label] | None = None
    ignore: Label | list[Label] | None = Field(default=None, description="Outcomes to leave out.")
    sensitive: str | Annotated[list[str], Field(min_length=1)]
    reference: dict[str, Label] | None = Field(
        default=None, description="The group that gaps are measured from."
    )
    features: Annotated[list[str], Field(min_length=1)] | None = Field(
        default=None, description="Default: every other column but ids, free text and dates."
    )
    exclude: list[str] | None = None
    categorical: list[str] | Literal["all"] | None = Field(
        default=None, description="Columns of numbers that are codes."
    )


class FitRequest(FitOptions, TrainingData):
    model_config = example(
        name="loans", dataset_id="…", target="approved", favorable="yes", sensitive="sex"
    )

    name: ModelName
    promote: StrictBool = Field(default=False, description="Go live as soon as it is ready.")


class RecalibrationRequest(Request):
    model_config = example(dataset_id="…")

    dataset_id: str
    version: VersionNumber | None = Field(default=None, description="Default: the live one.")
    selection_rate: StrictFloat | None = Field(
        default=None, description="The share to approve. Default: that version's own."
    )
    promote: StrictBool = False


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
