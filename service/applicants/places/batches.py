"""The files of batches, which repeat every row of their input, decided or not."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import polars as pl
import pyarrow.parquet as pq
from sqlalchemy import select

from fairness.core.errors import quote
from fairness.core.values import find_column
from service.applicants.places.log import entries_of
from service.applicants.places.parquet import UNREADABLE, ids_in, rows_with, take, unreadable
from service.applicants.places.place import Found, Place, Subject
from service.applicants.schemas import Remainder
from service.batches.catalog import delete_batches_before
from service.batches.files import added_column, copy_erased, read_batch
from service.batches.schemas import BatchResult
from service.kit.errors import NotFoundError
from service.storage.records import BatchRecord, JobRecord, VersionRecord
from service.storage.store import require


class BatchFiles(Place):
    def find(self, subject: Subject) -> Iterator[Found | Remainder]:
        logged = self._logged(subject)
        for record in self._records():
            if not subject.covers(record.model, record.id):
                continue
            result = self._result(record)
            name = f"the batch of {quote(result.dataset.name)}"
            try:
                rows, without_id = self._rows(subject, record, result, logged)
            except UNREADABLE:
                yield unreadable("batches", record.id, name)
                continue
            if without_id:
                message = f"Rows of {name} with no id cannot be searched: {without_id:,}."
                yield Remainder(place="batches", id=record.id, code="no_id", message=message)
            if rows and subject.scope == "sensitive" and not result.sensitive:
                message = f"The group's columns in {name} are no longer known. Delete it."
                yield Remainder(place="batches", id=record.id, code="kept", message=message)
            if rows:
                yield Found(
                    place="batches",
                    id=record.id,
                    name=result.dataset.name,
                    model=record.model,
                    rows=len(rows),
                    file=record.file,
                )

    def export(self, subject: Subject, found: Found) -> list[Any]:
        record, _, rows = self._open(subject, found)
        return take(read_batch(self.store.volume.path(record.file)), rows).to_dicts()

    def erase(self, subject: Subject, found: Found) -> None:
        record, result, rows = self._open(subject, found)
        before = result.model_dump()
        chosen, start = pl.Series(list(rows), dtype=pl.Int64).implode(), 0

        def scopes(frame: pl.DataFrame) -> pl.Series:
            nonlocal start
            numbers = pl.int_range(start, start := start + frame.height)
            return pl.select(pl.when(numbers.is_in(chosen)).then(pl.lit(subject.scope))).to_series()

        with self.store.volume.workspace() as folder:
            copy = folder / "decisions.parquet"
            copy_erased(self.store.volume.path(record.file), copy, result, scopes)
            with self.store.keeping(copy, "batches") as (session, file):
                stored = require(session, BatchRecord, record.id, "batch", lock=True)
                # Only what changed here, since the batch may have been voided meanwhile.
                changes = {k: v for k, v in result.model_dump().items() if v != before[k]}
                stored.file, stored.result = file, stored.result | changes

    def ids(self) -> Iterator[str]:
        for record in self._records():
            with suppress(*UNREADABLE, NotFoundError):
                if column := self._result(record).id_column:
                    yield from ids_in(self.store.volume.path(record.file), column).drop_nulls()

    def expire(self, cutoff: datetime, *, only_sensitive: bool) -> None:
        """At either age, since the file repeats the sensitive columns."""
        delete_batches_before(self.store, cutoff)

    def _records(self) -> list[BatchRecord]:
        with self.store.database.reading() as session:
            return list(session.scalars(select(BatchRecord).order_by(BatchRecord.id)))

    def _result(self, record: BatchRecord) -> BatchResult:
        """The first release did not keep the columns with the batch."""
        result = BatchResult.model_validate(record.result)
        if "id_column" not in record.result:
            with self.store.database.reading() as session:
                job = session.get(JobRecord, record.id)
                version = session.get(VersionRecord, (record.model, result.version))
            result.sensitive = version.card["spec"]["sensitive"] if version else []
            if job and (named := job.request.get("id_column")):
                with suppress(*UNREADABLE):
                    names = pq.read_schema(self.store.volume.path(record.file)).names
                    result.id_column = find_column(named, names)
        return result

    def _logged(self, subject: Subject) -> dict[str, str | None]:
        if subject.applicant_id is None:
            return {}
        return {each.id: each.origin for each in entries_of(self.store, subject)}

    def _open(self, subject: Subject, found: Found) -> tuple[BatchRecord, BatchResult, Any]:
        with self.store.database.reading() as session:
            record = require(session, BatchRecord, found.id or "", "batch")
        result = self._result(record)
        return record, result, self._rows(subject, record, result, self._logged(subject))[0]

    def _rows(
        self,
        subject: Subject,
        record: BatchRecord,
        result: BatchResult,
        logged: dict[str, str | None],
    ) -> tuple[set[int] | range, int]:
        """The numbers of the subject's rows, and how many rows have no id."""
        path, every = self.store.volume.path(record.file), result.decided + result.failed
        names = pq.read_schema(path).names
        if subject.applicant_id is None:
            return range(every), 0
        rows: set[int] = set()
        if record.id in logged.values():  # the log may spell the id in another way
            rows = rows_with(ids_in(path, added_column(names, "decision_id") or ""), logged)
        if result.id_column is None:
            return rows, every
        ids = ids_in(path, result.id_column)
        return rows | rows_with(ids, [subject.applicant_id]), ids.null_count()
