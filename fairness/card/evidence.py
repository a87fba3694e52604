"""What is known of a served rule: from its own rows, and from its trials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairness.card.held_out import Trial
from fairness.card.intervals import Forecast
from fairness.card.tally import Tally
from fairness.core.arrays import Floats, Ints
from fairness.data.groups import Groups
from fairness.data.sample import Sample
from fairness.learners.training import MIN_TIED_ROWS
from fairness.methods.options import Options
from fairness.rules.rule import Rule

LARGE_BLOCK_SHARE = 0.01


@dataclass(frozen=True)
class Calibration:
    """A served rule, and the rows that its cuts were chosen on."""

    options: Options
    groups: Groups
    sample: Sample
    rule: Rule
    scores: Floats  # the served score of each row

    @property
    def counted_rows(self) -> Ints:
        """The rows of each group whose approval rate must equal the others'."""
        return self.sample.count(self.options.goal.counted(self.sample.labels))

    @property
    def calibration_scores(self) -> Floats:
        """The scores that the cuts were chosen on."""
        own = self.rule.calibration_scores
        return self.scores if own is None else own

    @cached_property
    def chances(self) -> Floats:
        """Each row's chance of approval, by the scores that the cuts were chosen on."""
        groups = self.rule.visible(self.sample.groups)
        return self.rule.cuts.chances(self.calibration_scores, groups)

    @cached_property
    def tied(self) -> bool:
        """Whether most rows lie in large blocks of equal scores that no cut may split."""
        if self.options.goal.ties == "lottery":
            return False
        _, sizes = np.unique(self.calibration_scores, return_counts=True)
        large = sizes >= max(MIN_TIED_ROWS, LARGE_BLOCK_SHARE * len(self.sample))
        return bool(2 * sizes[large].sum() > len(self.sample))


@dataclass(frozen=True)
class Evidence(Calibration):
    """All that was measured about a served rule."""

    trial: Trial
    baseline: Trial | None  # None after a recalibration

    @property
    def recalibrated(self) -> bool:
        return self.baseline is None

    @cached_property
    def training(self) -> Tally:
        approved = self.rule.favorable(self.scores, self.sample.groups, self.sample.draws)
        return Tally.of(self.sample, approved)

    @cached_property
    def forecast(self) -> Forecast:
        return self.trial.forecast(self.sample, self.rule, tied=self.tied)
