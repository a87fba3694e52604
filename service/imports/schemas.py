from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, model_validator

from fairness.audit.settings import MISSING
from fairness.core.settings import option
from fairness.methods.thresholds import Thresholds
from service.kit.derived import request_of
from service.kit.schemas import Label, Request, example
from service.models.schemas import ModelFile, ModelName

_Several = Annotated[list[str], Field(min_length=1)]
# What shapes a scorer has no place here.
_OF_SCORERS = ("score_column", "higher_is_favorable", "directions", "independence", "calibration")
CUT_OPTIONS = [name for name in Thresholds.model_fields if name not in _OF_SCORERS]


class _Import(Request):
    name: ModelName = option("Name", "The model's name. One in use gets a new version.", ...)
    dataset_id: str = Field(description="The applicants to measure it on.")
    sensitive: str | _Several = option("Sensitive columns", "Each row's group.", ..., column=True)
    higher_is_favorable: StrictBool = option(
        "Favorable side",
        "Whether a high output is the good one. For a probability of default it is not.",
        ...,
        labels={"true": "High outputs", "false": "Low outputs"},
    )
    cutoff: StrictFloat | None = option(
        "Cutoff", "In the model's own output, such as points. An output equal to it is favorable."
    )
    check_column: str | None = option(
        "Column of your own outputs",
        "The import fails unless the model gives the same for these rows.",
        column=True,
    )
    target: str | None = option("Outcome column", "Without it there is no accuracy.", column=True)
    favorable: Label | list[Label] | None = option("Favorable", "What an applicant hopes for.")
    unfavorable: Label | list[Label] | None = option("Unfavorable", "Needed with 3 values or more.")
    ignore: Label | list[Label] | None = option("Left out", "Outcomes to leave out.")
    reference: dict[str, Label] | None = option("Reference group", "Gaps are measured from it.")
    features: _Several | None = option(
        "Columns of the inputs",
        "In the model's order. Needed only if the file does not name them as the dataset does.",
        column=True,
    )
    categories: dict[str, Annotated[list[Label], Field(min_length=1)]] | None = option(
        "Categories",
        "Per column, its values in the order of their codes, for trees whose file lacks them.",
        column=True,
    )
    missing: Label | list[Label] | dict[str, Label | list[Label]] | None = option(
        *MISSING, by_column=True
    )
    method: Literal["baseline", "thresholds"] = option(
        "Cuts",
        "One cut for everyone, or one for each group at the same overall rate.",
        "baseline",
        labels={"baseline": "One for everyone", "thresholds": "One for each group"},
    )
    promote: StrictBool = option("Make it live", "Go live as soon as it is ready.", False)


_CutOptions: Any = request_of("CutOptions", [Thresholds], only=CUT_OPTIONS)


class ImportRequest(_CutOptions, _Import):  # type: ignore[misc]
    """Give `cutoff` or `selection_rate`."""

    model_config = example(
        name="champion", dataset_id="…", sensitive="sex", higher_is_favorable=True, cutoff=600
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.cutoff is None) == (self.selection_rate is None):
            raise ValueError("Give either `cutoff` or `selection_rate`")
        if self.target is not None and self.favorable is None:
            raise ValueError("With `target`, name its `favorable` value")
        of_outcomes = {
            **{name: getattr(self, name) is not None for name in ("favorable", "unfavorable")},
            "ignore": self.ignore is not None,
            "objective": self.objective is not None,
            "selection_rate": self.selection_rate == "observed",
            "constraint": self.constraint == "equal_opportunity",
        }
        for name, needs_outcomes in of_outcomes.items():
            if needs_outcomes and self.target is None:
                raise ValueError(f"This `{name}` needs `target`, the column of outcomes")
        return self


class ImportJob(ImportRequest):
    upload: str  # in the volume, until the job ends
    file: ModelFile
