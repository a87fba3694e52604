"""A model that was trained elsewhere, scored by its own library on the values that it expects."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import logit

from fairness.core.arrays import Floats, Ints, Plain
from fairness.core.errors import InputError
from fairness.data.encoding import LARGEST_NUMBER, Feature, Matrix
from fairness.scorers.base import Scorer
from fairness.scorers.imported.engine import Engine
from fairness.scorers.imported.lightgbm import LightGBM
from fairness.scorers.imported.onnx import Onnx
from fairness.scorers.imported.scorecard import Scorecard
from fairness.scorers.imported.xgboost import XGBoost

ENGINES: dict[str, type[Engine]] = {e.format: e for e in (XGBoost, LightGBM, Onnx, Scorecard)}
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Imported(Scorer):
    """The score is the model's margin, negated if its lower outputs are the favorable ones."""

    kind: ClassVar[str] = "imported"
    engine: Engine
    sign: float
    lookups: list[list[float] | None]  # per category, what the engine reads for each code
    centers: Floats | float = 0.0  # a scorecard's mean points; trees measure from their own mean
    base: float = 0.0

    @property
    def is_partial(self) -> bool:
        return self.engine.partial

    @property
    def no_reasons(self) -> str | None:
        return self.engine.no_reasons

    def centered(self, matrix: Matrix, scores: Floats) -> Self:
        """With the base of its reasons, given the rows that it is measured on and their scores."""
        if isinstance(self.engine, Scorecard):
            centers = self.engine.contributions(self._table(matrix)).mean(axis=0)
            return replace(self, centers=centers, base=float(scores.mean()))
        if self.no_reasons:
            return replace(self, base=float(scores.mean()))
        return replace(self, base=self.explain(matrix.take(slice(1)), np.zeros(1, int))[0].item())

    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        starts = range(0, len(matrix), _ROWS_AT_ONCE)
        tables = (self._table(matrix.take(slice(at, at + _ROWS_AT_ONCE))) for at in starts)
        return self.sign * np.concatenate([np.empty(0), *map(self.engine.margins, tables)]) + 0.0

    def score_rows(
        self, features: tuple[Feature, ...], rows: list[list[float]], groups: list[int]
    ) -> list[float]:
        margins = self.engine.margins(np.array([self._row(row) for row in rows], dtype=float))
        return [self.sign * margin + 0.0 for margin in margins.tolist()]

    def outputs(self, scores: Sequence[float] | Floats) -> Floats:
        return self.engine.outputs(self.sign * np.asarray(scores) + 0.0)

    def log_odds(self, matrix: Matrix, groups: Ints, scores: Floats) -> Floats | None:
        return self._log_odds(scores)

    def log_odds_of_rows(
        self,
        features: tuple[Feature, ...],
        rows: list[list[float]],
        groups: list[int],
        scores: list[float],
    ) -> Floats | None:
        return self._log_odds(np.array(scores))

    def _log_odds(self, scores: Floats) -> Floats | None:
        if self.engine.link == "probability":
            return np.asarray(self.sign * logit(self.outputs(scores).clip(0, 1)))
        return scores if self.engine.link == "logistic" else None

    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        self.check_explains()
        if not len(matrix):
            return np.empty(0), np.empty((0, len(matrix.features)))
        parts = self.sign * (self.engine.contributions(self._table(matrix)) - self.centers) + 0.0
        # The base takes up the library's rounding, so that the reasons add up exactly.
        return self.scores(matrix, groups) - parts.sum(axis=1), parts

    def average_base(self, group_shares: Floats) -> float:
        return self.base

    def refusal(self, features: tuple[Feature, ...], row: Sequence[float]) -> InputError:
        return InputError("cannot_score", self.engine.fault(features, np.array(self._row(row))))

    def threshold(self, cutoff: float) -> float:
        """The lowest score whose output is at `cutoff` or on its favorable side."""
        if self.engine.single:
            with np.errstate(over="ignore"):
                cutoff = float(np.float32(cutoff))
        if self.engine.link in ("identity", "probability"):
            return float(np.clip(self.sign * cutoff, -LARGEST_NUMBER, LARGEST_NUMBER))
        # Many scores round to one output, so the inverse of the link would miss some of them.
        low, high = -1e3, 1e3
        while low < (middle := (low + high) / 2) < high:
            if self.sign * self.outputs([middle]).item() >= self.sign * cutoff:
                high = middle
            else:
                low = middle
        return high

    def _table(self, matrix: Matrix) -> Floats:
        pairs = zip(self.lookups, matrix.columns, strict=True)
        return np.column_stack([x if own is None else np.take(own, x) for own, x in pairs])

    def _row(self, row: Sequence[float]) -> list[float]:
        return [x if own is None else own[int(x)] for own, x in zip(self.lookups, row, strict=True)]

    def to_plain(self) -> Plain:
        engine = {each.name: getattr(self.engine, each.name) for each in fields(self.engine)}
        own = {name: getattr(self, name) for name in ("sign", "lookups", "centers", "base")}
        return own | {"engine": (self.engine.format, engine)}

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        name, stored = plain["engine"]
        ENGINES[name].require_packages()
        given: Plain = plain | {"engine": ENGINES[name](**stored)}
        return cls(**given)
