"""What a card holds. An undefined figure is None."""

from dataclasses import dataclass, field

from fairness.core.attribute_use import AttributeUse
from fairness.serving.results import Notice


@dataclass(frozen=True)
class Figures:
    accuracy: float | None
    precision: float | None
    recall: float | None
    selection_rate: float | None
    cvs: float | None
    nmi: float | None
    impact_ratio: float | None  # the lowest group's rate over the highest's
    opportunity_gap: float | None  # as `cvs`, of the true-positive rates
    rows: int
    # The rows behind accuracy, precision, recall and the opportunity gap.
    rows_with_outcome: int | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class HeldOutFigures(Figures):
    """Figures on rows not trained on. The interval is for the served rule's gap on new rows."""

    cvs_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Band:
    """The rows with a probability from `low` to `high`: its mean, and their favorable share."""

    low: float
    high: float
    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Ranking:
    """AUC and calibration, on the headline figures' rows that have an outcome."""

    rows: int
    auc: float | None
    observed: float | None
    predicted: float | None  # None if the scorer gives no probability
    bands: list[Band]


@dataclass(frozen=True)
class GroupCard:
    group: dict[str, str]
    rows: int
    bias: float
    threshold: float
    tie_share: float  # of the applicants tied just under the threshold, those who win the lottery
    label_rate: float | None
    selection_rate: float | None  # the served rule's, on the training rows
    true_positive_rate: float | None  # likewise
    held_out_rate: float | None
    baseline_rate: float | None  # on the same held-out rows
    cvs_interval: tuple[float, float] | None  # for the reference's rate less this group's
    score_quantiles: list[float]  # at 0%, 5%, ..., 100%; empty for a group with no rows
    ranking: Ranking | None = None  # None on a card from before it was measured


@dataclass(frozen=True)
class RowCounts:
    total: int
    used: int
    left_out: dict[str, int]  # ignored, missing_group, unknown_group, missing_score


@dataclass(frozen=True)
class Proxy:
    """A feature, and how well it alone tells the groups apart, from 0 to 1."""

    feature: str
    strength: float


@dataclass(frozen=True)
class Card:
    uses_sensitive_at_decision: bool
    attribute_use: AttributeUse
    reference: dict[str, str]
    rows: RowCounts
    groups: list[GroupCard]
    training: Figures
    held_out: HeldOutFigures | None  # None for an import, which has `measured`
    baseline: HeldOutFigures | None  # None after a recalibration, which fits no learner
    proxies: list[Proxy]
    warnings: list[Notice]
    previous: Figures | None = None  # after a recalibration, the old biases on the new rows
    # After a recalibration, its rows that trained the scorer. None if that could not be checked.
    trained_rows: int | None = None
    # An import's figures, on rows that may have trained it.
    measured: HeldOutFigures | None = None
    ranking: Ranking | None = None  # of everyone, by score plus bias
    # Each input's mean contribution in size, largest first. None without reasons, or on old cards.
    importance: dict[str, float] | None = None

    @property
    def figures(self) -> HeldOutFigures:
        """The headline figures, held out or not."""
        figures = self.held_out or self.measured
        assert figures is not None
        return figures
