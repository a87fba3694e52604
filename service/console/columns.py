"""The fields whose choices come from what a file holds."""

from collections.abc import Iterable, Iterator
from typing import Any

from fairness.audit.options import ESTIMATED_GROUP
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from service.console.controls import Control, fill
from service.console.formats import counted
from service.console.forms import Form, control_at
from service.console.missing import offered
from service.console.vocabulary import Choice
from service.datasets.schemas import Dataset
from service.kit.schemas import as_list
from service.tables import Column

MEANINGS = ("favorable", "unfavorable", "ignore")

_EXAMPLES = 3


class Columns:
    def __init__(self, dataset: Dataset, form: Form) -> None:
        self.all = dataset.columns
        self._form = form

    def choices(self, *types: str) -> list[Choice]:
        return [_choice(column) for column in self.all if not types or column.type in types]

    def listable(self) -> list[Choice]:
        """The columns with few enough values to show them all."""
        return [_choice(column) for column in self.all if column.distinct and _is_listed(column)]

    def with_chosen(self, field: str, choices: list[Choice]) -> list[Choice]:
        """Earlier settings may name a column that would not be offered. It must not vanish."""
        return list(dict.fromkeys([*choices, *map(_choice, self.chosen(field))]))

    def values(self, column: Column) -> list[Choice]:
        return [Choice(each.value, each.value, counted(each.rows, "row")) for each in column.values]

    def outcome_values(self, column: Column) -> list[tuple[str, int]]:
        """Each value with its rows, and last the empty one."""
        empty = [("", column.missing)] if column.missing else []
        return [*((each.value, each.rows) for each in column.values), *empty]

    def codes(self) -> dict[str, list[Choice]]:
        return offered(self._form, self.all)

    def identifier(self) -> str | None:
        """The column that looks like an id, if just one does."""
        names = [column.name for column in self.all if column.identifier]
        return names[0] if len(names) == 1 else None

    def id_is_unclear(self) -> bool:
        return sum(column.identifier for column in self.all) > 1

    def chosen(self, *fields: str) -> list[Column]:
        return [c for c in self.all if any(self._form.holds(field, c.name) for field in fields)]

    def names(self, *fields: str) -> list[str]:
        return [column.name for column in self.chosen(*fields)]

    def poolable(self) -> Iterator[tuple[str, list[str]]]:
        """Each column of groups with its commonest values, and any that earlier settings pool."""
        found = {c.name: [each.value for each in c.values] for c in self.chosen("sensitive")}
        if self._form.flag("estimated") or not found:
            found = {ESTIMATED_GROUP: self.names("group_probabilities")}
        for column, values in found.items():
            values = [] if self._form.flag(control_at("bins", column)) else values
            pooled, held = (
                self._form.keys_under(control_at("pool", column)),
                {*map(identity, values)},
            )
            yield column, [*values, *(value for value in pooled if value not in held)]

    def outcomes(self, field: str, prefix: str = "") -> dict[str, Any]:
        """The column chosen in `field`, with what each of its values was said to mean."""
        meant: dict[str | None, list[str]] = {}
        for column in self.chosen(field):
            for value, _ in self.outcome_values(column):
                meaning = self._form.text(control_at(f"{prefix}favorable", column.name, value))
                if value or meaning:
                    meant.setdefault(meaning, []).append(value)
            _check_meanings(column, meant, f"{prefix}favorable")
        lists = {prefix + name: meant.get(name) for name in MEANINGS}
        return {field: self._form.text(field), **lists}

    def fill(self, controls: list[Control], request: dict[str, Any]) -> None:
        self._form.extend(fill(controls, request))
        naming = (c for c in controls if c.names_columns or c.key in ("target", "sensitive"))
        self.note_absent(name for control in naming for name in self._form.texts(control.name))

    def fill_outcomes(self, request: dict[str, Any], field: str, prefix: str = "") -> None:
        self._form.extend(
            (control_at(f"{prefix}favorable", request.get(field), value), meaning)
            for meaning in MEANINGS
            for value in as_list(request.get(prefix + meaning))
        )

    def note_absent(self, names: Iterable[str]) -> None:
        held = {identity(column.name) for column in self.all}
        if absent := [name for name in names if identity(name) not in held]:
            notice = f"This file lacks {listing(absent)}, which the earlier settings use."
            self._form.notices.append(notice)


def _is_listed(column: Column) -> bool:
    return len(column.values) == column.distinct


def _choice(column: Column) -> Choice:
    if 0 < len(column.values) == column.distinct <= _EXAMPLES:
        return Choice(column.name, column.name, ", ".join(each.value for each in column.values))
    noun = {"number": "number", "datetime": "date"}.get(column.type, "value")
    return Choice(column.name, column.name, counted(column.distinct, noun))


def _check_meanings(column: Column, meant: dict[str | None, list[str]], field: str) -> None:
    if "favorable" not in meant:
        detail = f"Mark which values of {quote(column.name)} are favorable for the applicant."
        raise InputError("invalid_label", detail, field)
    # A lone value besides the favorable ones can only be the unfavorable one.
    others = [meaning for meaning in meant if meaning != "ignore" or meant[meaning] != [""]]
    if None in meant and (len(meant[None]) > 1 or len(others) > 2):
        detail = f"Mark {listing(meant[None])} too, as favorable, unfavorable or left out."
        raise InputError("unlisted_label", detail, field)
