"""What every benchmark shares: timing, memory, peers and the shape of a result."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks" / "peers"
GIB = 1024**3
RELEASE, RELEASE_COMMIT = "0.1.0", "3ffb31b"


@dataclass(frozen=True)
class Measurement:
    """One row of the results, with its figures already written out."""

    work: str
    evenhand: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def reference_data() -> Path:
    folder = os.environ.get("EVENHAND_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        sys.exit("Set EVENHAND_REFERENCE_DATA to the folder of public data sets.")
    return Path(folder).resolve()


def timed(work: Callable[[], T], *, repeats: int = 1) -> tuple[float, T]:
    """Return the median wall-clock seconds of `work`, and its last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return sorted(seconds)[len(seconds) // 2], result


@dataclass
class Peak:
    gib: float = 0.0


@contextmanager
def peak_memory(pid: int) -> Iterator[Peak]:
    """Sample the resident memory of a process and its children together, every 10 ms."""
    peak, done, process = Peak(), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        while not done.wait(0.01):
            try:
                family = [process, *process.children(recursive=True)]
                peak.gib = max(peak.gib, sum(p.memory_info().rss for p in family) / GIB)
            except psutil.NoSuchProcess:
                continue

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


def peer_python(peer: str) -> Path:
    """The interpreter of a peer's own environment, built from `peers/PEER.txt` when needed."""
    pins, folder = PEERS / f"{peer}.txt", ROOT / ".tools" / "peers" / peer
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        installed.write_text(pins.read_text())
    return python


def release_python() -> Path:
    """The interpreter of the first release, installed from this repository's history."""
    folder = ROOT / ".tools" / "peers" / f"evenhand-{RELEASE}"
    source, python = folder / "source", folder / "bin" / "python"
    if not (folder / "bin" / "evenhand").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        pins = source / "requirements" / "dev.txt"
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", pins, "-e", source], check=True)
    return python


def run_peer(peer: str, script: str, *arguments: object) -> Any:
    """Run `peers/SCRIPT` in a peer's environment, and return the JSON on its last line."""
    python = peer_python(peer)
    # Some peers start `python` themselves, so their environment comes first on the path.
    environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    command = [str(part) for part in (python, PEERS / script, *arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout
    return json.loads(output.splitlines()[-1])
