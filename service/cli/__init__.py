"""The `evenhand` command. A command's module is imported only when it is asked for."""

import atexit
import gc
import sys
from collections import UserDict
from importlib import import_module
from keyword import iskeyword
from typing import Any

import typer
from typer.core import TyperGroup

from fairness.core.errors import InputError
from service.cli.common import BAD_INPUT, UNAVAILABLE, complain
from service.kit.errors import UnavailableError

# Each command's module, which has a function of that name or an `app` of subcommands.
_NAMES = (
    *("serve", "worker", "audit", "fit", "search", "predict"),
    *("backup", "restore", "models", "keys", "people"),
    *("seats", "void", "notices", "reviews", "outcomes"),
)
_MODULES = {name: name for name in _NAMES} | {"worker": "serve", "restore": "backup"}
_MODULES["estimate"] = "estimate"
_MODULES["applicants"] = "applicants"
_MODULES["schedule"] = "schedule"
_MODULES["import"] = "import_"


class _OnDemand(UserDict[str, Any]):
    """Deriving flags imports the science, which `keys` and `backup` need not wait for."""

    def __getitem__(self, name: str) -> Any:
        module, holder = import_module(f"service.cli.{self.data[name]}"), typer.Typer()
        if hasattr(module, "app"):
            holder.add_typer(module.app, name=name)
        else:
            holder.command(name)(getattr(module, f"{name}_" if iskeyword(name) else name))
        return typer.main.get_group(holder).commands[name]


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _OnDemand(_MODULES)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            complain(error.detail)
            sys.exit(UNAVAILABLE if isinstance(error, UnavailableError) else BAD_INPUT)


app = typer.Typer(
    cls=_Commands,
    help="Fit, serve and audit decisions that are independent of a sensitive attribute.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)  # makes it a group, though it has no commands yet


def main() -> None:
    gc.set_threshold(50_000)  # at the default, collecting takes a sixth of a server's start
    atexit.register(gc.freeze)  # or the last collection takes a third of a second
    app()
