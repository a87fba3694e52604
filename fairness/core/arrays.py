"""Names for the kinds of array that the model side passes around."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Arrays of this many rows fit in the processor's cache.
BLOCK_ROWS = 8192

# Builtins and NumPy arrays only, so that any later release can read it back.
Plain = dict[str, Any]


def rising(values: NDArray[Any]) -> NDArray[Any]:
    """`np.sort`, to be read only. On some processors, Polars sorts many values thrice as fast."""
    return np.sort(values) if len(values) < 4 * BLOCK_ROWS else pl.Series(values).sort().to_numpy()


def split_by(codes: Ints, count: int) -> list[Ints]:
    """The positions that hold each code from 0 to `count` - 1, in their original order."""
    if count <= 8:
        return [np.flatnonzero(codes == code) for code in range(count)]
    # NumPy sorts 16-bit integers by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
    return list(np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1]))
