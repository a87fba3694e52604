"""Options, declared once. Requests, flags and forms all derive from a `Settings` class."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from fairness.core.errors import InputError, listing, quote

Schema = Mapping[str, Any]

_NOUNS = {
    "number": "a number",
    "integer": "a whole number",
    "string": "text",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_BOUNDS = {
    "minimum": "of at least",
    "ge": "of at least",  # pydantic's name for a bound that follows a validator
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "le": "at most",
    "exclusiveMaximum": "below",
}


def _as_int(value: Any) -> Any:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole and not isinstance(value, bool) else value


def _plain(value: Any) -> Any:
    """Pydantic would take NumPy's True for the number 1, and only a dict for an object."""
    if isinstance(value, Mapping):
        return dict(value)
    return bool(value) if isinstance(value, np.bool_) else value


# Also takes NumPy's integers and 3.0, which a parameter search hands out.
Whole = Annotated[StrictInt, BeforeValidator(_as_int)]
ColumnName = Annotated[str, StringConstraints(strict=True, pattern=r"\S")]


def option(title: str, description: str | None = None, default: Any = None, **more: Any) -> Any:
    """A field with its label on screens and its help. A `default` of `...` makes it required.

    `labels` gives plain words for its values, and `column=True` says that it names columns.
    `by_column=True` lets its flag take either values or COLUMN=VALUE.
    The rest, such as bounds, is as for pydantic's `Field`.
    """
    extra: dict[str, Any] = {
        key: more.pop(key) for key in ("labels", "column", "by_column") if key in more
    }
    if "default_factory" not in more:
        more["default"] = default
    return Field(title=title, description=description, json_schema_extra=extra or None, **more)


class Settings(BaseModel):
    """The options of a method, a learner or an analysis. A validator may raise InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, given: Mapping[str, Any], *, owner: str = "this request", at: str = "") -> Self:
        """Check what a user gave. None asks for the default. `at` is the path to these options."""
        given = {name: _plain(value) for name, value in given.items() if value is not None}
        refuse_others(given, cls.model_fields, owner=owner, at=at)
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise _refusal(error, cls.model_json_schema(), given, at.rstrip(".")) from None


class Registered(Settings):
    """A registry's entry that is its own settings class, with plain words for people."""

    name: ClassVar[str]
    label: ClassVar[str]
    note: ClassVar[str] = ""
    settings: ClassVar[type[Settings]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.settings = cls


def checked(name: str, kind: Any, value: object) -> Any:
    """One option's value as the type `kind`, or a refusal."""
    adapter = TypeAdapter(kind)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise _refusal(error, adapter.json_schema(), value, name) from None


def refuse_others(
    given: Iterable[str], allowed: Iterable[str], *, owner: str, at: str = ""
) -> None:
    names = list(allowed)
    for name in given:
        if name not in names:
            takes = ", ".join(f"`{at}{each}`" for each in names) or "no options"
            detail = f"`{at}{name}` does not apply to {owner}. Remove it. It takes {takes}."
            raise InputError("option_not_applicable", detail, f"{at}{name}")


def shapes(schema: Schema, root: Schema) -> list[Schema]:
    """Each shape but null that a part of the JSON schema `root` allows."""
    if "$ref" in schema:
        return shapes(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return [shape for each in schema["anyOf"] for shape in shapes(each, root)]
    if "const" in schema:
        return [{**schema, "enum": [schema["const"]]}]
    return [] if schema.get("type") == "null" else [schema]


def in_words(schema: Schema, root: Schema) -> str:
    """What a part of the JSON schema `root` allows, such as "a number above 0"."""

    def words(shape: Schema) -> str:
        if "enum" in shape:
            return "one of " * (len(shape["enum"]) > 1) + listing(shape["enum"], most=20)
        noun = _NOUNS.get(shape.get("type", ""), "a value")
        if "properties" in shape:
            return f"{noun} with just {listing(shape['properties'])}"
        if inner := shape.get("items", shape.get("additionalProperties")):
            return noun if inner is True else f"{noun} whose values are {in_words(inner, root)}"
        ends = [f"{end} {shape[key]:,.12g}" for key, end in _BOUNDS.items() if key in shape]
        return f"{noun} {' and '.join(ends)}".strip()

    return ", or ".join(dict.fromkeys(map(words, shapes(schema, root))))


def _refusal(error: ValidationError, root: Schema, value: Any, name: str) -> InputError:
    # A union fails once per member, and the deepest failure is of the one that was meant.
    faults = error.errors()
    own = [each for each in faults if each["loc"][:1] == faults[0]["loc"][:1]]
    fault = max(own, key=lambda each: len(each["loc"]))
    if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
        return cause
    schema = root
    for part in fault["loc"]:
        inner = [each["properties"] for each in shapes(schema, root) if "properties" in each]
        if inner and part in inner[0] and (part in value or schema is root):
            schema, value, name = inner[0][part], value.get(part), f"{name}.{part}".lstrip(".")
    expected = ", such as ".join([in_words(schema, root), *map(str, schema.get("examples", []))])
    if cause:
        detail = f"`{name}`: {cause}." if name else f"{cause}."
    elif value is None:
        detail = f"`{name}` is required: {expected}. {schema.get('description', '')}".strip()
    else:
        detail = f"`{name}` must be {expected}, not {quote(value)}."
    return InputError("invalid_option", detail, name or None)
