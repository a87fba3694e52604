from dataclasses import dataclass
from typing import Any

from pydantic import Field, StrictBool

from fairness.core.values import Value
from fairness.serving.results import InputWarning, Reason
from service.kit.schemas import Request, Trial, VersionNumber, example


class PredictRequest(Request):
    model_config = example(
        records=[
            {
                "applicant_id": "A-1042",
                "sex": "Female",
                "income": 52000,
                "debt_ratio": 0.31,
                "years_employed": 4,
                "late_payments": 0,
                "housing": "rent",
                "purpose": "car",
            }
        ],
        id_column="applicant_id",
        explain=True,
    )

    records: list[dict[str, Any]] = Field(min_length=1)
    version: VersionNumber | None = Field(default=None, description="Default: the live one.")
    explain: StrictBool = Field(default=False, description="Add each feature's contribution.")
    id_column: str | None = Field(default=None, description="The key of your own applicant id.")
    strict: StrictBool = Field(default=False, description="Refuse a record that has a warning.")
    trial: Trial = False


@dataclass(slots=True)
class Prediction:
    decision_id: str
    decision: Value
    favorable: bool
    score: float
    bias: float | None
    probability: float | None
    output: float | None  # an imported model's own number
    base_value: float | None
    reasons: list[Reason] | None
    warnings: list[InputWarning]
    review: bool  # it waits for a person's final word


@dataclass(slots=True)
class Predictions:
    model: str
    version: int
    predictions: list[Prediction]
