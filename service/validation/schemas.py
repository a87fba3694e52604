from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from fairness.audit.results import AuditResult
from fairness.card import Notice
from fairness.data.groups import Group
from service.datasets.schemas import DatasetReference
from service.kit.schemas import Created, Moment, Request, VersionNumber, example

Reason = Literal[
    "erased", "trial", "voided", "selection", "no_group", "input_not_logged", "refused"
]


class BacktestRequest(Request):
    model_config = example(since="2026-01-01")

    dataset_id: str | None = Field(default=None, description="Default: the model's own log.")
    since: Moment | None = Field(default=None, description="Decisions from this time on.")
    until: Moment | None = Field(default=None, description="Decisions before this time.")
    against: VersionNumber | None = Field(default=None, description="Default: the live version.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.dataset_id is not None and (self.since or self.until):
            raise ValueError("`since` and `until` apply only to the log, not to a dataset")
        if self.since and self.until and self.since >= self.until:
            raise ValueError("`since` must be before `until`")
        return self


class BacktestJob(BacktestRequest):
    version: int


class RowsLeftOut(BaseModel):
    reason: Reason
    version: int | None = Field(description="The one that could not decide them, if that is why.")
    rows: int
    message: str


class Swap(BaseModel):
    """Whatever involves `against` is null without one."""

    group: Group | None = Field(description="Null where it is not known.")
    rows: int = Field(description="Those compared, which the rates are of.")
    against_rate: float | None
    rate: float | None
    gained: int | None = Field(description="Favorable only under this version.")
    lost: int | None = Field(description="Favorable only under `against`.")
    undecided: int = Field(description="Further rows, which either version cannot decide.")


class BacktestResult(BaseModel):
    model: str
    version: int
    against: int | None = Field(description="Null if no other version was live or named.")
    dataset: DatasetReference | None
    since: Moment | None
    until: Moment | None
    rows: int = Field(description="Those compared and those left out.")
    compared: int
    left_out: list[RowsLeftOut]
    warnings: list[Notice]
    groups: list[Swap]
    audit: AuditResult | None = Field(description="Of this version, on the rows compared.")
    against_audit: AuditResult | None


class Backtest(BacktestResult, Created):
    """A backtest has the id of its job."""
