"""Methods, by the name that a request gives them."""

from fairness.methods.base import Method
from fairness.methods.baseline import Baseline
from fairness.methods.gap_penalty import GapPenalty
from fairness.methods.group_blind import GroupBlind
from fairness.methods.prejudice_remover import PrejudiceRemover
from fairness.methods.reject_option import RejectOption
from fairness.methods.thresholds import Thresholds
from fairness.methods.two_naive_bayes import TwoNaiveBayes

METHODS: dict[str, type[Method]] = {
    Thresholds.name: Thresholds,
    GroupBlind.name: GroupBlind,
    GapPenalty.name: GapPenalty,
    Baseline.name: Baseline,
    PrejudiceRemover.name: PrejudiceRemover,
    TwoNaiveBayes.name: TwoNaiveBayes,
    RejectOption.name: RejectOption,
}
