"""A real PostgreSQL on loopback, which a test may crash and start again."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.server import eventually


def find_binaries():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off the path."""
    candidates = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return next((Path(each).resolve().parent for each in candidates if each), None)


class Postgres:
    def __init__(self, binaries):
        self._binaries = binaries
        self._numbers = itertools.count(1)
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="evenhand-postgres-"))
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ["--username=evenhand", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        assert self._launch("initdb", *options, "--no-sync").wait() == 0, self._output()
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        address = "-h", "127.0.0.1", "-p", str(self._port), "-k", ""
        # Tests end processes and never the machine, so syncing the disk would change nothing.
        self._process = self._launch("postgres", *address, "--fsync=off")
        eventually(self._answers)

    def crash(self):
        """Stop at once, with no checkpoint, so that the next start has to recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(30)

    def new_database(self, options=""):
        """Return the URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def set_read_only(self, url, read_only):
        """Make a database refuse writes or take them again, and drop its connections."""
        name = url.rpartition("/")[2]
        drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(
                f"ALTER DATABASE {name} SET default_transaction_read_only = {read_only}"
            )
            connection.execute(drop, [name])

    def _url(self, name):
        return f"postgresql://evenhand@127.0.0.1:{self._port}/{name}"

    def _launch(self, program, *arguments):
        command = [self._binaries / program, "-D", self._folder / "data", *arguments]
        with (self._folder / "output.txt").open("a") as output:
            return subprocess.Popen(
                command, stdout=output, stderr=output, user=self._user, cwd=self._folder
            )

    def _output(self):
        return (self._folder / "output.txt").read_text()

    def _answers(self):
        assert self._process.poll() is None, self._output()
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
