"""Each decision's reasons, in the user's columns."""

from dataclasses import dataclass

import numpy as np

from fairness.core.arrays import Bools, Floats, Ints
from fairness.data.encoding import Matrix
from fairness.model import Model


@dataclass(frozen=True)
class Explanation:
    """A row's listed contributions and its base value add up to its score."""

    names: tuple[str, ...]  # the features, and last the sensitive columns as one
    base_values: Floats  # (n,)
    order: Ints  # (n, names): positions in `names`, worst first
    contributions: Floats  # (n, names), in that order
    listed: Bools  # (n, names), in that order


def explain(
    model: Model, matrix: Matrix, groups: Ints, scores: Floats, biases: Floats
) -> Explanation:
    """List every feature, and the group too wherever it turned the decision.

    A group's intercept and its bias can stand in for each other, so its contribution is what the
    two together add, against the average applicant's.
    """
    bases, contributions = model.scorer.explain(matrix, groups)
    margins = scores + biases
    group_effects = bases + biases - model.average_margin
    turned = (margins - group_effects >= 0) != (margins >= 0)
    if model.terms.learned:
        natural = model.scorer.natural_biases(len(model.rule.cuts.biases))[groups]
        turned |= (scores + natural >= 0) != (margins >= 0)
    turned &= model.rule.reads_group

    contributions = np.column_stack([contributions, group_effects])
    order = np.argsort(contributions, axis=1, kind="stable")
    return Explanation(
        names=(*model.inputs, ", ".join(model.sensitive)),
        base_values=np.where(turned, bases - group_effects, bases),
        order=order,
        contributions=np.take_along_axis(contributions, order, axis=1),
        listed=(order < len(matrix.features)) | turned[:, None],
    )
