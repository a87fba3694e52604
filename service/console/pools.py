"""`pool` in a form: beside each value of a column, the name of the group to read it as."""

from collections.abc import Iterable
from typing import Any

from fairness.core.values import identity
from service.console.forms import Form, control_at
from service.kit.schemas import as_list


def read_pools(form: Form, columns: Iterable[str]) -> dict[str, dict[str, list[str]]] | None:
    found: dict[str, dict[str, list[str]]] = {}
    for column in columns:
        for value in form.keys_under(control_at("pool", column)):
            if name := form.trimmed(control_at("pool", column, value)):
                found.setdefault(column, {}).setdefault(name, []).append(value)
    return found or None


def fill_pools(form: Form, request: dict[str, Any]) -> dict[str, Any]:
    """Return the request with a reference that the form lists: a value stands for its pool."""
    reference = dict(request.get("reference", {}))
    for column, pools in request.get("pool", {}).items():
        for name, values in pools.items():
            form.extend((control_at("pool", column, value), name) for value in as_list(values))
            for key, value in reference.items():
                if (identity(key), identity(value)) == (identity(column), identity(name)):
                    reference[key] = as_list(values)[0]
    return request | {"reference": reference} if reference else request
