from pydantic import BaseModel, Field, StrictBool

from service.datasets.schemas import DatasetReference
from service.decisions.schemas import Voiding
from service.kit.schemas import Created, Request, Trial, VersionNumber, example


class BatchRequest(Request):
    model_config = example(dataset_id="…", id_column="applicant_id")

    dataset_id: str
    version: VersionNumber | None = Field(default=None, description="Default: the live one.")
    id_column: str | None = Field(default=None, description="The applicant's id, for the log.")
    explain: StrictBool = Field(
        default=False,
        description="Add the reasons: up to four against each row in the file, and all in the log.",
    )
    notices: StrictBool = Field(
        default=False, description="Add each unfavorable row's notice: up to four codes and texts."
    )
    strict: StrictBool = Field(default=False, description="Give a row that has a warning an error.")
    trial: Trial = False


class BatchResult(BaseModel):
    model: str
    version: int
    dataset: DatasetReference
    decided: int = 0
    favorable: int = 0
    warned: int = Field(default=0, description="Decided rows that have a `warning`.")
    warnings: dict[str, int] = Field(default_factory=dict, description="Those rows, by code.")
    failed: int = Field(default=0, description="Rows that have an `error` and no decision.")
    erased: int = Field(default=0, description="Rows that erasures took out of file and counts.")
    id_column: str | None = None
    sensitive: list[str] = Field(default_factory=list, description="The model's sensitive columns.")
    for_review: int = Field(default=0, description="Decided rows that were sent for review.")
    trial: bool = False
    voided: Voiding | None = None


class Batch(BatchResult, Created):
    """A batch has the id of its job."""
