"""Logistic regression with a prejudice remover: section 4 of Kamishima et al. (2018)."""

from typing import Literal

from pydantic import StrictFloat

from fairness.core.settings import option
from fairness.core.threads import one_blas_thread
from fairness.learners.base import Learner
from fairness.learners.design import Design
from fairness.learners.logistic import Logistic
from fairness.learners.training import Trainer
from fairness.methods.base import INDEPENDENCE, Method
from fairness.rules.rule import Cuts, Rule

DEFAULT_ETA = {"actual": 10_000.0, "model_based": 30.0}


class PrejudiceRemover(Method):
    name = "prejudice_remover"
    label = "Prejudice remover"
    note = "Logistic regression with a penalty on gaps."
    learners = (Logistic.name,)

    independence: Literal["actual", "model_based"] = INDEPENDENCE
    eta: StrictFloat = option(
        "Weight of the penalty (eta)",
        "Higher narrows the gap more. Default 10000, or 30 for probabilities.",
        default_factory=lambda given: DEFAULT_ETA[given["independence"]],
        ge=0,
        le=1e12,
    )

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        from fairness.methods.prejudice_remover.descent import fit_actual, fit_model_based
        from fairness.methods.prejudice_remover.objective import Objective

        assert isinstance(learner, Logistic)
        sample = trainer.sample
        design = Design.of(sample.matrix)
        objective = Objective.of(design, sample, eta=self.eta, l2=learner.l2)
        fit = fit_actual if self.independence == "actual" else fit_model_based
        with one_blas_thread():
            weights, biases = fit(objective)
        trainer.on_fit()
        return Rule(design.scorer(weights, sample.matrix, has_probability=True), Cuts.at(biases))

    @property
    def promises_parity(self) -> bool:
        """A smaller eta asks for a trade, and not for parity."""
        return self.independence == "actual" and self.eta >= DEFAULT_ETA["actual"]
