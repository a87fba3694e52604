from pydantic import BaseModel, Field, StrictBool, StrictInt

from fairness.methods.base import Ties
from fairness.serving.results import Notice
from fairness.workflows.seats import Programme
from service.audits.schemas import Audit
from service.datasets.schemas import DatasetReference
from service.decisions.schemas import ApplicantId, Voiding
from service.kit.schemas import Created, Request, Trial, VersionNumber, example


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
    trial: Trial = False


class DeclinesRequest(Request):
    model_config = example(ids=["A-1042"])

    ids: list[ApplicantId] = Field(
        description="The applicants who give up their offers. With none, free seats are offered."
    )
    programme: str | None = Field(
        default=None, description="Needed for an applicant who has had offers in several."
    )
    ties: Ties | None = Field(default=None, description="Default: the selection's.")


class SelectionResult(BaseModel):
    model: str
    version: int
    dataset: DatasetReference
    id_column: str
    per: str | None
    seats: int | dict[str, int]
    filled: int = Field(description="The offers that stand today.")
    warnings: list[Notice]
    audit_id: str | None
    ties: Ties | None = Field(default=None, description="Null if it was not recorded.")
    trial: bool = False
    voided: Voiding | None = None

    def seats_in(self, programme: str | None) -> int:
        return self.seats[programme or ""] if isinstance(self.seats, dict) else self.seats


class SelectionSummary(SelectionResult, Created):
    pass


class Selection(SelectionSummary):
    selected: list[str]
    waitlist: list[str] = Field(description="In order; with `per`, programme after programme.")
    declined: list[str]
    programmes: list[Programme] = Field(description="Empty without `per`.")
    audit: Audit | None = Field(
        description="Of the first offers. Null if the groups are not known."
    )


class Declines(Selection):
    offered: list[str] = Field(description="Who got an offer through this request.")
