"""Logistic regression with a prejudice remover: section 4 of Kamishima et al. (2018)."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fairness.learners.base import Learner
from fairness.learners.design import Design
from fairness.learners.logistic import Logistic
from fairness.learners.training import Trainer
from fairness.methods.base import Method
from fairness.rules.rule import Cuts, Rule

if TYPE_CHECKING:
    from fairness.methods.options import Options

DEFAULT_ETA = {"actual": 10_000.0, "model_based": 30.0}


class PrejudiceRemover(Method):
    name = "prejudice_remover"
    learners = (Logistic.name,)

    def defaults(self, given: Mapping[str, Any], learner: Learner) -> dict[str, Any]:
        return {"independence": "actual", "eta": DEFAULT_ETA[given.get("independence", "actual")]}

    def find_rule(self, trainer: Trainer, options: "Options") -> Rule:
        from fairness.methods.prejudice_remover.descent import fit_actual, fit_model_based
        from fairness.methods.prejudice_remover.objective import Objective

        assert isinstance(options.learner, Logistic)
        assert options.eta is not None
        sample = trainer.sample
        design = Design.of(sample.matrix)
        objective = Objective.of(design, sample, eta=options.eta, l2=options.learner.l2)
        fit = fit_actual if options.independence == "actual" else fit_model_based
        weights, biases = fit(objective)
        trainer.on_fit()
        return Rule(design.scorer(weights, sample.matrix, has_probability=True), Cuts.at(biases))

    def promises_parity(self, options: "Options") -> bool:
        """A smaller eta asks for a trade, and not for parity."""
        return options.independence == "actual" and (options.eta or 0) >= DEFAULT_ETA["actual"]
