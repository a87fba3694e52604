"""What deciding, filling seats and monitoring must know of how a model was made."""

from dataclasses import dataclass, fields
from typing import Self

from fairness.core.arrays import Plain
from fairness.core.attribute_use import AttributeUse, of_first_release
from fairness.methods.options import Options
from fairness.rules import Costs, Goal

# In the first release, a prejudice remover with a smaller eta asked for a trade.
_FIRST_PARITY_ETA = 10000.0


@dataclass(frozen=True)
class Terms:
    goal: Goal
    attribute_use: AttributeUse
    promises_parity: bool  # whether the actual decisions are meant to meet the goal
    learned: bool  # whether the scorer was fitted here, to the model's own training rows
    seed: int = 0
    lottery_column: str | None = None
    score_column: str | None = None  # the input that is itself the score, and so is never empty

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(
            options.goal,
            options.method.attribute_use,
            options.method.promises_parity,
            options.learner.learns,
            options.seed,
            options.lottery_column,
            options.score_column,
        )

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        goal = plain["goal"]
        costs = {"objective": Costs(**o)} if isinstance(o := goal.get("objective"), dict) else {}
        given: Plain = plain | {"goal": Goal(**goal | costs)}
        return cls(**given)

    @classmethod
    def of_first_release(cls, spec: Plain) -> Self:
        """Its files kept only the request."""
        given = {name: value for name, value in spec.items() if value is not None}
        plain = {
            "goal": {each.name: given[each.name] for each in fields(Goal) if each.name in given},
            "attribute_use": of_first_release(given["method"]),
            "promises_parity": given["method"] not in ("baseline", "reject_option")
            and given.get("independence", "actual") == "actual"
            and given.get("eta", _FIRST_PARITY_ETA) >= _FIRST_PARITY_ETA,
            "learned": "score_column" not in given,
            "seed": given["seed"],
            "lottery_column": given["id_column"] if given.get("ties") == "lottery" else None,
            "score_column": given.get("score_column"),
        }
        return cls.from_plain(plain)
