"""The warnings for input that a model never saw, which records and frames share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from fairness.core.arrays import Floats
from fairness.core.errors import InputError, quote
from fairness.data.encoding import Feature, usual_size
from fairness.serving.results import InputWarning, Notice

# What each code says of a count of applicants.
_SUMMARIES = {
    "unseen_category": "a value that the model does not know, which was scored as a rare one",
    "unexpected_missing": "an empty cell in a column that had none in training",
    "all_missing": "no value in any column that the model reads",
    "out_of_range": "a number far from those in training",
    "unit_mismatch": "a number that seems to be in another unit than in training",
    "blank_id": "no id",
    "repeated_id": "an id that another row has too",
}

# Numbers of this size are not shares: few columns are typically above 150%.
_NO_SHARE = 1.5
# A currency can be written in two ways.
_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "zł": "PLN"}

ALL_MISSING = InputWarning(
    "all_missing", "Every feature is empty, so the decision rests on nothing about this applicant."
)


def unseen_category(feature: Feature, value: object) -> InputWarning:
    how = "without that value" if feature.imported else "as rare"
    unknown = f"The model does not know {quote(value)} in {quote(feature.name)}"
    message = f"{unknown}, and scored it {how}."
    return InputWarning("unseen_category", message, feature.name)


def unexpected_missing(feature: Feature) -> InputWarning:
    if feature.imported:
        message = (
            f"{quote(feature.name)} is empty, which it never was in the file that the model was "
            "measured on. The model's own rule for a missing value scored it."
        )
        return InputWarning("unexpected_missing", message, feature.name)
    result = (
        "This version has not learned how to score that."
        if feature.stand_in is None
        else "It counts as the average applicant's."
    )
    message = f"{quote(feature.name)} is empty, which it never was in training. {result}"
    return InputWarning("unexpected_missing", message, feature.name)


def unfamiliar_number(feature: Feature, number: float) -> InputWarning:
    holds = f"{quote(feature.name)} holds {number:,.10g}"
    if feature.unit == "%" and feature.is_familiar(number / 100):
        message = (
            f"{holds}, which is {100 * number:,.10g}%: training wrote this column in percent. "
            f"For {number:,.10g}%, give {number / 100:,.10g}."
        )
        return InputWarning("unit_mismatch", message, feature.name)
    if not feature.spans:
        message = f"{holds}, and was always empty in training."
    elif feature.whole and 0 < abs(number) < 1:
        message = f"{holds}, and held only whole numbers in training."
    else:
        least, most = map(_rounded, feature.spans[0])
        message = f"{holds}, far from training's values. The model expects about {least} to {most}."
    return InputWarning("out_of_range", message, feature.name)


def other_unit(feature: Feature, unit: str | None, numbers: Floats) -> InputWarning | None:
    """The warning for all `numbers` of a column that is written with `unit`, if it needs one."""
    if unit is None or _CODES.get(unit, unit) == _CODES.get(feature.unit, feature.unit):
        return None
    name, size = quote(feature.name), usual_size(numbers)
    if unit and feature.unit:
        message = f"{name} is written in {unit}, and training wrote it in {feature.unit}."
    elif unit == "%" and feature.size > _NO_SHARE:
        message = (
            f"{name} is written in percent, so 35% is read as 0.35, but training's numbers were "
            f"near {_rounded(feature.size)}. Leave out the % sign."
        )
    elif feature.unit == "%" and size > 10 * feature.size and not feature.is_familiar(size):
        message = f"{name} has no % sign, so 35 is read as 3,500%. Training wrote it in percent."
    else:
        return None
    return InputWarning("unit_mismatch", message, feature.name)


def _rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.10g}"


def blank_id(column: str) -> InputWarning:
    message = f"{quote(column)} is empty, so this decision cannot be found or erased by an id."
    return InputWarning("blank_id", message)


def repeated_id(column: str) -> InputWarning:
    message = f"Another row has the same {quote(column)}, so one id gets several decisions."
    return InputWarning("repeated_id", message)


def strict_refusal(warnings: list[InputWarning]) -> InputError:
    noun = "this warning" if len(warnings) == 1 else "these warnings"
    messages = " ".join(warning.message for warning in warnings)
    return InputError(
        warnings[0].code, f"Strict checking refuses a decision with {noun}: {messages}"
    )


def joined_codes(warnings: Iterable[InputWarning]) -> str:
    return ",".join(dict.fromkeys(warning.code for warning in warnings))


def count_codes(warnings: Iterable[Sequence[InputWarning]]) -> Counter[str]:
    """How many applicants have each code."""
    return Counter(code for own in warnings for code in {warning.code for warning in own})


def summarize(counts: Mapping[str, int]) -> list[Notice]:
    return [
        Notice(code, f"{count:,} {'applicant has' if count == 1 else 'applicants have'} {what}.")
        for code, what in _SUMMARIES.items()
        if (count := counts.get(code))
    ]
