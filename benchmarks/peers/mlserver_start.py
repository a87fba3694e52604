"""Starts MLServer in this process's place, with one model named `loans`."""

import json
import os
import sys
from pathlib import Path


def start(implementation, model, *, port):
    folder = Path("mlserver")
    folder.mkdir(exist_ok=True)
    files = {
        "settings.json": {
            "host": "127.0.0.1",
            "http_port": port,
            "grpc_port": 0,
            "metrics_port": 0,
            "parallel_workers": 0,
            "debug": False,
        },
        "model-settings.json": {
            "name": "loans",
            "implementation": implementation,
            "parameters": {"uri": str(model.resolve())},
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    program = Path(sys.executable).with_name("mlserver")
    os.execv(program, [program, "start", folder])
