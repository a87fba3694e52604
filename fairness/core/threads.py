"""NumPy and SciPy each bring a pool of BLAS threads, and on small arrays the two only collide."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _pools() -> ThreadpoolController:
    """Finding the pools takes longer than a small fit does."""
    import scipy.linalg  # noqa: F401  (a limit reaches only the libraries that are loaded)

    return ThreadpoolController()
