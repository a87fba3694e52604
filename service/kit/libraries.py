"""Causes that native libraries give only in words, or as if a disk had failed."""

import re

from service.kit.errors import UnavailableError

_OPENMP = re.compile(r"libg?omp[\w.]*: cannot open shared object|Library not loaded: \S*libomp")
_NO_MEMORY = re.compile(r"bad_alloc|allocate memory|failed to map segment|can't start new thread")


def missing_library(error: Exception) -> UnavailableError | None:
    if isinstance(error, OSError | ImportError) and _OPENMP.search(str(error)):
        return UnavailableError(
            "missing_library",
            "Boosting needs the system's OpenMP library, which is not installed. Install "
            "libgomp1, or Homebrew's libomp, wherever Evenhand runs.",
        )
    return None


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))
