from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StrictFloat, field_validator, model_validator

from fairness.core.attribute_use import of_first_release
from fairness.methods import METHODS
from fairness.workflows import comparison
from service.datasets.schemas import DatasetReference
from service.kit.schemas import Created, example
from service.models.schemas import FitOptions, Learner, Method, TrainingData

_SelectionRate = FitOptions.model_fields["selection_rate"].annotation
_Objective = FitOptions.model_fields["objective"].annotation
_Directions = FitOptions.model_fields["directions"].annotation


class ComparisonRequest(TrainingData):
    model_config = example(
        dataset_id="…",
        target="approved",
        favorable="yes",
        sensitive="sex",
        methods=["baseline", "thresholds", "group_blind"],
        tolerances=[0, 0.05],
    )

    methods: Annotated[list[Method], Field(min_length=1, max_length=len(METHODS))] | None = Field(
        default=None, description="Default: `baseline`, `thresholds` and `group_blind`."
    )
    tolerances: Annotated[list[StrictFloat], Field(min_length=1, max_length=12)] | None = Field(
        default=None, description="For each method that takes one. Default 0, 0.02, 0.05 and 0.1."
    )
    tau: StrictFloat | Annotated[list[StrictFloat], Field(min_length=1, max_length=12)] | None = (
        Field(
            default=None,
            description="One or several, for `reject_option`. Default 0.55, 0.6 and 0.7.",
        )
    )
    learner: Learner | None = Field(default=None, description="For each method with a choice.")
    candidates: Annotated[list[FitOptions], Field(min_length=1, max_length=30)] | None = Field(
        default=None, description="In place of the four above: each candidate's fit options."
    )
    selection_rate: _SelectionRate = Field(  # type: ignore[valid-type]
        default=None, description="For every candidate that has none of its own."
    )
    objective: _Objective = Field(  # type: ignore[valid-type]
        default=None, description="For every candidate that has none of its own."
    )
    directions: _Directions = Field(  # type: ignore[valid-type]
        default=None, description="For every candidate that learns, and has none of its own."
    )

    @model_validator(mode="after")
    def _one_way_to_name_candidates(self) -> Self:
        if self.candidates and (
            self.methods or self.tolerances or self.tau is not None or self.learner
        ):
            raise ValueError(
                "Give `candidates`, or `methods`, `tolerances`, `tau` and `learner`; not both"
            )
        return self


@dataclass(frozen=True)
class Candidate(comparison.Comparison):
    request: dict[str, Any]  # with a `name`, the body that fits this candidate


class ComparisonResult(BaseModel):
    dataset: DatasetReference
    target: str
    sensitive: list[str]
    results: list[Candidate]

    @field_validator("results", mode="before")
    @classmethod
    def _with_attribute_use(cls, results: list[Any]) -> list[Any]:
        return [
            {"attribute_use": of_first_release(each["spec"]["method"])} | each
            if isinstance(each, dict)
            else each
            for each in results
        ]


class Comparison(ComparisonResult, Created):
    """A comparison has the id of its job."""
