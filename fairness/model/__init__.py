"""A fitted model: all that is needed to decide, and nothing about any one applicant."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fairness import scorers
from fairness.core import bins
from fairness.core.arrays import Floats, Ints, Plain, split_by
from fairness.core.values import Value
from fairness.data.encoding import Column, Feature, Matrix
from fairness.data.groups import Groups
from fairness.data.outcomes import Labels
from fairness.data.sample import Sample
from fairness.methods.options import Options
from fairness.model import near_cut
from fairness.model.task import Prepared, Task
from fairness.model.terms import Terms
from fairness.rules.rule import Cuts, Rule
from fairness.rules.search import MIN_CUT_ROWS
from fairness.scorers.base import Scorer

PROBE_ROWS = 16
# At most 1% of any column lies this many standard deviations from its mean.
_FAR_DEVIATIONS = 10


@dataclass(frozen=True)
class Model:
    """Arrays "per cut" have a row for each group, or one row if the rule does not read it."""

    spec: Plain  # the request that made it: provenance, which is never checked again
    terms: Terms
    target: str
    labels: Labels
    decisions: tuple[Value, Value]  # how to write an unfavorable and a favorable decision
    features: tuple[Feature, ...]
    groups: Groups
    reference: int
    rule: Rule
    selection_rate: float  # the share of the calibration rows that the cuts approve
    average_margin: float  # base value plus bias, averaged over those rows
    bin_edges: Floats  # per cut, the edges of the scores' bins
    bin_shares: Floats  # per cut, the share of the scores in each bin
    probes: Matrix  # made-up rows, to check a stored scorer with
    empty_shares: Floats | None = None  # per feature; the first release did not keep them
    baselines: Floats | None = None  # per cut, the mean contributions just above it; likewise
    cut_distances: Floats | None = None  # quantiles of the distance from the cut; likewise

    @classmethod
    def of(
        cls,
        rule: Rule,
        sample: Sample,
        scores: Floats,
        *,
        prepared: Prepared,
        task: Task,
        options: Options,
    ) -> Self:
        """The model of a `rule` fitted to `sample`, whose rows it gives `scores`."""
        cuts = len(rule.cuts.biases)
        model = cls(
            options.as_spec(),
            Terms.of(options),
            task.target,
            task.labels,
            prepared.decisions,
            sample.matrix.features,
            prepared.groups,
            sample.reference,
            rule,
            selection_rate=0.0,
            average_margin=0.0,
            bin_edges=np.zeros((cuts, bins.EDGES)),
            bin_shares=np.zeros((cuts, bins.EDGES + 1)),
            probes=_probes(sample.matrix),
        )
        return model.with_rule(rule, sample, scores)

    def with_rule(self, rule: Rule, sample: Sample, scores: Floats) -> Self:
        """This model with another rule, and the summaries of that rule on `sample`."""
        groups = rule.visible(sample.groups)
        # New applicants' scores resemble these more than the served scores of training rows.
        expected = scores if rule.calibration_scores is None else rule.calibration_scores
        edges, shares = bins.widened(self.bin_edges, self.bin_shares)
        per_cut = split_by(groups, len(edges))
        baselines = np.array([self.baseline(cut) for cut in range(len(edges))])
        biases = rule.cuts.biases[groups]
        margins = scores + biases
        for cut, rows in enumerate(per_cut):
            # In a recalibration, a group with few new rows keeps its bins along with its cut.
            if len(rows) >= MIN_CUT_ROWS or not shares[cut].any():
                edges[cut], shares[cut] = bins.score_bins(expected[rows])
                found = near_cut.baseline(rule.scorer, sample.matrix, rows, margins, cut)
                baselines[cut] = 0 if found is None else found
        weights = np.array([len(rows) for rows in per_cut]) / len(sample)
        return replace(
            self,
            rule=Rule(rule.scorer, rule.cuts),
            selection_rate=float(rule.cuts.chances(expected, groups).mean()),
            average_margin=rule.scorer.average_base(weights) + float(rule.cuts.biases @ weights),
            bin_edges=edges,
            bin_shares=shares,
            empty_shares=sample.matrix.empty_shares(),
            baselines=baselines,
            cut_distances=near_cut.distances(expected + biases),
        )

    def baseline(self, cut: int) -> Floats:
        """What a notice measures contributions against. Zeros stand for the average applicant."""
        return np.zeros(len(self.features)) if self.baselines is None else self.baselines[cut]

    def band(self, share: float) -> tuple[float, float]:
        """How far from the cut the nearest `share` of applicants lie, and the share, with ties."""
        if not share:
            return -1.0, 0.0
        distances = self.cut_distances
        if distances is None:
            distances = near_cut.rough_distances(self.bin_edges, self.rule.cuts.biases)
        reach = np.inf if share == 1 else distances[round(share * (len(distances) - 1))]
        return float(reach), float(near_cut.LEVELS[distances <= reach][-1])

    @cached_property
    def inputs(self) -> dict[str, Literal["number", "category"]]:
        return {each.name: "number" if each.is_number else "category" for each in self.features}

    @property
    def missing(self) -> dict[str, tuple[str, ...]]:
        return {each.name: each.missing for each in self.features if each.missing}

    @property
    def sensitive(self) -> tuple[str, ...]:
        return self.groups.columns

    @property
    def uses_sensitive_at_decision(self) -> bool:
        return self.rule.reads_group or bool(self.sensitive_inputs)

    @cached_property
    def sensitive_inputs(self) -> list[str]:
        """Only an imported model can have any."""
        return [name for name in self.sensitive if name in self.inputs]

    @property
    def id_column(self) -> str | None:
        """The column that a lottery is drawn from, if there is one."""
        return self.terms.lottery_column

    @cached_property
    def scorer(self) -> Scorer:
        return self.rule.scorer

    def categories(self, column: str) -> tuple[str, ...]:
        """The known values of a feature or a sensitive column. A number has none."""
        if column in self.sensitive:
            position = self.sensitive.index(column)
            return tuple(dict.fromkeys(labels[position] for labels in self.groups.labels))
        return {feature.name: feature.labels for feature in self.features}[column]

    def score_bins(self, scores: Floats, groups: Ints) -> Ints:
        return np.asarray(sum(scores > edges[groups] for edges in self.bin_edges.T))

    def to_plain(self) -> Plain:
        return {
            "options": self.spec,
            "terms": asdict(self.terms),
            "target": self.target,
            "labels": {name: list(values) for name, values in vars(self.labels).items()},
            "decisions": self.decisions,
            "features": [asdict(feature) for feature in self.features],
            "groups": asdict(self.groups),
            "reference": self.reference,
            "scorer": scorers.to_plain(self.scorer),
            "cuts": asdict(self.rule.cuts),
            "selection_rate": self.selection_rate,
            "average_margin": self.average_margin,
            "bin_edges": self.bin_edges,
            "bin_shares": self.bin_shares,
            "empty_shares": self.empty_shares,
            "baselines": self.baselines,
            "cut_distances": self.cut_distances,
            "probes": self.probes.columns,
            "probe_scores": self._probe_scores(),
        }

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        """Raises ValueError if `plain` is malformed, or no longer gives the scores that it did."""
        try:
            features = tuple(Feature(**feature) for feature in plain["features"])
            scorer = scorers.from_plain(plain["scorer"])
            if "spans" not in plain["features"][0]:
                features = scorer.recall(_with_rough_spans(Matrix(features, plain["probes"])))
            model = cls(
                spec=plain["options"],
                terms=Terms.from_plain(plain["terms"])
                if "terms" in plain
                else Terms.of_first_release(plain["options"]),
                target=plain["target"],
                labels=Labels(**{name: tuple(own) for name, own in plain["labels"].items()}),
                decisions=plain["decisions"],
                features=features,
                groups=Groups(**plain["groups"]),
                reference=plain["reference"],
                rule=Rule(scorer, Cuts(**plain["cuts"])),
                selection_rate=plain["selection_rate"],
                average_margin=plain["average_margin"],
                bin_edges=plain["bin_edges"],
                bin_shares=plain["bin_shares"],
                probes=Matrix(features, plain["probes"]),
                empty_shares=plain.get("empty_shares"),
                baselines=plain.get("baselines"),
                cut_distances=plain.get("cut_distances"),
            )
            same = np.allclose(
                model._probe_scores(), plain["probe_scores"], 1e-9, 1e-9, equal_nan=True
            )
        except (LookupError, TypeError) as error:
            raise ValueError(f"The model is malformed: {error!r}") from error
        if not same:
            raise ValueError("The model no longer gives its probe rows the scores that it did.")
        return model

    def _probe_scores(self) -> Floats:
        """Shape (cuts, probes)."""
        cuts = range(len(self.rule.cuts.biases))
        return np.array([self.scorer.scores(self.probes, np.full(PROBE_ROWS, g)) for g in cuts])


def _probes(matrix: Matrix) -> Matrix:
    """Random codes, and random numbers on each feature's scale. The first row is all empty."""
    random = np.random.default_rng(0)
    columns: list[Column] = []
    for feature, column in zip(matrix.features, matrix.columns, strict=True):
        if feature.is_number:
            present = column[~np.isnan(column)]
            center, spread = (present.mean(), present.std()) if len(present) else (0.0, 1.0)
            columns.append(np.append(np.nan, random.normal(center, spread, PROBE_ROWS - 1)))
        else:
            codes = random.integers(feature.levels, size=PROBE_ROWS - 1)
            columns.append(np.append(0, codes).astype(np.int32))
    return Matrix(matrix.features, tuple(columns))


def _with_rough_spans(probes: Matrix) -> tuple[Feature, ...]:
    """The first release kept no ranges, but its probes give away training's mean and spread."""
    features = list(probes.features)
    draws = _probes(Matrix(probes.features, (np.array([-1.0, 1.0]),) * len(features))).columns
    for i, feature in enumerate(features):
        if not feature.is_number:
            continue
        numbers = probes.columns[i][1:]
        spread, mean = np.polyfit(draws[i][1:], numbers, 1).tolist()
        if not np.allclose(mean + spread * draws[i][1:], numbers):
            continue  # this NumPy draws other numbers
        reach = _FAR_DEVIATIONS * abs(spread) + 1e-9 * abs(mean)
        # A column that lies well above 0 seldom passes it.
        least = min(0.0, mean - 3 * spread) if mean > 1.5 * spread else -np.inf
        span = (max(mean - reach, least), mean + reach)
        features[i] = replace(feature, size=abs(mean), spans=(span,))
    return tuple(features)
