"""A command's flags, from the pydantic classes of what it asks for."""

import csv
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from fairness.core.errors import InputError, quote
from fairness.core.settings import Schema, in_words, shapes
from fairness.core.values import identity
from service.cli.common import FLAGS, as_flags, flag
from service.tables.options import ReadOptions

# What the flags of one class were given, in the shapes of its request.
Given = dict[str, Any]


class _Columns(list[str]):
    """Names as they were typed. Only the file can tell whether a comma is part of one."""


def with_columns(given: Given, columns: Iterable[str]) -> Given:
    """`given`, with `a,b` read as two columns unless it is the name of one."""
    known = {identity(column) for column in columns}

    def split(names: _Columns) -> list[str]:
        return [p for name in names for p in ([name] if identity(name) in known else _row(name))]

    return given | {key: split(v) for key, v in given.items() if isinstance(v, _Columns)}


@dataclass(frozen=True)
class Flags:
    """Marks a parameter of a `derived` command: it gets a flag for each field of `request`."""

    request: type[BaseModel]
    panel: str | None = None
    without: Collection[str] = ()
    # The flag that sets a true-or-false field to false.
    opposites: Mapping[str, str] = field(default_factory=dict)

    @functools.cached_property
    def _root(self) -> Schema:
        return self.request.model_json_schema()

    def _fields(self) -> Iterator[tuple[str | None, str, Schema]]:
        """Each flag's parent, name and schema. An object's own fields are flags too."""
        for name, schema in self._root["properties"].items():
            if name not in self.without:
                own = shapes(schema, self._root)
                if plain := [shape for shape in own if "properties" not in shape]:
                    yield None, name, {**schema, "anyOf": plain}
                for shape in own:
                    yield from ((name, *inner) for inner in shape.get("properties", {}).items())

    def parameters(self) -> Iterator[inspect.Parameter]:
        for _, name, schema in self._fields():
            kind, metavar, hint = self._manner(schema)
            opposite = f"/{self.opposites[name]}" if name in self.opposites else ""
            text = f"{schema.get('description') or schema['title'] + '.'} {hint}"
            option = typer.Option(
                flag(name) + opposite, help=text, metavar=metavar, rich_help_panel=self.panel
            )
            yield inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if name in self._root.get("required", ()) else None,
                annotation=Annotated[kind | None, option],
            )

    def _manner(self, schema: Schema) -> tuple[Any, str | None, str]:
        """How a flag is given: Typer's type, the value's name in the help, and a hint."""
        own, column = self._by_type(schema), schema.get("column")
        if "array" in own and column:
            return list[str], "COLUMNS", "Repeat, or put commas between."
        if schema.get("by_column"):
            return list[str], "[COLUMN=]VALUE", "Repeat for several."
        if "object" in own and "object" in self._by_type(own["object"]["additionalProperties"]):
            return list[str], "COLUMN=NAME=VALUES", "Put commas between values. Repeat for several."
        if "array" in own or "object" in own:
            return list[str], "VALUE" if "array" in own else "COLUMN=VALUE", "Repeat for several."
        if own.keys() == {"word"}:
            return str, "NAME", f"It is {in_words(schema, self._root)}."
        lone = {"number": float, "integer": int, "boolean": bool}.get(" ".join(own), str)
        return lone, "COLUMN" if column else None, ""

    def read(self, typed: Mapping[str, Any]) -> Given:
        given: Given = {}
        for parent, name, schema in self._fields():
            if typed[name] not in (None, []):
                into = given.setdefault(parent, {}) if parent else given
                if not isinstance(into, dict):
                    raise InputError("invalid_request", f"Give `{parent}` or `{name}`, not both.")
                into[name] = self._value(name, typed[name], schema)
        return given

    def _value(self, name: str, typed: Any, schema: Schema) -> Any:
        """What fits no shape is left as text, for the request's own check to name."""
        own = self._by_type(schema)
        words = own.get("word", {}).get("enum", ())
        if schema.get("by_column") and any("=" in each for each in typed):
            pairs = list(_pairs(name, typed))
            return {column: [value for key, value in pairs if key == column] for column, _ in pairs}
        if isinstance(typed, list) and "array" in own:
            if len(typed) == 1 and typed[0] in words:
                return typed[0]
            if schema.get("column"):
                return _Columns(typed)
            items = own["array"]["items"]
            is_text = "string" in self._by_type(items)
            parts = typed if is_text else [part for each in typed for part in _row(each)]
            return [self._value(name, part, items) for part in parts]
        if isinstance(typed, list):
            inner = own["object"]["additionalProperties"]
            if "object" in self._by_type(inner):
                return _nested(name, typed)
            return {key: self._value(name, text, inner) for key, text in _pairs(name, typed)}
        if not isinstance(typed, str) or typed in words or "string" in own:
            return typed
        if "array" in own:
            return [self._value(name, part, own["array"]["items"]) for part in _row(typed)]
        return _number(typed) if own.keys() & {"number", "integer"} else typed

    def _by_type(self, schema: Schema) -> dict[str, Schema]:
        return {"word" if "enum" in s else s["type"]: s for s in shapes(schema, self._root)}


Reading = Annotated[Given, Flags(ReadOptions, "Reading the file")]


def derived(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the flags of each `Flags` parameter, and hand the command what they were given."""
    signature, parameters, marked = inspect.signature(command), [], {}
    for name, each in signature.parameters.items():
        mark = getattr(each.annotation, "__metadata__", [None])[0]
        if isinstance(mark, Flags):
            marked[name] = mark
        else:
            parameters.append(each.replace(kind=each.KEYWORD_ONLY))
    flags = [parameter for mark in marked.values() for parameter in mark.parameters()]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**typed: Any) -> None:
        outside = FLAGS.set({*(each.name for each in flags), *typed.keys() & {"dataset_id"}})
        try:
            own = {each.name: typed[each.name] for each in parameters}
            command(**own, **{name: mark.read(typed) for name, mark in marked.items()})
        except InputError as error:
            error.detail = as_flags(error.detail)
            raise
        finally:
            FLAGS.reset(outside)

    run.__signature__ = signature.replace(parameters=[*parameters, *flags])  # type: ignore[attr-defined]
    return run


def _pairs(name: str, typed: Iterable[str]) -> Iterator[tuple[str, str]]:
    for column, equals, value in (pair.partition("=") for pair in typed):
        if not equals:
            detail = f"`{name}` takes COLUMN=VALUE, not {quote(column)}."
            raise InputError("invalid_request", detail)
        yield column, value


def _nested(name: str, typed: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for text in typed:
        if len(parts := text.split("=", 2)) < 3:
            detail = f"`{name}` takes COLUMN=NAME=VALUES, not {quote(text)}."
            raise InputError("invalid_request", detail)
        found.setdefault(parts[0], {}).setdefault(parts[1], []).extend(_row(parts[2]))
    return found


def _row(text: str) -> list[str]:
    """A list is read as a CSV row, so an item that holds a comma goes in double quotes."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True)) or [text]


def _number(text: str) -> float | str:
    try:
        value = float(text)
    except ValueError:
        return text
    return int(value) if value.is_integer() else value
