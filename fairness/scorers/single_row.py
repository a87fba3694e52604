"""LightGBM's C call for one row. Its Python package sets up anew each time, which takes longer."""

import ctypes
import weakref
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lightgbm import Booster

_RAW_SCORE, _FLOAT64, _ALL_TREES = 1, 1, -1


@cache
def _library() -> ctypes.PyDLL:
    """The loaded library again, but keeping the GIL: giving it up costs more than these calls."""
    from lightgbm.libpath import _LIB

    return ctypes.PyDLL(_LIB._name)


def _release(prepared: ctypes.c_void_p, _: "Booster") -> None:
    """The booster is passed so that it outlives what was prepared from it."""
    _library().LGBM_FastConfigFree(prepared)


class SingleRowPredictor:
    def __init__(self, booster: "Booster") -> None:
        self._prepared, width = ctypes.c_void_p(), booster.num_feature()
        self._row = ctypes.c_double * width
        self._predict = _library().LGBM_BoosterPredictForMatSingleRowFast
        options = (_RAW_SCORE, 0, _ALL_TREES, _FLOAT64, width, b"num_threads=1")
        prepare = _library().LGBM_BoosterPredictForMatSingleRowFastInit
        if prepare(booster._handle, *options, ctypes.byref(self._prepared)):
            raise RuntimeError("LightGBM could not prepare to predict.")
        weakref.finalize(self, _release, self._prepared, booster).atexit = False

    def raw_score(self, row: bytes) -> float:
        """`row` is packed doubles, one for each of the booster's features."""
        count, score = ctypes.c_int64(), ctypes.c_double()
        cells = self._row.from_buffer_copy(row)  # refuses a row that is too short
        if self._predict(self._prepared, cells, ctypes.byref(count), ctypes.byref(score)):
            raise RuntimeError("LightGBM could not predict.")
        return score.value
