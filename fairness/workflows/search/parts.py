"""A search's rows: encoded once, and split into three parts that never mix."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from fairness.core.arrays import Bools, Ints
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.categories import categorize
from fairness.data.encoding import cells
from fairness.data.sample import Sample
from fairness.model.task import Prepared, Task, prepare
from fairness.workflows.search.estimates import shares_of
from fairness.workflows.search.settings import SearchSettings, TrainedOn

# An AUC's interval is not to be trusted with fewer rows of either outcome.
MIN_OUTCOME_ROWS = 10


@dataclass(frozen=True)
class Parts:
    """`prepared` is shuffled. The parts are positions in it, and do not depend on the incumbent."""

    prepared: Prepared
    train: Ints
    select: Ints
    confirm: Ints

    @classmethod
    def of(cls, frame: pl.DataFrame, task: Task, settings: SearchSettings) -> Self:
        prepared = prepare(frame, task, settings.plain_fit())
        order = prepared.sample.random_order(settings.seed)
        prepared = replace(prepared, sample=prepared.sample.take(order), rows=prepared.rows[order])
        if settings.group_probabilities:
            shares = shares_of(frame, settings).to_numpy()[prepared.rows]
            prepared = replace(prepared, sample=replace(prepared.sample, shares=shares))
        if settings.trained_on is None:
            trained = prepared.sample.deal(2) == 0
        else:
            trained = marked_rows(frame, settings.trained_on)[prepared.rows]
        rest = np.flatnonzero(~trained)
        hands = prepared.sample.take(rest).deal(2) if len(rest) else rest
        return cls(prepared, np.flatnonzero(trained), rest[hands == 0], rest[hands == 1])

    def measurable(self, scored: Bools) -> Self:
        """Without the rows that the incumbent cannot be measured on. Candidates learn from all."""
        select, confirm = (part[scored[part]] for part in (self.select, self.confirm))
        parts = {"training": self.train, "selection": select, "confirmation": confirm}
        for name, part in parts.items():
            labels = self.sample(part).known_labels
            if min(good := int(labels.sum()), len(labels) - good) < MIN_OUTCOME_ROWS:
                raise InputError(
                    "too_few_rows",
                    f"A search needs {MIN_OUTCOME_ROWS} favorable and {MIN_OUTCOME_ROWS} "
                    f"unfavorable outcomes in each of its three parts, and its {name} rows have "
                    f"{good:,} and {len(labels) - good:,}. Give more rows with an outcome and "
                    "the incumbent's score.",
                    "dataset_id",
                )
        return replace(self, select=select, confirm=confirm)

    def sample(self, part: Ints) -> Sample:
        return self.prepared.sample.take(part)


def marked_rows(frame: pl.DataFrame, trained_on: TrainedOn) -> Bools:
    values, key = categorize(cells(frame, trained_on.column)), identity(trained_on.value)
    marked = np.array([*(each == key for each in values.identities), False])[values.codes]
    if marked.all() or not marked.any():
        raise InputError(
            "invalid_option",
            f"{'Every' if marked.any() else 'No'} row of {quote(trained_on.column)} holds "
            f"{quote(trained_on.value)}; its values are {listing(values.labels)}. `trained_on` "
            "must mark the incumbent's training rows, and leave others to measure on.",
            "trained_on",
        )
    return np.asarray(marked)
