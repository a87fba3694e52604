"""Gradient-boosted trees. One model serves all groups, so small ones borrow from large ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from fairness.core.arrays import Floats
from fairness.core.checks import Check, invalid, number_in, whole_number_in
from fairness.core.errors import InputError, listing, quote
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.scorers.trees import Trees, as_table

if TYPE_CHECKING:
    from lightgbm import Booster


def _signs(name: str, value: object) -> dict[str, int]:
    if not isinstance(value, Mapping) or any(
        not isinstance(column, str) or isinstance(sign, bool) or sign not in (1, -1)
        for column, sign in value.items()
    ):
        raise invalid(name, value, "an object that gives columns 1 (rising) or -1 (falling)")
    return {column: int(sign) for column, sign in value.items()}


@dataclass(frozen=True)
class Boosting(Learner):
    name: ClassVar[str] = "boosting"
    checks: ClassVar[Mapping[str, Check]] = {
        "trees": whole_number_in(1, 10_000),
        "leaves": whole_number_in(2, 4096),
        "learning_rate": number_in(0, 1, above=True),
        "min_leaf_rows": whole_number_in(1, 10**9),
        "l2": number_in(0, 1e12),
        "monotone": _signs,
    }
    takes_directions = True

    trees: int = 150
    leaves: int = 24
    learning_rate: float = 0.08
    min_leaf_rows: int = 20
    l2: float = 1.0
    monotone: dict[str, int] = field(default_factory=dict)

    @property
    def monotone_signs(self) -> Mapping[str, int]:
        return self.monotone

    def parameters(self, seed: int) -> dict[str, Any]:
        """LightGBM's parameters, but for the monotone constraints."""
        return {
            "objective": "binary",
            "num_iterations": self.trees,
            "num_leaves": self.leaves,
            "learning_rate": self.learning_rate,
            "min_data_in_leaf": self.min_leaf_rows,
            "lambda_l2": self.l2,
            "seed": seed,
            "deterministic": True,
            "force_row_wise": True,
            "verbosity": -1,
        }

    def fit(self, sample: Sample, *, seed: int) -> Trees:
        import lightgbm

        features = sample.matrix.features
        parameters = self.parameters(seed)
        signs = [self.monotone.get(feature.name, feature.direction) for feature in features]
        if any(signs):
            parameters["monotone_constraints"] = [*signs, 0]
        categories = [i for i, f in enumerate(features) if not (f.is_number or f.is_ordered)]
        rows = lightgbm.Dataset(
            as_table(sample.matrix, sample.groups),
            sample.labels,
            categorical_feature=[*categories, len(features)],
        )
        trained = lightgbm.train(parameters, rows, keep_training_booster=True)
        booster = lightgbm.Booster(model_str=trained.model_to_string())
        if not booster.feature_importance().any():
            # LightGBM gives up no kept scores without a usable column. One leaf is quick to ask.
            return Trees((booster,))
        return Trees((booster,), training_scores=_training_scores(trained))

    def check_columns(self, is_number: Mapping[str, bool]) -> None:
        for column in self.monotone:
            if not is_number.get(column):
                numbers = listing(name for name, numeric in is_number.items() if numeric)
                detail = (
                    f"`monotone` names {quote(column)}, which is not a numeric feature. "
                    f"The numeric features are {numbers or 'none'}."
                )
                raise InputError("invalid_option", detail, "learner_options.monotone")


def _training_scores(trained: "Booster") -> Floats:
    """The scores that training kept. Predicting them would take as long as the training did."""
    kept: list[Floats] = []

    def keep(scores: Floats, _: object) -> tuple[str, float, bool]:
        kept.append(scores.copy())
        return "kept", 0.0, False

    # A custom metric is shown the scores, and raw ones when there is no objective.
    trained.reset_parameter({"objective": "none"}).eval_train(keep)
    return kept[0]
