"""What a warm process finds imported. None of it may start a thread or read a setting."""

import gc
import importlib

gc.disable()
for module in (
    "dbos",
    "psycopg",
    "service.runtime.server",
    "service.cli.backup",
    "service.cli.serve",
):
    importlib.import_module(module)
gc.freeze()
gc.enable()
