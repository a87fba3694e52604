"""Plain words for the API's names."""

from typing import NamedTuple

from fairness.core.attribute_use import MEANINGS

ATTRIBUTE_USES = MEANINGS


class Choice(NamedTuple):
    value: str
    label: str
    note: str = ""


def _choices(*choices: tuple[str, str] | tuple[str, str, str]) -> dict[str, Choice]:
    return {choice[0]: Choice(*choice) for choice in choices}


LABELS = {
    "applicant_id": "Applicant id",
    "bins": "Bands",
    "calibration": "Rows that set the cuts",
    "categorical": "Read as categories",
    "confidence": "Confidence level",
    "constraint": "What to equalize",
    "count": "Column of row counts",
    "cutoff": "Cutoff",
    "cvs_interval": "Gap, 95% interval",
    "date_order": "Order of dates",
    "decimal": "Decimal mark",
    "decision": "Decision column",
    "decision_id": "Decision id",
    "delimiter": "Delimiter",
    "directions": "Directions",
    "encoding": "Encoding",
    "eta": "Weight of the penalty (eta)",
    "exclude": "Leave out",
    "false_approval_cost": "Cost of a wrong approval",
    "false_denial_cost": "Cost of a wrong denial",
    "favorable": "Favorable",
    "features": "Columns to learn from",
    "group_probabilities": "Columns of estimated membership",
    "header_row": "Header row",
    "higher_is_favorable": "Favorable side",
    "id_column": "Applicant id column",
    "ignore": "Left out",
    "independence": "Independence of",
    "key": "Key",
    "l2": "Regularization (L2)",
    "learner": "Learner",
    "learner_options": "Learner settings",
    "learning_rate": "Learning rate",
    "leaves": "Leaves per tree",
    "method": "Method",
    "methods": "Methods",
    "min_impact_ratio": "Lowest impact ratio allowed",
    "min_leaf_rows": "Fewest rows in a leaf",
    "min_share": "Smallest share to compare",
    "model": "Model",
    "monotone": "Direction",
    "name": "Model name",
    "objective": "Aim",
    "per": "Column of programmes",
    "period": "Trend by",
    "reference": "Reference group",
    "replace": "Replace logged groups",
    "scope": "What to erase",
    "score": "Score column",
    "score_column": "Column of existing scores",
    "seats": "Seats",
    "seed": "Random seed",
    "selection_rate": "Share to approve",
    "sensitive": "Sensitive columns",
    "sheet": "Sheet",
    "since": "First day",
    "source": "Made by",
    "strata": "Compare like with like, within",
    "target": "Outcome column",
    "tau": "Probability threshold (tau)",
    "ties": "Tied scores",
    "time": "Date column",
    "tolerance": "Gap allowed",
    "tolerances": "Gaps allowed",
    "trees": "Trees",
    "truth": "True outcome column",
    "unfavorable": "Unfavorable",
    "unknown": "Values that mean not stated",
    "until": "Last day",
    "version": "Version",
    "window": "Window",
}

# Where the API has a default for an option, it comes first.
OPTIONS = {
    "method": _choices(
        ("thresholds", "A cut for each group", "The closest parity for the least accuracy."),
        ("group_blind", "One rule for everyone", "Groups are used in training only."),
        ("baseline", "No constraint", "An ordinary model, for comparison. It evens out nothing."),
        ("prejudice_remover", "Prejudice remover", "Logistic regression with a penalty on gaps."),
        ("two_naive_bayes", "Two naive Bayes", "Calders and Verwer's method, for two groups."),
        ("reject_option", "Reject option", "Turns the close calls, for two groups."),
    ),
    "learner": _choices(
        ("logistic", "Logistic regression"),
        ("boosting", "Boosted trees", "often the most accurate"),
        ("naive_bayes", "Naive Bayes"),
        ("svm", "Support vector machine"),
        ("score", "An existing score", "your own model's output"),
    ),
    "constraint": _choices(
        ("demographic_parity", "Favorable rates of all applicants"),
        ("equal_opportunity", "Favorable rates of those with a good outcome"),
    ),
    "objective": _choices(
        ("accuracy", "Accuracy"),
        ("balanced_accuracy", "Balanced accuracy"),
        ("likelihood", "Likelihood"),
        ("costs", "Lowest cost of errors"),
    ),
    "calibration": _choices(
        ("cross_fitted", "Rows held out in turn"), ("training", "The training rows")
    ),
    "independence": _choices(
        ("actual", "Actual decisions"), ("model_based", "The model's probabilities")
    ),
    "ties": _choices(("together", "Are decided together"), ("lottery", "Go to a lottery")),
    "period": _choices(
        ("month", "Month"), ("day", "Day"), ("week", "Week"), ("quarter", "Quarter")
    ),
    "window": _choices(("day", "Day"), ("hour", "Hour"), ("week", "Week")),
    "source": _choices(("predict", "API call"), ("batch", "Batch"), ("selection", "Seats")),
}

TERMS = {
    "CVS": "The gap in favorable rates: the reference group's less another's. "
    "0.050 is five percentage points.",
    "NMI": "How much a decision reveals about the group, from 0 (nothing) to 1.",
    "Impact ratio": "One group's favorable rate over another's. Under 0.80 is the usual flag.",
    "Accuracy": "The share of decisions that match the recorded outcome.",
    "Points lost": "Percentage points of accuracy, against the same learner with no constraint.",
    "Favorable rate": "The share of all applicants who are decided favorably.",
    "Precision": "Of the favorable decisions, the share with a good outcome.",
    "Recall": "Of those with a good outcome, the share decided favorably.",
    "Opportunity gap": "As CVS, but among applicants with a good outcome.",
    "Score drift": "How far scores have moved from those in training, from 0 (not at all) to 1.",
}

# What a page says on arrival after a change. The address holds only the key.
DONE = {
    "promoted": "That version is now live.",
    "deleted": "It has been deleted.",
    "too_late": "The job had already ended, so it was not cancelled.",
    "file_gone": "The earlier file has been deleted. Choose another; the settings are kept.",
    "too_many_choices": "The earlier choices were too many to bring along. Make them again.",
}
