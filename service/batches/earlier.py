"""What an interrupted attempt at a batch logged. It is kept, with whatever was attached to it."""

from collections import defaultdict

from sqlalchemy import select

from service.decisions.entries import ROWS_PER_COMMIT, Entry
from service.decisions.erasure import erase_entries
from service.jobs.attempts import Attempt
from service.storage.records import DecisionRecord

# Rows are known by these and not by their number, since an erasure may have shortened the dataset.
_SAME = (DecisionRecord.applicant_id, DecisionRecord.inputs, DecisionRecord.score)


class EarlierEntries:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._ids: defaultdict[int, list[str]] = defaultdict(list)
        query = select(DecisionRecord.id, *_SAME).where(DecisionRecord.origin == attempt.job.id)
        query = query.order_by(DecisionRecord.id.desc()).execution_options(yield_per=10_000)
        with attempt.store.database.reading() as session:
            for decision_id, *same in session.execute(query):
                self._ids[hash(repr(same))].append(decision_id)

    def not_yet_logged(self, entries: list[Entry]) -> list[Entry]:
        """Each of the others gets the id that it has in the log."""
        if not self._ids:
            return entries
        fresh = []
        for entry in entries:
            if ids := self._ids.get(hash(repr([entry[column.key] for column in _SAME]))):
                entry["id"] = ids.pop()
            else:
                fresh.append(entry)
        return fresh

    def discard_rest(self) -> None:
        """Those whose rows have left the dataset."""
        rest = [each for ids in self._ids.values() for each in ids]
        for start in range(0, len(rest), ROWS_PER_COMMIT):
            with self._attempt.store.database.bulk_writing() as session:
                self._attempt.hold(session)
                erase_entries(session, rest[start : start + ROWS_PER_COMMIT], only_sensitive=False)
