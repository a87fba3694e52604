"""What must never count against an applicant: more or less of a number, or a better category."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.encoding import FIRST_CODE, Feature

# Per column, "higher" or "lower", or its categories from worst to best.
Directions = dict[str, str | list[str]]

SIGNS = {"higher": 1, "lower": -1}
# A linear learner's rows take a cell for each step up the order.
MAX_ORDERED = 100


def _read_directions(value: object) -> Directions | None:
    if not isinstance(value, Mapping) or not all(isinstance(column, str) for column in value):
        expected = "an object that gives each column its direction"
        raise _refusal(f"`directions` must be {expected}, not {quote(value)}.")
    return {column: _read_direction(column, way) for column, way in value.items()} or None


GivenDirections = Annotated[
    dict[str, Literal["higher", "lower"] | list[str | bool | int | float]] | None,
    BeforeValidator(_read_directions),
]


def _read_direction(column: str, way: object) -> str | list[str]:
    if isinstance(way, str) and way in SIGNS:
        return way
    if isinstance(way, list | tuple) and all(isinstance(v, str | Real | np.bool_) for v in way):
        distinct = {identity(each) for each in way} - {None}
        if 2 <= len(distinct) == len(way) <= MAX_ORDERED:
            return [str(each).strip() for each in way]
    raise _refusal(
        f"The direction of {quote(column)} must be 'higher', 'lower', or from 2 to {MAX_ORDERED} "
        f"different categories from worst to best, not {quote(way)}."
    )


def by_column(ways: Mapping[Any, Any], find: Callable[[Any], str], field: str) -> dict[str, Any]:
    """`ways` under the names that `find` gives. Two names for one column must agree."""
    found: dict[str, Any] = {}
    for name, way in ways.items():
        if repr(found.setdefault(find(name), way)) != repr(way):
            detail = f"`{field}` gives {quote(find(name))} two directions. Keep one."
            raise InputError("invalid_option", detail, field)
    return found


def check_directed_columns(directions: Directions, is_number: Mapping[str, bool]) -> None:
    for column, way in directions.items():
        if column not in is_number:
            raise _refusal(
                f"{quote(column)} has a direction, but is not a feature. "
                f"The features are {listing(is_number, most=20)}."
            )
        if is_number[column] and not isinstance(way, str):
            raise _refusal(
                f"{quote(column)} is read as a number. Give it the direction 'higher' or 'lower', "
                "or list it in `categorical`."
            )
        if isinstance(way, str) and not is_number[column]:
            raise _refusal(
                f"{quote(column)} is read as a category, so it has no {quote(way)} end. "
                "List its values from worst to best."
            )


def directed(feature: Feature, way: str | list[str], *, values: Iterable[str]) -> Feature:
    """`feature` with its direction. `values` are all that the column holds.

    An order must place each of them. It may place others too, which new applicants may bring.
    """
    if isinstance(way, str):
        return replace(feature, direction=SIGNS[way])
    identities = tuple(identity(each) or "" for each in way)
    if unplaced := [each for each in values if identity(each) not in identities]:
        raise _refusal(
            f"The order of {quote(feature.name)} leaves out {listing(unplaced)}. "
            "List every value, from worst to best."
        )
    spelled = dict(zip(feature.identities, feature.labels, strict=True))
    labels = tuple(spelled.get(key, each) for key, each in zip(identities, way, strict=True))
    ordered = replace(feature, identities=identities, labels=labels, direction=1)
    if feature.stand_in is None:
        return ordered
    commonest = feature.identities[int(feature.stand_in) - FIRST_CODE]
    return replace(ordered, stand_in=ordered.code_of[commonest])


def _refusal(detail: str) -> InputError:
    return InputError("invalid_option", detail, "directions")
