"""What programs are written against: the OpenAPI document, commands, settings and the library."""

import inspect

from typer.main import get_command

import fairness
from service.cli import app
from service.kit.settings import Settings

_PROSE = {"description", "summary", "title", "examples", "example", "tags", "operationId", "info"}


def surface(openapi):
    settings = Settings.model_fields.items()
    return {
        "openapi": _without_prose(openapi),
        "commands": dict(_commands("evenhand", get_command(app))),
        "settings": {name: str(field.default) for name, field in settings},
        "library": dict(_signatures()),
    }


def _without_prose(node, *, of_fields=False):
    if isinstance(node, dict):
        return {
            key: _without_prose(value, of_fields=key == "properties" and not of_fields)
            for key, value in node.items()
            if of_fields or key not in _PROSE
        }
    return [*map(_without_prose, node)] if isinstance(node, list) else node


def _commands(path, command):
    """Each flag, or an argument's place, and how it is given."""
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    flags = {
        flag: {
            "required": each.required,
            "takes_value": not getattr(each, "is_flag", False),
            "repeats": each.multiple,
            "variable": each.envvar,
        }
        for each in command.params
        for flag in (
            [f"#{arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        )
    }
    yield path, flags
    for name, below in getattr(command, "commands", {}).items():
        yield from _commands(f"{path} {name}", below)


def _signatures():
    for name in fairness.__all__:
        public = getattr(fairness, name)
        yield name, _parameters(public)
        for method, function in inspect.getmembers(public, inspect.isfunction):
            if not method.startswith("_") and function.__module__.startswith("fairness"):
                yield f"{name}.{method}", _parameters(function)


def _parameters(function):
    return {
        each.name: {
            "place": place if each.kind is each.POSITIONAL_OR_KEYWORD else None,
            "required": each.default is each.empty and each.kind is not each.VAR_KEYWORD,
            "default": None if each.default is each.empty else repr(each.default),
        }
        for place, each in enumerate(inspect.signature(function).parameters.values())
    }
