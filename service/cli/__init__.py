"""The `evenhand` command. Each command imports its heavy parts only when it runs."""

import gc
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from fairness.core.errors import InputError
from service.cli import audit, backup, fit, keys, models, predict, serve
from service.cli.common import BAD_INPUT, UNAVAILABLE, complain
from service.kit.errors import UnavailableError


class _Commands(TyperGroup):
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
app.command()(serve.serve)
app.command()(serve.worker)
app.command()(audit.audit)
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(backup.backup)
app.command()(backup.restore)
app.add_typer(models.app, name="models")
app.add_typer(keys.app, name="keys")


def main() -> None:
    gc.set_threshold(50_000)  # at the default, collecting takes a sixth of a server's start
    app()
