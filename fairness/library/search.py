"""A search for a less discriminatory alternative, in one call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairness.audit.logs import as_log
from fairness.core.errors import InputError
from fairness.data.encoding import read_numbers
from fairness.library.columns import invalid, one_column
from fairness.library.layout import Arguments, Names
from fairness.library.problem import Problem
from fairness.workflows.search.results import SearchResult
from fairness.workflows.search.run import Incumbent, search
from fairness.workflows.search.settings import SearchSettings


def search_alternatives(
    X: Any,
    y: Any,
    *,
    incumbent_scores: Any,
    higher_is_favorable: bool,
    selection_rate: float,
    sensitive_features: Any = None,
    sensitive: Any = None,
    group_probabilities: Any = None,
    favorable: Any = None,
    categorical: Any = None,
    missing: Any = None,
    required: Sequence[str | int] | None = None,
    directions: Mapping[Any, Any] | None = None,
    trained_on: Any = None,
    **options: Any,
) -> SearchResult:
    """Look for a model of X that predicts y as well as the incumbent does, with a smaller gap.

    `incumbent_scores` has the incumbent's output for each row, and `trained_on` is true in the
    rows that trained it. The `options` are `attribute_use`, `max_auc_loss`, `max_fits` and `seed`,
    and `pool`. `group_probabilities` is a data frame with a column for each estimated group.
    """
    if not isinstance(higher_is_favorable, bool | np.bool_):
        detail = "`higher_is_favorable` must be True or False."
        raise InputError("invalid_option", detail, "higher_is_favorable")
    given = Arguments(X, sensitive_features)
    data = {"favorable": favorable, "sensitive": sensitive, "categorical": categorical}
    plain = {"method": "baseline", "directions": directions, "missing": missing, "reference": None}
    problem = Problem.of(data | plain, given, y, groups=group_probabilities is None)
    if group_probabilities is not None:
        problem, options["group_probabilities"] = _with_shares(problem, group_probabilities)
    scores, faulty = read_numbers(one_column(incumbent_scores, "incumbent_scores", rows=given.rows))
    if faulty.any():
        raise invalid("incumbent_scores", "`incumbent_scores` must hold finite numbers.")

    names = dict(enumerate(given.columns.names)) | {
        at: n for n, at in problem.layout.positions.items()
    }
    wanted = [required] if isinstance(required, str) else required or ()
    options |= {
        "selection_rate": selection_rate,
        "required": [names[given.columns.find(column, "required")] for column in wanted],
        "directions": problem.options.directions,
    }
    if trained_on is not None:
        marks = one_column(trained_on, "trained_on", rows=given.rows)
        if marks.dtype != pl.Boolean:
            raise invalid("trained_on", "`trained_on` must hold True or False for each row.")
        name = Names(problem.frame.columns).claim("trained_on")
        problem = replace(problem, frame=problem.frame.with_columns(marks.alias(name)))
        options["trained_on"] = {"column": name, "value": True}
    incumbent = Incumbent(scores if higher_is_favorable else -scores)
    return search(problem.frame, problem.task, incumbent, SearchSettings.of(options))


def _with_shares(problem: Problem, probabilities: Any) -> tuple[Problem, list[str]]:
    log = as_log(probabilities)
    shares = log.select(dict.fromkeys(log.names, "number")).collect()
    taken = {*shares.columns} & {*problem.frame.columns}
    if problem.layout.sensitive or taken or shares.height != problem.frame.height:
        detail = (
            "`group_probabilities` takes the place of sensitive columns. It needs a row for each "
            "of X's, and columns that X lacks."
        )
        raise invalid("group_probabilities", detail)
    return replace(problem, frame=problem.frame.hstack(shares)), shares.columns
