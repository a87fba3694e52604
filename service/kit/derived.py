"""A request's fields, from the settings classes that declare them.

A request checks only shapes. Bounds and defaults differ by method, and are the settings' own.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Annotated, Any, Literal, Union

from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, create_model

from fairness.core.settings import Schema, in_words, option, shapes
from service.kit.schemas import Request

_PLAIN = {"string": str, "boolean": StrictBool, "integer": StrictInt, "number": StrictFloat}


def request_of(
    name: str, declared: Iterable[type[BaseModel]], *, only: Container[str] | None = None
) -> Any:
    """The request that may give any option of these classes. Null asks for the default."""
    options: defaultdict[str, list[tuple[Schema, Schema]]] = defaultdict(list)
    for root in (settings.model_json_schema() for settings in declared):
        for field, schema in root["properties"].items():
            if only is None or field in only:
                options[field].append((schema, root))
    fields: dict[str, Any] = {field: _field(each) for field, each in options.items()}
    return create_model(name, __base__=Request, **fields)


def _field(declarations: list[tuple[Schema, Schema]]) -> Any:
    first, root = declarations[0]
    notes = [first.get("description", f"{first.get('title')}.")]
    # Bounds and a default are told only if all who take the option agree.
    allowed = {in_words(*each) for each in declarations}
    is_number = all(each["type"] in ("number", "integer") for each in shapes(first, root))
    if is_number and len(allowed) == 1:
        notes.append(f"{allowed.pop().capitalize()}.")
    default = first.get("default")
    if default is not None and all(each.get("default") == default for each, _ in declarations):
        notes.append(f"Default {default}.")
    extra = {key: first[key] for key in ("labels", "column", "by_column") if key in first}
    return _kind(*declarations) | None, option(first["title"], " ".join(notes), **extra)


def _kind(*declarations: tuple[Schema, Schema]) -> Any:
    """The type that has every shape of the declarations."""
    words: list[Any] = []
    kinds: dict[str, Any] = {}
    for schema, root in declarations:
        for shape in shapes(schema, root):
            if "enum" in shape:
                words += shape["enum"]
            else:
                kinds[shape["type"]] = _kind_of_shape(shape, root)
    return Union[*kinds.values(), *([Literal[*words]] if words else [])]


def _kind_of_shape(shape: Schema, root: Schema) -> Any:
    if "properties" in shape:
        fields: dict[str, Any] = {}
        for name, each in shape["properties"].items():
            default = ... if name in shape.get("required", ()) else None
            fields[name] = _kind((each, root)), option(each["title"], default=default)
        return create_model(shape["title"], __base__=Request, **fields)
    if inner := shape.get("items"):
        return Annotated[list[_kind((inner, root))], Field(max_length=shape.get("maxItems"))]  # type: ignore[misc]
    if inner := shape.get("additionalProperties"):
        return dict[str, _kind((inner, root))]  # type: ignore[misc]
    return _PLAIN[shape["type"]]
