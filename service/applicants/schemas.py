from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from service.decisions.schemas import ApplicantId, LoggedDecision, Scope
from service.kit.schemas import Request, example

PlaceName = Literal["decisions", "selections", "batches", "datasets", "audits", "jobs"]


class ApplicantSearch(Request):
    model_config = example(applicant_id="A-1042")

    applicant_id: ApplicantId
    model: str | None = Field(default=None, description="Default: every model.")


class ErasureRequest(Request):
    model_config = example(applicant_id="A-1042", scope="all")

    applicant_id: ApplicantId | None = None
    model: str | None = Field(default=None, description="Default: every model.")
    scope: Scope = Field(
        default="all",
        description="`sensitive` keeps the decisions, without their group and what gives it away.",
    )
    datasets: StrictBool = Field(
        default=False, description="Take their rows out of uploaded datasets too."
    )
    preview: StrictBool = Field(default=False, description="Say what would go, and erase nothing.")

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.applicant_id is None and not (self.model and self.scope == "sensitive"):
            raise ValueError("Give `applicant_id`, or a `model` with the `scope` `sensitive`")
        if self.datasets and self.scope != "all":
            raise ValueError("`datasets` takes out whole rows, so it needs the `scope` `all`")
        return self


class Holding(BaseModel):
    """One thing that holds an applicant's data."""

    place: PlaceName
    id: str | None = Field(description="Of the batch, dataset or the like. Null for the log.")
    name: str
    model: str | None
    rows: int


class Remainder(BaseModel):
    """Where an applicant's data is left, or may be."""

    place: PlaceName | Literal["models", "backups", "database"]
    id: str | None = None
    code: str
    message: str


class ModelCounts(BaseModel):
    model: str | None = Field(description="Null for what belongs to no one model.")
    decisions: int = 0
    selections: int = Field(default=0, description="Places in selections.")
    batches: int = Field(default=0, description="Rows of batch files.")
    datasets: int = Field(default=0, description="Rows of datasets.")
    audits: int = Field(default=0, description="Pairs of files to review.")
    jobs: int = Field(default=0, description="Failed jobs whose error quotes the id.")


class Erasure(BaseModel):
    """A receipt, or a preview of one. It never holds the applicant's id."""

    id: str | None = Field(description="Null for a preview.")
    status: Literal["preview", "unfinished", "finished"]
    created_at: datetime
    created_by: str
    finished_at: datetime | None
    model: str | None
    scope: Scope
    datasets: bool
    every_applicant: bool
    decisions: int
    batches: list[str] = Field(description="Batches whose files held the data.")
    models: list[ModelCounts]
    erased: list[Holding]
    remaining: list[Remainder]


class Excerpt(BaseModel):
    id: str
    name: str
    rows: list[dict[str, Any]]


class ModelData(BaseModel):
    model: str | None = Field(description="Null for what belongs to no one model.")
    decisions: list[LoggedDecision] = []
    selections: list[Excerpt] = []
    batches: list[Excerpt] = []
    datasets: list[Excerpt] = []
    audits: list[Excerpt] = []
    jobs: list[Excerpt] = []


class ApplicantData(BaseModel):
    applicant_id: str
    searched_at: datetime
    models: list[ModelData]
    unsearched: list[Remainder]
