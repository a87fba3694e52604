"""Decisions on applicants, however they were read. Every logged decision is made here."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from fairness.core.arrays import Floats
from fairness.data.encoding import Matrix
from fairness.model import Model
from fairness.rules.rule import lottery_draw
from fairness.serving import reasons
from fairness.serving.records import RecordReader
from fairness.serving.results import Applicant, Decision, Reason

# From this many applicants on, arrays score faster than plain Python does. The bits are the same.
_MIN_ROWS_FOR_ARRAYS = 64


class Decider:
    """A model, laid out so that one applicant need not pay for arrays."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.read = RecordReader(model).read
        cuts = model.rule.cuts
        self._cuts = np.column_stack([cuts.biases, cuts.tie_biases, cuts.tie_shares]).tolist()
        self._bin_edges = model.bin_edges.tolist()
        self._reads_group = model.rule.reads_group

    def decide(self, applicants: Sequence[Applicant], *, explain: bool) -> list[Decision]:
        if not applicants:
            return []
        model = self._model
        groups = [(each.group or 0) if self._reads_group else 0 for each in applicants]
        scores, log_odds = self._score([each.encoded for each in applicants], groups)
        biases = list(map(self._bias, applicants, groups, scores))
        probabilities = None if log_odds is None else expit(log_odds).tolist()
        outputs = model.scorer.outputs(scores)
        explained = self._explain(applicants, groups, scores, biases) if explain else None
        return [
            Decision(
                model.decisions[score + bias >= 0],
                score + bias >= 0,
                score,
                bias,
                probabilities[i] if probabilities else None,
                explained[i][0] if explained else None,
                explained[i][1] if explained else None,
                applicant.warnings,
                applicant.inputs,
                applicant.applicant_id,
                applicant.group,
                bisect_left(self._bin_edges[groups[i]], score),
                None if outputs is None else outputs.item(i),
            )
            for i, (applicant, score, bias) in enumerate(
                zip(applicants, scores, biases, strict=True)
            )
        ]

    def _score(
        self, rows: list[list[float]], groups: list[int]
    ) -> tuple[list[float], Sequence[float] | Floats | None]:
        """The scores, and the learner's own log-odds."""
        scorer, features = self._model.scorer, self._model.features
        if len(rows) < _MIN_ROWS_FOR_ARRAYS:
            scores = scorer.score_rows(features, rows, groups)
            return scores, scorer.log_odds_of_rows(features, rows, groups, scores)
        matrix, codes = Matrix.from_rows(features, rows), np.array(groups, dtype=np.int32)
        array = scorer.scores(matrix, codes)
        return array.tolist(), scorer.log_odds(matrix, codes, array)

    def _bias(self, applicant: Applicant, group: int, score: float) -> float:
        bias, tie_bias, share = self._cuts[group]
        tied = score + bias < 0 <= score + tie_bias
        if tied and lottery_draw(self._model.terms.seed, applicant.applicant_id or "") < share:
            return float(tie_bias)
        return float(bias)

    def _explain(
        self,
        applicants: Sequence[Applicant],
        groups: list[int],
        scores: list[float],
        biases: list[float],
    ) -> list[tuple[float, list[Reason]]]:
        model = self._model
        matrix = Matrix.from_rows(model.features, [each.encoded for each in applicants])
        found = reasons.explain(model, matrix, np.array(groups), np.array(scores), np.array(biases))
        explained = []
        for i, applicant in enumerate(applicants):
            values = [*applicant.inputs.values(), ", ".join(model.groups.labels[groups[i]])]
            listed = found.listed[i]
            pairs = zip(
                found.order[i, listed].tolist(),
                found.contributions[i, listed].tolist(),
                strict=True,
            )
            own = [Reason(found.names[k], values[k], contribution) for k, contribution in pairs]
            explained.append((found.base_values.item(i), own))
        return explained


def decide_records(
    model: Model,
    records: Sequence[Mapping[str, object]],
    *,
    explain: bool = False,
    id_column: str | None = None,
    strict: bool = False,
) -> list[Decision]:
    """For one call. Whoever decides often keeps a `Decider`."""
    decider = Decider(model)
    applicants = decider.read(records, id_column=id_column, strict=strict)
    return decider.decide(applicants, explain=explain)
