"""Gradient-boosted trees. One model serves all groups, so small ones borrow from large ones."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, StrictFloat
from scipy.special import logit
from threadpoolctl import threadpool_info

from fairness.core.arrays import Floats
from fairness.core.errors import InputError, listing, quote
from fairness.core.settings import Whole, option
from fairness.data.sample import FOLDS, Sample
from fairness.learners.base import NamedLearner
from fairness.learners.gap_loss import GapLoss
from fairness.scorers.trees import Trees, as_table

if TYPE_CHECKING:
    from lightgbm import Booster

# On fewer rows, LightGBM's threads mostly wait for each other, so each fold gets one of its own.
ROWS_FOR_OWN_THREADS = 200_000


def _sign(sign: int) -> int:
    if sign not in (1, -1):
        raise ValueError(f"give each column 1 (rising) or -1 (falling), not {quote(sign)}")
    return sign


class Boosting(NamedLearner):
    name = "boosting"
    label = "Boosted trees"
    note = "often the most accurate"
    takes_directions = True

    trees: Whole = Field(default=150, ge=1, le=10_000, title="Trees")
    leaves: Whole = Field(default=24, ge=2, le=4096, title="Leaves per tree")
    learning_rate: StrictFloat = Field(default=0.08, gt=0, le=1, title="Learning rate")
    min_leaf_rows: Whole = Field(default=20, ge=1, le=10**9, title="Fewest rows in a leaf")
    l2: StrictFloat = Field(default=1.0, ge=0, le=1e12, title="Regularization (L2)")
    monotone: dict[str, Annotated[Whole, AfterValidator(_sign)]] = option(
        "Direction",
        "Per column, 1 if more may only help and -1 if only harm.",
        default_factory=dict,
        column=True,
    )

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

    def folds_at_once(self, rows: int) -> int:
        import lightgbm  # noqa: F401  (it loads OpenMP)

        cores = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "openmp"]
        # Even on two cores, since five folds at once share them more evenly than two at a time.
        return FOLDS if rows < ROWS_FOR_OWN_THREADS and min(cores, default=1) > 1 else 1

    def fit(self, sample: Sample, *, seed: int) -> Trees:
        return _as_scorer(self._train(sample, self.parameters(seed)))

    def fit_penalized(self, sample: Sample, loss: GapLoss, *, seed: int) -> Trees:
        import lightgbm

        start = float(logit(np.clip(sample.known_labels.mean(), 1e-6, 1 - 1e-6)))
        parameters = self.parameters(seed) | {"objective": loss.for_boosting(loss.codes(sample))}
        try:
            scorer = _as_scorer(self._train(sample, parameters, np.full(len(sample), start)))
        except lightgbm.basic.LightGBMError as error:
            if "num_features()" not in str(error):
                raise
            return self.fit(sample.with_outcomes(), seed=seed)  # all tie, so there is no gap
        (booster,) = scorer.boosters
        # As LightGBM does with its own objectives, the first tree carries the start.
        for leaf in range(booster.dump_model(num_iteration=1)["tree_info"][0]["num_leaves"]):
            booster.set_leaf_output(0, leaf, booster.get_leaf_output(0, leaf) + start)
        return scorer

    def _train(
        self, sample: Sample, parameters: dict[str, Any], starts: Floats | None = None
    ) -> "Booster":
        import lightgbm

        features = sample.matrix.features
        signs = [self.monotone.get(feature.name, feature.direction) for feature in features]
        if any(signs):
            parameters["monotone_constraints"] = [*signs, 0]
        categories = [i for i, f in enumerate(features) if not (f.is_number or f.is_ordered)]
        rows = lightgbm.Dataset(
            as_table(sample.matrix, sample.groups),
            sample.labels,
            init_score=starts,
            categorical_feature=[*categories, len(features)],
        )
        return lightgbm.train(parameters, rows, keep_training_booster=True)

    def check_columns(self, is_number: Mapping[str, bool]) -> None:
        for column in self.monotone:
            if not is_number.get(column):
                numbers = listing(name for name, numeric in is_number.items() if numeric)
                detail = (
                    f"`monotone` names {quote(column)}, which is not a numeric feature. "
                    f"The numeric features are {numbers or 'none'}."
                )
                raise InputError("invalid_option", detail, "learner_options.monotone")


def _as_scorer(trained: "Booster") -> Trees:
    import lightgbm

    booster = lightgbm.Booster(model_str=trained.model_to_string())
    if not booster.feature_importance().any():
        # LightGBM gives up no kept scores without a usable column. One leaf is quick to ask.
        return Trees((booster,))
    return Trees((booster,), training_scores=_training_scores(trained))


def _training_scores(trained: "Booster") -> Floats:
    """The scores that training kept. Predicting them would take as long as the training did."""
    kept: list[Floats] = []

    def keep(scores: Floats, _: object) -> tuple[str, float, bool]:
        kept.append(scores.copy())
        return "kept", 0.0, False

    # A custom metric is shown the scores, and raw ones when there is no objective.
    trained.reset_parameter({"objective": "none"}).eval_train(keep)
    return kept[0]
