"""Names for the kinds of array that the model side passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Arrays of this many rows fit in the processor's cache.
BLOCK_ROWS = 8192

# Builtins and NumPy arrays only, so that any later release can read it back.
Plain = dict[str, Any]


def split_by(codes: Ints, count: int) -> list[Ints]:
    """The positions that hold each code from 0 to `count` - 1, in their original order."""
    # NumPy sorts 16-bit integers by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
    return list(np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1]))
