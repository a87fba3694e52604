from datetime import datetime

from pydantic import BaseModel, Field, RootModel

from fairness.core.values import Value
from fairness.serving.principal import PrincipalReason
from service.kit.schemas import Request, Words, example


class Phrase(Request):
    code: Words = Field(description="Several features may share one, with the same text.")
    text: Words


class Wording(RootModel[dict[str, Phrase]]):
    """By feature. One that is left out keeps its name."""

    model_config = example(debt_ratio={"code": "R07", "text": "Payments are high for the income"})


class DecisionNotice(BaseModel):
    decision_id: str
    decided_at: datetime
    applicant_id: str | None
    decision: Value = Field(description="The final word.")
    favorable: bool
    real: bool = Field(description="False for a trial or a voided decision.")
    reviewed: bool
    reasons: list[PrincipalReason] = Field(description="Worst first. None if it is favorable.")
