"""Real `evenhand` processes, forked from one that has done the imports: most of a start."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path


class WarmProcess:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, *, env, cwd, stdout, stderr):
        """`stdout` and `stderr` are paths, which are appended to."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([f"{__package__}.warm_imports"])
        orders = ([*map(str, arguments)], env, cwd, stdout, stderr)
        self._process = context.Process(target=_run, args=orders, daemon=True)
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        self.terminate = self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("evenhand", timeout)
        return self.poll()


def run_warm(arguments, env, cwd):
    """As `subprocess.run`, with the output captured as text."""
    with tempfile.TemporaryDirectory() as outputs:
        out, errors = Path(outputs, "stdout"), Path(outputs, "stderr")
        process = WarmProcess(arguments, env=env, cwd=cwd, stdout=out, stderr=errors)
        status = process.wait()
        return subprocess.CompletedProcess(arguments, status, out.read_text(), errors.read_text())


def _run(arguments, environment, folder, *outputs):
    from service import cli
    from service.kit import ids

    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    ids._RANDOM.seed()
    sys.argv = ["evenhand", *arguments]
    cli.main()
