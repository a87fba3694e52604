"""Reading records, in plain Python: one record must not pay for arrays or a data frame."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.encoding import (
    EMPTY_CODE,
    LARGEST_NUMBER,
    RARE_CODE,
    Feature,
    number_fault,
    read_number,
)
from fairness.data.missing import is_listed
from fairness.model import Model
from fairness.serving import unfamiliar
from fairness.serving.results import (
    Applicant,
    group_fault,
    missing_id,
    missing_score,
)

Record = Mapping[str, object]

_SCALARS = (str, int, float, np.generic, type(None))
# Longer keys are not remembered, so that requests cannot fill the memory.
_LONGEST_REMEMBERED = 200
_remembered_identity = lru_cache(maxsize=4096, typed=True)(identity)


class RecordReader:
    """Reads as `frames.read_frame` does, which a test holds it to."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._columns = frozenset([*model.inputs, *model.sensitive])
        self._column_of = {identity(column): column for column in self._columns}
        self._group_of_labels: dict[tuple[object, ...], int] = {
            labels: code for code, labels in enumerate(model.groups.labels)
        }
        self._reads_group = model.uses_sensitive_at_decision

    def read(
        self, records: Sequence[Record], *, id_column: str | None = None, strict: bool = False
    ) -> list[Applicant]:
        model = self._model
        id_column = model.id_column if id_column is None else id_column
        applicants = []
        for position, record in enumerate(records, 1):
            try:
                applicants.append(self._read(record, id_column))
            except InputError as error:
                raise _in_record(position, error) from None
        if model.scorer.is_partial and applicants:
            self._refuse_unscored([each.encoded for each in applicants])
        if id_column is not None:
            _warn_of_ids(applicants, id_column)
        for position, applicant in enumerate(applicants if strict else (), 1):
            if applicant.warnings:
                raise _in_record(position, unfamiliar.strict_refusal(applicant.warnings))
        return applicants

    def _refuse_unscored(self, rows: list[list[float]]) -> None:
        scorer, features = self._model.scorer, self._model.features
        for i, score in enumerate(scorer.score_rows(features, rows, [0] * len(rows))):
            if math.isnan(score):
                raise _in_record(i + 1, scorer.refusal(features, rows[i]))

    def _read(self, record: Record, id_column: str | None) -> Applicant:
        others = record.keys() - self._columns
        # The usual record has the model's own spellings and the id, and needs no matching of keys.
        plain = id_column is not None and self._is_just_id(others, id_column)
        applicant_id = None
        if id_column is not None:
            key = id_column if plain else _id_key(record, id_column)
            applicant_id = _read_id(id_column, record[key])
        if applicant_id is None and self._model.id_column is not None:
            raise InputError("missing_id", missing_id(id_column or ""))
        if others and not plain:
            record = self._respell(record)
        applicant = Applicant([], {}, [], self._read_group(record), applicant_id)
        for feature in self._model.features:
            try:
                value = record[feature.name]
            except KeyError:
                absent = [name for name in self._model.inputs if name not in record]
                detail = f"It lacks {listing(absent)}. Send each feature, as null if it is unknown."
                raise InputError("missing_feature", detail) from None
            if feature.missing and is_listed(value, feature.missing):
                value = None
            if feature.is_number:
                self._read_number(feature, value, applicant)
            else:
                _read_category(feature, value, applicant)
        if all(map(Feature.is_empty, self._model.features, applicant.encoded)):
            applicant.warnings.append(unfamiliar.ALL_MISSING)
        return applicant

    def _is_just_id(self, keys: set[str], id_column: str) -> bool:
        return keys == {id_column} and _key_identity(id_column) not in self._column_of

    def _respell(self, record: Record) -> Record:
        """The record under the model's own column names, without its other keys."""
        respelled: dict[str, object] = {}
        for key, value in record.items():
            column = key if key in self._columns else self._column_of.get(_key_identity(key))
            if column is None:
                continue
            if column not in respelled:
                respelled[column] = value
            elif self._reads_group or column in self._model.inputs:
                raise _repeated(record, column)
            else:
                respelled[column] = None
        return respelled

    def _read_group(self, record: Record) -> int | None:
        groups = self._model.groups
        values = tuple(map(record.get, groups.columns))
        try:
            return self._group_of_labels[values]
        except (KeyError, TypeError):
            keys = tuple(identity(value) for value in values)
        if keys in groups.identities:
            return groups.identities.index(keys)
        if not self._reads_group:
            return None
        empty = groups.columns[keys.index(None)] if None in keys else None
        detail = group_fault(groups, dict(zip(groups.columns, values, strict=True)), empty=empty)
        raise InputError("unknown_group" if empty is None else "missing_group", detail)

    def _read_number(self, feature: Feature, value: Any, applicant: Applicant) -> None:
        if type(value) in (float, int) and -LARGEST_NUMBER < value < LARGEST_NUMBER:
            number = float(value)
        else:
            try:
                value = number = read_number(value)
            except ValueError:
                raise InputError("invalid_number", number_fault(feature.name, value)) from None
        spans = feature.spans
        if not (spans and spans[0][0] <= number <= spans[0][1]) or (
            feature.whole and 0 < abs(number) < 1
        ):
            if math.isnan(number):
                if self._model.terms.score_column is not None:
                    raise InputError("missing_score", missing_score(feature.name))
                value = None
                if feature.never_empty:
                    applicant.warnings.append(unfamiliar.unexpected_missing(feature))
            elif not feature.is_familiar(number):
                applicant.warnings.append(unfamiliar.unfamiliar_number(feature, number))
        applicant.encoded.append(number)
        applicant.inputs[feature.name] = value


def _in_record(position: int, error: InputError) -> InputError:
    return InputError(error.code, f"Record {position:,}: {error.detail}", "records")


def _warn_of_ids(applicants: list[Applicant], column: str) -> None:
    counts = Counter(each.applicant_id for each in applicants) if len(applicants) > 1 else None
    for applicant in applicants:
        if applicant.applicant_id is None:
            applicant.warnings.append(unfamiliar.blank_id(column))
        elif counts and counts[applicant.applicant_id] > 1:
            applicant.warnings.append(unfamiliar.repeated_id(column))


def _read_category(feature: Feature, value: Any, applicant: Applicant) -> None:
    code = feature.code_of_label.get(value) if type(value) is str else None
    if code is None:
        value = _scalar(feature.name, value)
        code = feature.code_of.get(identity(value), RARE_CODE)
    if code == RARE_CODE:
        applicant.warnings.append(unfamiliar.unseen_category(feature, value))
    elif code == EMPTY_CODE and feature.never_empty:
        applicant.warnings.append(unfamiliar.unexpected_missing(feature))
    applicant.encoded.append(code)
    applicant.inputs[feature.name] = value


def _scalar(column: str, value: Any) -> Any:
    """`value` as a builtin that JSON can hold."""
    if not isinstance(value, _SCALARS) or (isinstance(value, float) and math.isinf(value)):
        detail = f"{quote(column)} holds {quote(value)}. Give text, a number, a boolean or null."
        raise InputError("invalid_value", detail)
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _id_key(record: Record, column: str) -> str:
    wanted = _key_identity(column)
    keys = [key for key in record if key == column or _key_identity(key) == wanted]
    if len(keys) > 1:
        raise _repeated(record, column)
    if not keys:
        raise InputError("missing_id", f"It lacks {quote(column)}, the applicant's id.")
    return keys[0]


def _read_id(column: str, value: Any) -> str | None:
    value = _scalar(column, value)
    return (value.strip() or None) if isinstance(value, str) else identity(value)


def _key_identity(key: str) -> str | None:
    return _remembered_identity(key) if len(str(key)) <= _LONGEST_REMEMBERED else identity(key)


def _repeated(record: Record, column: str) -> InputError:
    keys = [key for key in record if identity(key) == identity(column)]
    detail = f"The keys {listing(keys)} all mean {quote(column)}. Send only one of them."
    return InputError("duplicate_column", detail)
