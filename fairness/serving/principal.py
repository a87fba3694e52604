"""The principal reasons for an unfavorable decision, as its notice gives them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairness.core.arrays import Floats
from fairness.core.values import identity
from fairness.data.encoding import Matrix
from fairness.model import Model
from fairness.serving.results import Applicant, Decision

MOST_REASONS = 4
# A value that equals the baseline's can count against an applicant by a rounding error.
_ROUNDING = 1e-9

Words = tuple[str, str]  # a code and its text


@dataclass(frozen=True)
class PrincipalReason:
    code: str
    text: str
    features: list[str]


# For a decline that no one input explains.
BELOW_CUT = PrincipalReason("below_cut", "The score as a whole is below the one required", [])
NO_SEAT = PrincipalReason("no_seat", "Other applicants ranked higher for the seats on offer", [])


class Reasoner:
    def __init__(self, model: Model, wording: Mapping[str, Words]) -> None:
        model.scorer.check_explains()
        self._model = model
        given = {identity(name): words for name, words in wording.items()}
        self._names = [*model.inputs, *model.sensitive]
        self._words = [given.get(identity(name), (name, name)) for name in self._names]

    def of_decisions(
        self, applicants: Sequence[Applicant], decisions: Sequence[Decision]
    ) -> list[list[PrincipalReason]]:
        """Against applicants just above the cut. A favorable decision has none."""
        found: list[list[PrincipalReason]] = [[] for _ in decisions]
        rows = [row for row, each in enumerate(decisions) if not each.favorable]
        bases, contributions = self._explain([applicants[row] for row in rows])
        for row, base, own in zip(rows, bases.tolist(), contributions, strict=True):
            decision, model = decisions[row], self._model
            # As in the full reasons, the group is one wherever it turned the decision.
            effect = base + decision.bias - model.average_margin
            turned = model.rule.reads_group and decision.score + decision.bias - effect >= 0
            gaps = own - model.baseline(self._cut(applicants[row]))
            found[row] = self._ranked(gaps, effect if turned else 0) or [BELOW_CUT]
        return found

    def of_seat(
        self, applicant: Applicant, last_offered: Sequence[Applicant]
    ) -> list[PrincipalReason]:
        """A selection has a cut of its own, so its last offers are the baseline."""
        if not last_offered:
            return [NO_SEAT]
        contributions = self._explain([applicant, *last_offered])[1]
        return self._ranked(contributions[0] - contributions[1:].mean(axis=0), 0) or [NO_SEAT]

    def _cut(self, applicant: Applicant) -> int:
        return (applicant.group or 0) if self._model.rule.reads_group else 0

    def _explain(self, applicants: Sequence[Applicant]) -> tuple[Floats, Floats]:
        if not applicants:
            return np.empty(0), np.empty(0)
        matrix = Matrix.from_rows(self._model.features, [each.encoded for each in applicants])
        cuts = np.array([self._cut(each) for each in applicants], dtype=np.int32)
        return self._model.scorer.explain(matrix, cuts)

    def _ranked(self, gaps: Floats, group_effect: float) -> list[PrincipalReason]:
        """Features that share a code count as one, so a code that helped in all is not named."""
        columns = len(self._model.sensitive)
        amounts = [*gaps.tolist(), *[group_effect / columns] * columns]
        totals: defaultdict[Words, float] = defaultdict(float)
        against: defaultdict[Words, list[str]] = defaultdict(list)
        for amount, name, words in sorted(zip(amounts, self._names, self._words, strict=True)):
            totals[words] += amount
            if amount < -_ROUNDING and name not in against[words]:
                against[words].append(name)
        worst = sorted((total, words) for words, total in totals.items() if total < -_ROUNDING)
        named = (PrincipalReason(*words, against[words]) for _, words in worst if against[words])
        return [*named][:MOST_REASONS]
