"""What an interrupted attempt at a batch logged. It is kept, with whatever was attached to it."""

from collections import defaultdict

import polars as pl
from pydantic_core import from_json
from sqlalchemy import select

from service.decisions.entries import ROWS_PER_COMMIT
from service.decisions.erasure import erase_entries
from service.jobs.attempts import Attempt
from service.storage.records import DecisionRecord

# Rows are known by these and not by their number, since an erasure may have shortened the dataset.
_SAME = (DecisionRecord.applicant_id, DecisionRecord.inputs, DecisionRecord.score)


def _key(applicant_id: str | None, inputs: str, score: float) -> int:
    """Parsed, since an attempt before an upgrade may have spelled a number otherwise."""
    return hash(repr((applicant_id, from_json(inputs), score)))


class EarlierEntries:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._ids: defaultdict[int, list[str]] = defaultdict(list)
        query = select(DecisionRecord.id, *_SAME).where(DecisionRecord.origin == attempt.job.id)
        query = query.order_by(DecisionRecord.id.desc()).execution_options(yield_per=10_000)
        with attempt.store.database.reading() as session:
            for decision_id, applicant_id, inputs, score in session.execute(query):
                self._ids[_key(applicant_id, inputs, score)].append(decision_id)

    def matched(self, entries: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The entries, each with the id that it has in the log, and those not yet logged."""
        if not self._ids:
            return entries, entries
        rows = entries.select(column.key for column in _SAME).iter_rows()
        found = (self._ids.get(_key(*row)) for row in rows)
        logged = pl.Series([ids.pop() if ids else None for ids in found], dtype=pl.String)
        return entries.with_columns(id=pl.coalesce(logged, "id")), entries.filter(logged.is_null())

    def discard_rest(self) -> None:
        """Those whose rows have left the dataset."""
        rest = [each for ids in self._ids.values() for each in ids]
        for start in range(0, len(rest), ROWS_PER_COMMIT):
            with self._attempt.store.database.bulk_writing() as session:
                self._attempt.hold(session)
                erase_entries(session, rest[start : start + ROWS_PER_COMMIT], only_sensitive=False)
