"""What a warm process finds imported. None of it may start a thread or read a setting."""

import gc
import importlib
import pkgutil

from sqlalchemy.orm import configure_mappers

from service import cli

gc.disable()
for module in (
    *("anyio._backends._asyncio", "clevercsv", "dbos", "httpcore", "psycopg"),
    *("sqlalchemy.dialects.sqlite", "service.runtime.backup", "service.runtime.server"),
    *(each.name for each in pkgutil.iter_modules(cli.__path__, "service.cli.")),
):
    importlib.import_module(module)
configure_mappers()
gc.freeze()
gc.enable()
