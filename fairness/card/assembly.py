"""Puts a card together from a served rule and its trials."""

import numpy as np

from fairness.card.evidence import Evidence
from fairness.card.ranking import EVERYONE
from fairness.card.results import Card, GroupCard, Proxy, RowCounts
from fairness.card.tally import share
from fairness.core.arrays import Floats
from fairness.serving.results import Notice

QUANTILES = np.linspace(0, 1, 21)
IMPORTANCE_ROWS = 200


def assemble(
    evidence: Evidence, *, left_out: dict[str, int], proxies: list[Proxy], warnings: list[Notice]
) -> Card:
    sample, baseline = evidence.sample, evidence.baseline
    return Card(
        uses_sensitive_at_decision=evidence.rule.reads_group,
        attribute_use=evidence.options.method.attribute_use,
        reference=evidence.groups.named(sample.reference),
        rows=RowCounts(len(sample) + sum(left_out.values()), len(sample), left_out),
        groups=_group_cards(evidence),
        training=evidence.training.figures(sample.reference),
        held_out=evidence.trial.figures(evidence.forecast),
        baseline=baseline.figures(baseline.forecast(sample)) if baseline else None,
        proxies=proxies,
        warnings=warnings,
        ranking=evidence.trial.sums.ranking(EVERYONE),
        importance=_importance(evidence),
    )


def _importance(evidence: Evidence) -> dict[str, float] | None:
    rule, sample = evidence.rule, evidence.sample
    if rule.scorer.no_reasons:
        return None
    # Evenly along the scores, which stand for all rows better than a random few would.
    count = min(IMPORTANCE_ROWS, len(sample))
    places = ((np.arange(count) + 0.5) * len(sample) / count).astype(int)
    rows = np.argsort(evidence.scores, kind="stable")[places]
    _, parts = rule.scorer.explain(sample.matrix.take(rows), rule.visible(sample.groups[rows]))
    sizes = np.abs(parts).mean(axis=0)
    return {
        sample.matrix.features[i].name: sizes.item(i) for i in np.argsort(-sizes, kind="stable")
    }


def _group_cards(evidence: Evidence) -> list[GroupCard]:
    cuts, training = evidence.rule.cuts, evidence.training
    held_out, baseline = (
        evidence.trial.tally,
        evidence.baseline.tally if evidence.baseline else None,
    )
    intervals = evidence.forecast.group_intervals()
    cut_of = evidence.rule.visible(np.arange(len(evidence.groups)))
    return [
        GroupCard(
            group=evidence.groups.named(g),
            rows=len(rows),
            bias=float(cuts.biases[cut_of[g]]),
            threshold=0.0 - float(cuts.biases[cut_of[g]]),
            tie_share=float(cuts.tie_shares[cut_of[g]]),
            label_rate=share(training.favorable[g], training.labelled[g]),
            selection_rate=share(training.approved[g], training.rows[g]),
            true_positive_rate=share(training.hits[g], training.deserving[g]),
            held_out_rate=share(held_out.approved[g], held_out.rows[g]),
            baseline_rate=share(baseline.approved[g], baseline.rows[g]) if baseline else None,
            cvs_interval=intervals[g] if held_out.rows.any() else None,
            score_quantiles=_quantiles(evidence.scores[rows]),
            ranking=evidence.trial.sums.ranking(g),
        )
        for g, rows in enumerate(evidence.sample.group_rows)
    ]


def _quantiles(scores: Floats) -> list[float]:
    return list(np.quantile(scores, QUANTILES).tolist()) if len(scores) else []
