"""Fitted scorers: the plain data that serves decisions. Stored models name them by `kind`."""

from fairness.core.arrays import Plain
from fairness.scorers.additive import Additive
from fairness.scorers.base import Scorer
from fairness.scorers.blend import Blend
from fairness.scorers.imported import Imported
from fairness.scorers.trees import Trees

SCORERS: dict[str, type[Scorer]] = {
    Additive.kind: Additive,
    Trees.kind: Trees,
    Blend.kind: Blend,
    Imported.kind: Imported,
}


def to_plain(scorer: Scorer) -> tuple[str, Plain]:
    return scorer.kind, scorer.to_plain()


def from_plain(stored: tuple[str, Plain]) -> Scorer:
    kind, plain = stored
    return SCORERS[kind].from_plain(plain)
