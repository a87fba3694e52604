"""Uploaded datasets. Only a column that is known to hold ids is searched: 17 may be an age."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl
from sqlalchemy import select

from fairness.core.errors import quote
from fairness.core.values import identity
from service.access.activity import record_activity
from service.applicants.places.jobs import withhold_errors
from service.applicants.places.parquet import UNREADABLE, ids_in, rows_with, take, unreadable
from service.applicants.places.place import Found, Place, Subject
from service.applicants.schemas import Remainder
from service.storage.records import AuditRecord, DatasetRecord, JobRecord, SelectionRecord
from service.storage.store import require
from service.storage.volume import sha256_of
from service.tables import Profile, Table
from service.tables.pruning import copy_without

_SAYS_SO = re.compile(r"applicant[ _-]?id", re.IGNORECASE)
_ROWS_PER_READ = 5_000


@dataclass
class _Uses:
    models: set[str] = field(default_factory=set)
    id_columns: set[str | None] = field(default_factory=set)


class Datasets(Place):
    def find(self, subject: Subject) -> Iterator[Found | Remainder]:
        for record in self._records():
            if record.id > subject.until:
                break
            models = self._uses[record.id].models
            covered = subject.model in (None, *models)
            for each in self._search(subject, record):
                if isinstance(each, Found):
                    yield each if covered else each.skipped()
                elif covered or not models:  # a file of no model may well be about this one's
                    yield each

    def _search(self, subject: Subject, record: DatasetRecord) -> Iterator[Found | Remainder]:
        name, models = quote(record.name), self._uses[record.id].models
        if subject.applicant_id is None:
            message = f"The dataset {name} keeps whatever groups it has."
            yield Remainder(place="datasets", id=record.id, code="kept", message=message)
            return
        try:
            rows, without_id = self._rows(subject, record)
        except UNREADABLE:
            yield unreadable("datasets", record.id, name)
            return
        if without_id:
            message = f"Rows of {name} with no known id cannot be searched: {without_id:,}."
            yield Remainder(place="datasets", id=record.id, code="no_id", message=message)
        if rows:
            yield Found(
                place="datasets",
                id=record.id,
                name=record.name,
                model=subject.model or (min(models) if len(models) == 1 else None),
                rows=len(rows),
                file=record.file,
            )

    def export(self, subject: Subject, found: Found) -> list[Any]:
        return self._open(subject, found)[2].to_dicts()

    def erase(self, subject: Subject, found: Found) -> None:
        record, rows, theirs = self._open(subject, found)
        gone = {cell.strip() for row in theirs.rows() for cell in row if cell and cell.strip()}
        profile, volume = Profile.model_validate(record.profile), self.store.volume
        with self.store.database.writing() as session:
            withhold_errors(session, JobRecord.dataset_id == record.id, quoting=gone)
            if len(rows) == profile.rows:
                session.delete(require(session, DatasetRecord, record.id, "dataset", lock=True))
                record_activity(session, "erasure", "dataset.deleted", record.id)
                return
        with volume.workspace() as folder:
            copy = folder / "table.parquet"
            profile = copy_without(volume.path(record.file), copy, profile, sorted(rows), gone)
            sha256 = sha256_of(copy)
            with self.store.keeping(copy, "datasets") as (session, file):
                stored = require(session, DatasetRecord, record.id, "dataset", lock=True)
                # An audit knows its dataset only by the hash that is about to change.
                stored.profile = profile.model_dump(mode="json") | {
                    "upload_sha256": profile.upload_sha256 or stored.sha256,
                    "id_columns": sorted(filter(None, self._uses[record.id].id_columns)),
                }
                stored.file, stored.sha256 = file, sha256

    def ids(self) -> Iterator[str]:
        for record in self._records():
            with suppress(*UNREADABLE):
                for ids in self._ids(record):
                    yield from ids.drop_nulls()

    def expire(self, cutoff: datetime, *, only_sensitive: bool) -> None:
        """A dataset stays until someone deletes it."""

    def _records(self) -> list[DatasetRecord]:
        with self.store.database.reading() as session:
            return list(session.scalars(select(DatasetRecord).order_by(DatasetRecord.id)))

    def _ids(self, record: DatasetRecord) -> list[pl.Series]:
        profile, named = Profile.model_validate(record.profile), self._uses[record.id].id_columns
        return [
            ids_in(self.store.volume.path(record.file), reading.key)
            for column, reading in zip(profile.columns, profile.readings, strict=True)
            if identity(column.name) in named or _SAYS_SO.fullmatch(column.name)
        ]

    def _rows(self, subject: Subject, record: DatasetRecord) -> tuple[set[int], int]:
        """The numbers of the applicant's rows, and how many rows have no id."""
        columns = self._ids(record)
        rows = {row for ids in columns for row in rows_with(ids, [subject.applicant_id])}
        return rows, min((ids.null_count() for ids in columns), default=record.profile["rows"])

    def _open(self, subject: Subject, found: Found) -> tuple[DatasetRecord, set[int], pl.DataFrame]:
        with self.store.database.reading() as session:
            record = require(session, DatasetRecord, found.id or "", "dataset")
        table = Table(self.store.volume.path(record.file), Profile.model_validate(record.profile))
        rows, _ = self._rows(subject, record)
        chunks = table.chunks({}, rows=_ROWS_PER_READ)
        return record, rows, take((chunk.original for chunk in chunks), rows)

    @cached_property
    def _uses(self) -> defaultdict[str, _Uses]:
        """By dataset. Uploads of the same file share theirs, as does a dataset made from one."""
        by_hash: defaultdict[str, _Uses] = defaultdict(_Uses)
        uses: defaultdict[str, _Uses] = defaultdict(_Uses)
        for record in self._records():
            upload = record.profile.get("upload_sha256") or record.sha256
            uses[record.id] = by_hash[record.sha256] = by_hash[upload]
            uses[record.id].id_columns.update(record.profile.get("id_columns", ()))

        def note(own: _Uses, model: str | None, id_column: str | None) -> None:
            own.models.update(filter(None, [model]))
            own.id_columns.add(identity(id_column))

        with self.store.database.reading() as session:
            jobs = select(JobRecord).where(JobRecord.dataset_id.is_not(None))
            for job in session.scalars(jobs.order_by(JobRecord.id)):
                own = uses[job.dataset_id or ""]
                # A job that failed may have done so because the column holds no ids.
                named = None if job.status == "failed" else job.request.get("id_column")
                note(own, job.model, named)
                if (job.result_url or "").startswith("/v1/datasets/"):
                    uses[(job.result_url or "").rpartition("/")[2]] = own
            for seats in session.scalars(select(SelectionRecord.result)):
                note(uses[seats["dataset"]["id"]], seats["model"], seats["id_column"])
            for audit in session.scalars(
                select(AuditRecord.result).execution_options(yield_per=20)
            ):
                note(
                    by_hash[audit["source"].get("sha256")], None, audit["request"].get("id_column")
                )
        return uses
