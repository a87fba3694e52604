"""The controls of `missing`: values for all columns, and for each column that may need its own."""

from typing import Any

from fairness.core.values import identity
from service.console.forms import Form, control_at, given
from service.console.vocabulary import Choice
from service.kit.schemas import as_list, label_text
from service.tables import Column

_OTHER_ROLES = ("target", "decision", "truth", "id_column", "count", "check_column")


def offered(form: Form, columns: list[Column]) -> dict[str, list[Choice]]:
    """Per column, the values that the profile points out and those already given."""
    found = {}
    for column in _free(form, columns):
        values = [*form.texts(control_at("missing", column.name)), *column.possibly_missing]
        found[column.name] = [Choice(v, v) for v in {identity(v): v for v in values}.values()]
    return given(found)


def read_missing(form: Form, columns: list[Column]) -> list[str] | dict[str, list[str]] | None:
    free, shared = _free(form, columns), form.texts("missing")
    own = given({c.name: form.texts(control_at("missing", c.name)) for c in free})
    if not own:
        return shared or None
    numbers = [c.name for c in free if c.type == "number" or c.possibly_missing]
    return given({name: [*shared, *own.get(name, ())] for name in (*numbers, *own)})


def fill_missing(form: Form, request: dict[str, Any]) -> None:
    missing = request.get("missing")
    for column, values in missing.items() if isinstance(missing, dict) else [(None, missing)]:
        control = "missing" if column is None else control_at("missing", column)
        form.extend((control, label_text(value)) for value in as_list(values))


def _free(form: Form, columns: list[Column]) -> list[Column]:
    roles = (*_OTHER_ROLES, *["sensitive"] * form.flag("target"))
    return [c for c in columns if not any(form.holds(role, c.name) for role in roles)]
