"""A candidate as a model to serve: exactly the scorer that the search measured."""

from dataclasses import replace
from math import isclose

import numpy as np
import polars as pl

from fairness.card import Card, Notice, RowCounts, write_card
from fairness.card.evidence import Evidence
from fairness.card.held_out import hold_out
from fairness.card.rule_warnings import low_ratio
from fairness.core.errors import InputError
from fairness.data.sample import Sample
from fairness.learners.training import Trainer
from fairness.methods.options import Options
from fairness.model import Model
from fairness.model.task import Task
from fairness.rules import choose_cuts
from fairness.rules.rule import Rule
from fairness.scorers.base import Scorer
from fairness.workflows.search.estimates import with_drawn_groups
from fairness.workflows.search.parts import Parts
from fairness.workflows.search.recipes import Recipe
from fairness.workflows.search.results import Candidate, SearchResult
from fairness.workflows.search.settings import SearchSettings
from fairness.workflows.search.trials import fitting_threads


def rule_at_rate(scorer: Scorer, sample: Sample, options: Options) -> Rule:
    one_group = np.zeros_like(sample.groups)
    scores = scorer.scores(sample.matrix, one_group)
    cuts = choose_cuts(scores, sample.labels, one_group, 1, options.goal, labelled=sample.labelled)
    return Rule(scorer, cuts, scores, served_scores=scores)


def find_candidate(result: SearchResult, number: int) -> Candidate:
    if not 1 <= number <= len(result.candidates):
        detail = f"This search's candidates are numbered from 1 to {len(result.candidates)}."
        raise InputError("unknown_candidate", detail, "candidate")
    return result.candidates[number - 1]


def adopt(
    frame: pl.DataFrame, task: Task, settings: SearchSettings, result: SearchResult, number: int
) -> tuple[Model, Card]:
    """Repeat the candidate's fit, which is checked, and set its cut on the rows it has not seen."""
    frame, task = with_drawn_groups(frame, task, settings)
    candidate, parts = find_candidate(result, number), Parts.of(frame, task, settings)
    recipe, train = Recipe.of(candidate), parts.sample(parts.train)
    with fitting_threads() as pool:
        recipes = [recipe, replace(recipe, penalty=0.0)] if recipe.penalty else [recipe]
        scorers = list(pool.map(lambda each: each.fit(train, settings), recipes))
    found = recipe.checksum(scorers[0], train)
    if not isclose(found, candidate.checksum, rel_tol=1e-7, abs_tol=1e-6):
        raise InputError(
            "search_not_reproduced",
            f"Fitted again, candidate {number} does not give the scores that the search measured. "
            "The software or its limits have changed since. Run the search again.",
        )

    unseen = np.sort(np.concatenate([parts.select, parts.confirm]))
    sample, options = recipe.narrow(parts.sample(unseen)), recipe.options(settings)
    procedures = [
        lambda trainer, own=own: rule_at_rate(own, trainer.sample, options) for own in scorers
    ]
    trials = hold_out(sample, procedures, among=np.isin(unseen, parts.confirm))
    rule, prepared = (
        rule_at_rate(scorers[0], sample, options),
        replace(parts.prepared, sample=sample),
    )
    scores = rule.scores_of_fitted(sample)
    evidence = Evidence(options, prepared.groups, sample, rule, scores, trials[0], trials[-1])
    model, card = write_card(evidence, Trainer(recipe.narrow(train)), frame, task, prepared)
    use = recipe.attribute_use
    gap = () if recipe.penalty else low_ratio(evidence)  # a penalty's card has it already
    return replace(model, terms=replace(model.terms, attribute_use=use)), replace(
        card,
        attribute_use=use,
        rows=RowCounts(frame.height, len(parts.prepared.sample), prepared.left_out),
        warnings=[*_notices(result, number, len(sample)), *_drawn(settings), *gap, *card.warnings],
    )


def _notices(result: SearchResult, number: int, unseen: int) -> list[Notice]:
    notices = [
        Notice(
            "adopted",
            f"The scorer is candidate {number} of a search, and learned from "
            f"{result.rows.train:,} rows. The cut, the groups' rows and the training figures are "
            f"of the other {unseen:,}, and the held-out figures of the confirmation rows.",
        )
    ]
    if result.recommended is None or result.recommended.number != number:
        message = (
            "The search did not recommend this candidate, so it has not been shown to be less "
            "discriminatory than the incumbent, or as accurate."
        )
        notices.insert(0, Notice("not_recommended", message))
    return notices


def _drawn(settings: SearchSettings) -> list[Notice]:
    message = (
        "Groups were estimated. This card puts each row in one group, drawn by its probabilities, "
        "which understates a gap that runs through the group itself."
    )
    return [Notice("estimated_groups", message)] if settings.group_probabilities else []
