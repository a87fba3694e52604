"""A candidate as the three choices that make it, and its one fit."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from fairness.core.arrays import Floats
from fairness.data.encoding import Matrix
from fairness.data.sample import Sample
from fairness.learners import LEARNERS
from fairness.learners.gap_loss import GapLoss
from fairness.methods.gap_penalty import Penalized, blinded
from fairness.methods.options import Options, resolve_options
from fairness.scorers.base import Scorer
from fairness.workflows.search.results import Candidate
from fairness.workflows.search.settings import SearchSettings

CHECKED_ROWS = 200


@dataclass(frozen=True)
class Tuning:
    """A learner, and its settings that are not the defaults."""

    learner: str
    settings: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, learner: str, **settings: Any) -> Self:
        return cls(learner, tuple(settings.items()))

    def __str__(self) -> str:
        kind = LEARNERS[self.learner]
        told = (f"{str(kind.model_fields[n].title).lower()} {v:g}" for n, v in self.settings)
        return kind.label.lower() + (f" ({', '.join(told)})" if self.settings else "")


@dataclass(frozen=True)
class Recipe:
    tuning: Tuning
    dropped: frozenset[str] = field(default_factory=frozenset)
    penalty: float = 0.0

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        spec = candidate.spec
        tuning = Tuning.of(spec["learner"], **spec["learner_options"])
        return cls(tuning, frozenset(candidate.dropped), spec.get("penalty", 0.0))

    def __str__(self) -> str:
        features = f"without {', '.join(sorted(self.dropped))}" if self.dropped else "all features"
        penalty = f"; gap penalty {self.penalty:g}" if self.penalty else ""
        return f"{features}; {self.tuning}{penalty}"

    @property
    def attribute_use(self) -> Literal["selection", "training"]:
        return "training" if self.penalty else "selection"

    def options(self, settings: SearchSettings) -> Options:
        ways = {n: way for n, way in (settings.directions or {}).items() if n not in self.dropped}
        return resolve_options(
            {
                "method": "gap_penalty" if self.penalty else "baseline",
                "penalty": self.penalty or None,
                "learner": self.tuning.learner,
                "learner_options": dict(self.tuning.settings),
                "selection_rate": settings.selection_rate,
                "directions": ways or None,
                "seed": settings.seed,
            }
        )

    def narrow(self, sample: Sample) -> Sample:
        """The sample without the dropped features. No column is copied."""
        both = zip(sample.matrix.features, sample.matrix.columns, strict=True)
        kept = [(feature, column) for feature, column in both if feature.name not in self.dropped]
        return replace(sample, matrix=Matrix(*zip(*kept, strict=True)))

    def fit(self, train: Sample, settings: SearchSettings) -> Scorer:
        """One fit, where a method takes five: a search has other rows to set the cut on."""
        learner, own = self.options(settings).learner, self.narrow(train)
        if not self.penalty:
            return learner.fit(own.as_one_group().with_outcomes(), seed=settings.seed)
        assert settings.selection_rate is not None
        loss = GapLoss(self.penalty, settings.selection_rate)
        return Penalized(learner, loss).fit(blinded(own), seed=settings.seed)

    def scores(self, scorer: Scorer, sample: Sample) -> Floats:
        return scorer.scores(self.narrow(sample).matrix, np.zeros_like(sample.groups))

    def checksum(self, scorer: Scorer, train: Sample) -> float:
        """Moves with the scores, but not with a last bit that differs between processors."""
        scores = self.scores(scorer, train.take(slice(CHECKED_ROWS)))
        return float(np.cos(np.arange(len(scores))) @ scores)
