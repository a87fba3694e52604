from typing import Any, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from service.datasets.schemas import DatasetReference
from service.kit.schemas import Created, Request, example

# Why a row is not attached. No cell is quoted, so that nothing here needs erasing.
FAULTS = {
    "unknown_decision": "The log of this model has nothing under its id.",
    "missing_id": "It has no id.",
    "duplicate_id": "Another row has the same id, and says something else.",
    "unlisted_label": "Its outcome is not one that the model knows.",
    "missing_group": "Its group lacks a value.",
    "new_group": "Training never saw its group. Check the spelling, or set `accept_new_groups`.",
    "group_differs": "The log has another group. `replace` corrects one, unless it was read in "
    "deciding.",
    "group_erased": "Its group was erased after this job was asked for.",
    "too_long_to_log": "Its group is too long.",
}


def _column(title: str, description: str) -> Any:
    return Field(None, title=title, description=description, json_schema_extra={"column": True})


def _flag(title: str, description: str) -> Any:
    return Field(False, title=title, description=description)


class OutcomeFileRequest(Request):
    model_config = example(dataset_id="…", id_column="applicant_id", truth="repaid")

    dataset_id: str
    id_column: str | None = _column("Id column", "An id covers all of an applicant's decisions.")
    decision_id_column: str | None = _column(
        "Column of decision ids", "In place of applicants' ids, as in a batch's download."
    )
    truth: str | None = _column("True outcome", "With the values that the target had in training.")
    group: dict[str, str] | None = Field(
        default=None, description="For each sensitive column of the model, the file's column."
    )
    replace: StrictBool = _flag(
        "Replace logged groups", "Correct logged groups, unless they were read in deciding."
    )
    accept_new_groups: StrictBool = _flag(
        "Accept new groups", "Attach groups that training never saw. Each counts on its own."
    )
    partial: StrictBool = _flag(
        "Attach the rows that match", "Otherwise one unmatched row means that none is attached."
    )

    @model_validator(mode="after")
    def _names_ids_and_a_fact(self) -> Self:
        if (self.id_column is None) == (self.decision_id_column is None):
            raise ValueError("Give either `id_column` or `decision_id_column`")
        if self.truth is None and not self.group:
            raise ValueError("Give a column of true outcomes in `truth`, of groups, or both")
        return self

    @property
    def ids(self) -> str:
        return self.id_column or self.decision_id_column or ""


class OutcomeFileResult(BaseModel):
    """`matched`, `unmatched`, `blank`, `undecided` and `repeated` add up to the dataset's rows."""

    model: str
    dataset: DatasetReference
    id_column: str
    attached: bool = Field(description="False if unmatched rows kept the others from attaching.")
    matched: int = 0
    unmatched: int = 0
    faults: dict[str, int] = Field(default_factory=dict, description="Unmatched rows, by code.")
    blank: int = Field(default=0, description="Rows with no outcome and no group.")
    undecided: int = Field(default=0, description="Rows of a batch's download with an `error`.")
    repeated: int = Field(default=0, description="Rows that only repeat an earlier one.")
    decisions: int = Field(default=0, description="The logged decisions of the matched rows.")
    replaced: int = Field(default=0, description="Those whose group is corrected.")


class OutcomeFile(OutcomeFileResult, Created):
    """It has the id of its job."""
