"""Limits on the threads of BLAS and OpenMP."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController, threadpool_limits


def one_core_each(fits: int) -> ThreadPoolExecutor:
    """OpenMP's limit is each thread's own. LightGBM's `num_threads` would be the process's."""
    return ThreadPoolExecutor(fits, initializer=threadpool_limits, initargs=(1, "openmp"))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy and SciPy each bring a pool, and on small arrays the two only collide."""
    with _pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _pools() -> ThreadpoolController:
    """Finding the pools takes longer than a small fit does."""
    import scipy.linalg  # noqa: F401  (a limit reaches only the libraries that are loaded)

    return ThreadpoolController()
