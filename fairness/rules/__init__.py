"""The search for each group's bias."""

from fairness.rules.goal import Costs, Goal
from fairness.rules.search import choose_cuts

__all__ = ["Costs", "Goal", "choose_cuts"]
