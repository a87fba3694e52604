"""The form builder: a pydantic class's fields as controls, read from a form and filled again.

`macros/fields.html` draws them. A page writes a control by hand only where it needs the file.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from fairness.core.settings import Schema, shapes
from service.console.forms import Form, control_at, given
from service.console.vocabulary import Choice, label_of, value_label
from service.kit.schemas import as_list, label_text
from service.kit.validation import validated

M = TypeVar("M", bound=BaseModel)
# "parts" is an object with fields of its own, and "each" holds a value for each column.
Kind = Literal["flag", "choice", "several", "whole", "number", "numbers", "text", "parts", "each"]


@dataclass(frozen=True)
class Control:
    key: str  # in the request
    name: str  # in the form
    kind: Kind
    label: str
    hint: str | None = None
    default: Any = None
    required: bool = False
    names_columns: bool = False
    choices: list[Choice] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # what each choice stands for
    parts: list["Control"] = field(default_factory=list)
    parts_choice: str | None = None  # the choice that asks for the parts

    def of_column(self, column: str) -> "Control":
        name, label = control_at(self.name, column), f"{self.label}: {column}"
        return replace(self.parts[0], key=column, name=name, label=label, hint=self.hint)

    def read(self, form: Form, columns: Collection[str] = ()) -> Any:
        match self.kind:
            case "flag":
                return form.flag(self.name) or None
            case "several":
                return [self.values.get(each, each) for each in form.texts(self.name)]
            case "whole":
                return form.whole(self.name)
            case "number":
                return form.number(self.name, or_word=next(iter(self.values), None))
            case "numbers":
                return form.numbers(self.name)
            case "each":
                return read(map(self.of_column, columns), form)
            case "parts":
                return read(self.parts, form, columns)
        return self._chosen(form, columns)

    def _chosen(self, form: Form, columns: Collection[str]) -> Any:
        text = form.text(self.name)
        if text and text == self.parts_choice:
            for part in self.parts:
                if part.required:
                    form.required(part.name, f"a value for “{part.label}”")
            return read(self.parts, form, columns)
        return text and self.values.get(text, text)

    def write(self, value: Any) -> Iterator[tuple[str, str]]:
        """A default stays blank, as it is on a new form."""
        if value is None or value == self.default:
            return
        if self.kind == "flag":
            yield self.name, "1"
        elif self.kind == "each":
            for column, own in value.items():
                yield from self.of_column(column).write(own)
        elif isinstance(value, Mapping):
            yield self.name, self.parts_choice or ""
            yield from fill(self.parts, value)
        else:
            for each in as_list(value):
                text = label_text(each)
                yield self.name, text.removesuffix(".0") if isinstance(each, float) else text


@cache
def controls(settings: type[BaseModel], at: str = "") -> dict[str, Control]:
    """`at` is the path to these options in a request, such as `learner_options.`."""
    root = settings.model_json_schema()
    return {each.key: each for each in _controls(root, root, at)}


def besides(settings: type[BaseModel], own: Collection[str]) -> list[Control]:
    return [control for key, control in controls(settings).items() if key not in own]


def read(wanted: Iterable[Control], form: Form, columns: Collection[str] = ()) -> dict[str, Any]:
    return given({control.key: control.read(form, columns) for control in wanted})


def fill(wanted: Iterable[Control], request: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [pair for control in wanted for pair in control.write(request.get(control.key))]


def request_from(form: Form, schema: type[M], **own: Any) -> M:
    """The request that a form makes. `own` holds the fields that the page has read itself."""
    return validated(schema, read(besides(schema, own), form) | given(own))


def _controls(schema: Schema, root: Schema, at: str) -> list[Control]:
    required = schema.get("required", ())
    return [
        replace(_control(key, at + key, option, root), required=key in required)
        for key, option in schema.get("properties", {}).items()
    ]


def _control(key: str, name: str, option: Schema, root: Schema) -> Control:
    by_type = {shape.get("type"): shape for shape in shapes(option, root) if "enum" not in shape}
    items = shapes(by_type["array"].get("items", {}), root) if "array" in by_type else []
    listed = [value for shape in shapes(option, root) + items for value in shape.get("enum", ())]
    if set(by_type) == {"boolean"}:
        listed = [True, False]
    values, inner = {label_text(value): value for value in listed}, by_type.get("object", {})
    parts = _controls(inner, root, f"{name}.")
    parts_choice = inner["title"].lower() if parts and values else None

    kind: Kind = "choice" if values or option.get("column") else "text"
    if parts:
        kind = "choice" if values else "parts"
    elif isinstance(each := inner.get("additionalProperties"), Mapping):
        kind, parts = "each", [_control(key, name, each, root)]
    elif items:
        numeric = all(i.get("type") in ("number", "integer") and "enum" not in i for i in items)
        kind = "numbers" if numeric else "several"
    elif set(by_type) == {"boolean"} and option.get("default") is False:
        kind = "flag"
    elif "string" not in by_type and by_type.keys() & {"number", "integer"}:
        kind = "number" if "number" in by_type else "whole"

    # Pydantic makes up a title where a field has none.
    title = option.get("title")
    label = title if title and title != key.replace("_", " ").title() else label_of(key)
    labels = option.get("labels", {})
    texts = [*values, *filter(None, [parts_choice])]
    return Control(
        key,
        name,
        kind,
        label,
        hint=option.get("description"),
        default=option.get("default"),
        names_columns=bool(option.get("column")),
        choices=[Choice(text, labels.get(text) or value_label(key, text)) for text in texts],
        values=values,
        parts=parts,
        parts_choice=parts_choice,
    )
