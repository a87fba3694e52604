"""A real Evenhand process, and a client with the main job's steps as shortcuts."""

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

from tests.support.warm import WarmProcess, run_warm

EVENHAND = (sys.executable, "-m", "service")
# Nothing here speaks TLS, and loading the certificates takes longer than most requests.
CLIENT_OPTIONS = {"timeout": 180, "trust_env": False, "verify": False}


def eventually(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code):
    """Check a problem's status and code, and return its detail."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    assert (response.status_code, response.json()["code"]) == (status, code), response.text
    return response.json()["detail"]


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, **CLIENT_OPTIONS)

    def upload(self, content, name="data.csv", **options):
        """Upload a path, a Polars frame, text or bytes, and return the dataset."""
        if isinstance(content, Path):
            with content.open("rb") as file:
                return self.upload(file, content.name, **options)
        if hasattr(content, "write_csv"):
            content = content.write_csv()
        return ok(self.post("/v1/datasets", files={"file": (name, content)}, data=options), 201)

    def wait(self, job):
        return ok(self.get(f"/v1/jobs/{job['id']}", params={"wait": 170}))

    def run_job(self, path, **request):
        """Submit a job, see it succeed, and return the answer at its `result_url`."""
        job = self.wait(ok(self.post(path, json=request), 202))
        assert job["status"] == "succeeded", job
        return self.get(job["result_url"])

    def fit(self, **request):
        return ok(self.run_job("/v1/models", **request))

    def predict(self, name, records, **options):
        body = {"records": records, **options}
        return ok(self.post(f"/v1/models/{name}/predict", json=body))["predictions"]

    def audit(self, **request):
        return ok(self.post("/v1/audits", json=request), 201)


class Installation:
    """A folder and settings, which are given without their `EVENHAND_` prefix."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = {"data_dir": self.folder / "data", **settings}
        self.data_dir = Path(self.settings["data_dir"])

    @property
    def variables(self):
        return {f"EVENHAND_{k.upper()}": str(v) for k, v in self.settings.items() if v is not None}


class Process(Installation):
    """A long-running `evenhand` command. Given a `command`, it starts cold, as for a user."""

    starts_warm = False  # for tests, and not for benchmarks, which measure starts and memory

    def __init__(self, folder, arguments, ready, *, command=None, **settings):
        super().__init__(folder, **settings)
        self._command = command or (None if self.starts_warm else EVENHAND)
        self._arguments, self._ready = arguments, ready
        self._output = self.folder / "output.txt"
        self.process = None

    @property
    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EVENHAND_")}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile anew
        inherited.pop("POLARS_MAX_THREADS", None)  # real processes run as they do for users
        return inherited | self.variables

    @property
    def output(self):
        """What the latest start has printed and logged."""
        return self._output.read_text()

    def start(self):
        self._output.write_text("")
        self.process = self._launch()
        try:
            eventually(lambda: self._ready in self.output or self.process.poll() is not None, 180)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.kill()
            raise
        return self

    def _launch(self):
        place = {"env": self.environment, "cwd": self.folder}
        if self._command is None:
            return WarmProcess(self._arguments, stdout=self._output, stderr=self._output, **place)
        with self._output.open("a") as output:
            command = [*self._command, *map(str, self._arguments)]
            return subprocess.Popen(command, stdout=output, stderr=output, **place)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Ask for a graceful stop, and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def cli(self, *arguments):
        """Run another command with the same settings."""
        place = {"env": self.environment, "cwd": self.folder}
        if self._command is None:
            return run_warm(arguments, **place)
        command = [*self._command, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **place)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        # A job's process ends with its worker, unless a test has suspended it.
        children = (
            psutil.Process(self.process.pid).children() if self.process.poll() is None else []
        )
        self.kill()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()


class Worker(Process):
    def __init__(self, folder, *arguments, **settings):
        super().__init__(folder, ["worker", *arguments], '"worker started"', **settings)


class Server(Process):
    """`evenhand serve` on a free port, which a restart keeps. `api` is a client for it."""

    def __init__(self, folder, *arguments, **settings):
        super().__init__(folder, ["serve", *arguments], '"serving"', **{"port": 0, **settings})

    def start(self):
        super().start()
        self.settings["port"] = re.search(r'"address":"[^"]+:(\d+)"', self.output)[1]
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.api = Api(self.url, self.settings.get("api_key"))
        return self
