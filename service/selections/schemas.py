from pydantic import BaseModel, Field, StrictBool, StrictInt

from fairness.methods.base import Ties
from fairness.serving.results import Notice
from fairness.workflows.seats import Programme
from service.audits.schemas import Audit
from service.datasets.schemas import DatasetReference
from service.kit.schemas import Created, Request, VersionNumber, example


class SelectionRequest(Request):
    model_config = example(dataset_id="…", id_column="applicant_id", seats=100)

    dataset_id: str
    id_column: str
    seats: StrictInt | dict[str, StrictInt] = Field(
        description="With `per`: the seats of each programme, or one number for every programme."
    )
    per: str | None = Field(default=None, description="The column of programmes.")
    ties: Ties | None = Field(default=None, description="Default: the model's.")
    version: VersionNumber | None = Field(default=None, description="Default: the live one.")
    strict: StrictBool = Field(default=False, description="Refuse if any row has a warning.")


class SelectionResult(BaseModel):
    model: str
    version: int
    dataset: DatasetReference
    id_column: str
    per: str | None
    seats: int | dict[str, int]
    filled: int
    warnings: list[Notice]
    audit_id: str | None


class SelectionSummary(SelectionResult, Created):
    pass


class Selection(SelectionSummary):
    selected: list[str]
    waitlist: list[str] = Field(description="In order; with `per`, programme after programme.")
    programmes: list[Programme] = Field(description="Empty without `per`.")
    audit: Audit | None = Field(description="Null if the applicants' groups are not known.")
