"""The options of every audit, and the types that each analysis builds its own from."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr

from fairness.core.metrics import FOUR_FIFTHS
from fairness.core.settings import Settings, option

Label = StrictStr | StrictBool | StrictInt | Annotated[float, Field(allow_inf_nan=False)]
Labels = Label | list[Label]
MISSING = (
    "Values that mean no value",
    "Codes among numbers, such as Exempt or -9, for all columns or by column.",
)
Columns = str | Annotated[list[str], Field(max_length=20)]


class CoreSettings(Settings):
    decision: str | None = option("Decision column", "The column of decisions.", column=True)
    favorable: Labels | None = option("Favorable", "The decisions that an applicant hopes for.")
    unfavorable: Labels | None = option(
        "Unfavorable", 'Needed with 3 values or more. "" lists empty cells.'
    )
    ignore: Labels | None = option("Left out", "Decisions to leave out.")
    sensitive: Columns | None = option(
        "Sensitive columns", "The columns that hold each row's group.", column=True
    )
    reference: dict[str, Label] | None = option(
        "Reference group", "The group to measure against. Default: the highest rate."
    )
    unknown: Labels | dict[str, Labels] | None = option(
        "Not stated", "Values that mean 'not stated', for all sensitive columns or by column."
    )
    missing: Labels | dict[str, Labels] | None = option(*MISSING, by_column=True)
    pool: dict[str, dict[str, Labels]] | None = option(
        "Pooled groups", "Values to read as one group, under its name, for each sensitive column."
    )
    bins: dict[str, list[StrictFloat]] | None = option(
        "Bands", "Where each band of a numeric sensitive or strata column starts."
    )
    count: str | None = option(
        "Column of row counts", "If each row stands for several people.", column=True
    )
    id_column: str | None = option(
        "Applicant id column", "A column in which no id may repeat.", column=True
    )
    min_impact_ratio: StrictFloat = option(
        "Lowest impact ratio allowed",
        "A group's rate over the reference's. 0.8 is the four-fifths rule.",
        FOUR_FIFTHS,
        gt=0,
        le=1,
        examples=[0.8],
    )
    confidence: StrictFloat = option(
        "Confidence level", "For intervals and tests.", 0.95, ge=0.5, le=0.999999, examples=[0.95]
    )
    min_share: StrictFloat = option(
        "Smallest share to compare",
        "A smaller group is shown but not compared.",
        0.0,
        ge=0,
        lt=1,
        examples=[0.02],
    )
