from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, StrictBool, StrictInt, model_validator

from fairness.core.settings import option
from fairness.workflows.search.results import SearchResult
from fairness.workflows.search.settings import SearchSettings
from service.datasets.schemas import DatasetReference
from service.kit.derived import request_of
from service.kit.schemas import Created, Request, VersionNumber, example
from service.models.schemas import LeftOut, ModelName, TrainingData


class Incumbent(Request):
    """The model in use: a stored version, or a column that holds its scores."""

    model: ModelName | None = option("Incumbent model", "The model to find an alternative to.")
    version: VersionNumber | None = option("Its version", "Default: the live one.")
    score_column: str | None = option(
        "Column of its scores", "In place of a model: the incumbent's output.", column=True
    )
    higher_is_favorable: StrictBool | None = option(
        "Favorable side",
        "Whether high scores are the good ones. Required with a column of scores.",
        labels={"true": "High scores", "false": "Low scores"},
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = set(self.model_dump(exclude_none=True))
        if given not in ({"model"}, {"model", "version"}, {"score_column", "higher_is_favorable"}):
            raise ValueError(
                "give `model` with any `version`, or both `score_column` and `higher_is_favorable`"
            )
        return self

    def __str__(self) -> str:
        if self.model is not None:
            return f"{self.model}, version {self.version}"
        side = "higher" if self.higher_is_favorable else "lower"
        return f"the scores in '{self.score_column}' ({side} is favorable)"


class SearchRequest(request_of("SearchOptions", [SearchSettings]), TrainingData):  # type: ignore[misc]
    """With an incumbent model, `features` are by default its own inputs and those `required`."""

    model_config = example(
        dataset_id="…",
        target="repaid",
        favorable="yes",
        sensitive="race",
        incumbent={"model": "champion"},
    )

    incumbent: Incumbent
    sensitive: str | list[str] | None = option(
        "Sensitive columns", "Each row's group.", column=True
    )  # type: ignore[assignment]

    @model_validator(mode="after")
    def _one_kind_of_group(self) -> Self:
        if bool(self.sensitive) == bool(self.group_probabilities):
            raise ValueError("Give either `sensitive` or `group_probabilities`")
        return self


class AdoptionRequest(Request):
    model_config = example(candidate=7, name="loans")

    candidate: StrictInt = option("Candidate", "Its number in the search.", ...)
    name: ModelName = option("Model name", "One in use gets a new version.", ...)
    promote: StrictBool = option("Go live", "Go live as soon as it is ready.", False)


class AdoptionJob(AdoptionRequest):
    search_id: str


@dataclass(frozen=True, kw_only=True)
class Search(SearchResult):
    """A search has the id of its job."""

    id: str
    created_at: datetime
    created_by: str
    software_version: str
    dataset: DatasetReference
    target: str
    sensitive: list[str]
    incumbent_name: str
    left_out: list[LeftOut]  # the columns that no candidate was offered
    request: dict[str, Any]  # with every default filled in: sent again, it repeats the search


class _Recommended(BaseModel):
    number: int
    change: str
    impact_ratio: float


class SearchSummary(Created):
    dataset: DatasetReference
    sensitive: list[str]
    incumbent_name: str
    recommended: _Recommended | None
