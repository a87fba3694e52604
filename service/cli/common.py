"""What the commands share: exit statuses, output, and opening the data directory."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import ValidationError
from pydantic_core import to_json
from rich.console import Console

from fairness.core.errors import InputError, quote
from service.kit.errors import UnavailableError
from service.kit.settings import Settings

if TYPE_CHECKING:
    from service.storage.store import Store

FAILED, BAD_INPUT, UNAVAILABLE = 1, 2, 3
# The fields that the running command has flags for.
FLAGS: ContextVar[Collection[str]] = ContextVar("flags", default=())

DataDir = Annotated[
    Path | None, typer.Option(help="Where everything is kept.", show_default="evenhand-data")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

# Users' text is printed as it is, never read as markup.
terminal = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: object) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def flag(field: str) -> str:
    return f"--{field.replace('_', '-')}"


def as_flags(message: str) -> str:
    """Name a field, such as `learner_options.trees`, by the running command's flag for it."""
    return re.sub(
        r"`(?:\w+\.)?(\w+)`", lambda at: flag(at[1]) if at[1] in FLAGS.get() else at[0], message
    )


def complain(message: str) -> None:
    typer.echo(f"evenhand: {printable(as_flags(message))}", err=True)


def print_json(value: object) -> None:
    typer.echo(to_json(value, indent=2))


def check_report(path: Path, source: Path | None) -> None:
    if path.suffix.lower() not in (".html", ".xlsx"):
        raise InputError("invalid_option", f"--report {quote(path)} must end in .html or .xlsx.")
    if source is not None and path.resolve() == source.resolve():
        raise InputError("invalid_option", "--report would overwrite the data. Name another file.")


def load_settings(**options: object) -> Settings:
    """The environment's settings, with the options that were given on top."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)  # type: ignore[arg-type]
    except ValidationError as error:
        faults = (f"EVENHAND_{str(f['loc'][0]).upper()}: {f['msg']}." for f in error.errors())
        raise InputError("invalid_setting", " ".join(faults)) from None


def open_data(settings: Settings) -> "Store":
    from service.runtime.opening import open_store

    with reporting_faults("open the database or the data directory"):
        return open_store(settings)


@contextmanager
def reporting_faults(work: str) -> Iterator[None]:
    """Turn a fault of the database or a disk into a message that gives its cause."""
    from sqlalchemy.exc import ProgrammingError

    from service.storage.database import STORAGE_FAULTS

    try:
        yield
    except (*STORAGE_FAULTS, ProgrammingError) as error:  # such as a role that lacks a right
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
        raise UnavailableError("storage_unavailable", f"Cannot {work}: {cause}") from error
