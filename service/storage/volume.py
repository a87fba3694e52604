"""Files in the data directory. A file appears whole or not at all, and never changes."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from service.kit.ids import new_id

FOLDERS = ("datasets", "models", "batches", "imports")


class Volume:
    """Records name their files relative to the root, so the directory can be moved."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.scratch = self.root / "scratch"
        self._locks = self.root / "locks"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.scratch, self._locks, *map(self.path, FOLDERS)):
            folder.mkdir(exist_ok=True)

    def path(self, file: str) -> Path:
        return self.root / file

    def lock(self, name: str) -> FileLock:
        """A lock among the processes that share the volume. It ends with its process."""
        return FileLock(self._locks / hashlib.sha256(name.encode()).hexdigest()[:16])

    @contextmanager
    def occupied(self, *, alone: bool = False) -> Iterator[None]:
        """Held by every server and worker. With `alone`, raise BlockingIOError if one runs."""
        with (self._locks / "running").open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            yield

    @contextmanager
    def workspace(self, prefix: str = "tmp") -> Iterator[Path]:
        """A folder for unfinished files, on the same file system as the finished ones."""
        with tempfile.TemporaryDirectory(prefix=prefix, dir=self.scratch) as folder:
            yield Path(folder)

    def keep(self, finished: Path, folder: str) -> str:
        """Move a finished file into place, durably, and return its name."""
        file = f"{folder}/{new_id()}{finished.suffix}"
        sync(finished)
        finished.rename(self.path(file))
        sync(self.path(folder))
        return file

    def remove(self, file: str) -> None:
        self.path(file).unlink(missing_ok=True)

    def check_writable(self) -> None:
        """Raise OSError unless a block can be written and synced."""
        with tempfile.TemporaryFile(dir=self.scratch, buffering=0) as probe:
            probe.write(bytes(4096))
            os.fsync(probe.fileno())


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
