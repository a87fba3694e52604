"""A batch job: it streams a dataset through a model, into the log and a result file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from fairness.core.errors import InputError
from fairness.model import Model
from fairness.model.task import read_ids
from fairness.scorers.imported import Imported
from fairness.serving.frames import Rows, read_frame
from fairness.serving.results import Decision
from fairness.serving.unfamiliar import count_codes
from service.batches.columns import decision_columns, notice_columns, with_errors
from service.batches.earlier import EarlierEntries
from service.batches.files import copy_erased, write_batch
from service.batches.schemas import BatchRequest, BatchResult
from service.datasets.catalog import open_dataset
from service.decisions.entries import ROWS_PER_COMMIT, EntryMaker, Occasion, append
from service.decisions.erased import ErasedSince
from service.decisions.reviews import review_share
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.kit.ids import now
from service.models.catalog import open_version
from service.models.columns import columns_for, unused_name
from service.notices.wording import reasoner_at
from service.storage.records import BatchRecord
from service.storage.store import Store
from service.tables import Table

_CELLS_PER_CHUNK = 500_000


def submit_batch(store: Store, name: str, request: BatchRequest, actor: str) -> Job:
    card, model = open_version(store, name, request.version, trial=request.trial)
    dataset, table = open_dataset(store, request.dataset_id)
    if request.explain or request.notices:
        model.scorer.check_explains()
    table.check_unambiguous(columns_for(model, table, id_column=request.id_column))
    pinned = request.model_copy(update={"version": card.version})
    return submit_job(store, "batch", pinned, dataset_id=dataset.id, model=name, actor=actor)


def run_batch(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    request = BatchRequest.model_validate(job.request)
    card, model = open_version(store, job.model or "", request.version, trial=request.trial)
    dataset, table = open_dataset(store, request.dataset_id)
    id_column = model.id_column if request.id_column is None else request.id_column
    result = BatchResult(
        model=card.name,
        version=card.version,
        dataset=dataset.reference(),
        id_column=id_column and table.column(id_column, field="id_column").name,
        sensitive=list(model.sensitive),
        trial=request.trial,
    )
    erased = ErasedSince(store, card.name, job.id)
    with store.volume.workspace(f"{job.id}-") as folder:
        path = folder / "decisions.parquet"
        write_batch(_decide_and_log(attempt, request, model, table, result, erased), path)
        with (
            store.erasing(),
            store.keeping(_erase_from(store, path, result, erased), "batches") as (session, file),
        ):
            summary = result.model_dump(mode="json")
            session.add(
                BatchRecord(
                    id=job.id, created_by=job.created_by, model=card.name, file=file, result=summary
                )
            )
            stage = f"Decided {result.decided:,} rows; {result.failed:,} have an error"
            stage += f", and {result.warned:,} a warning" if result.warned else ""
            attempt.succeed(session, f"/v1/batches/{job.id}/decisions", stage)


def _erase_from(store: Store, path: Path, result: BatchResult, erased: ErasedSince) -> Path:
    """The file without those who were erased while it was being made."""
    with store.database.reading() as session:
        erased.refresh(session)
    if not erased:
        return path

    def scopes(rows: pl.DataFrame) -> pl.Series:
        ids = read_ids(rows[result.id_column]) if result.id_column else [None] * rows.height
        return pl.Series([erased.scope_of(each) for each in ids], dtype=pl.String)

    copy_erased(path, copy := path.with_stem("erased"), result, scopes)
    path.unlink()
    return copy


def _decide_and_log(
    attempt: Attempt,
    request: BatchRequest,
    model: Model,
    table: Table,
    result: BatchResult,
    erased: ErasedSince,
) -> Iterator[pl.DataFrame]:
    """Yield each chunk's rows for the file once they are logged, and tally them in `result`."""
    maker, earlier = EntryMaker(result.model, result.version, model), EarlierEntries(attempt)
    imported = isinstance(model.scorer, Imported)
    share = review_share(attempt.store, result.model)
    for original, rows in _read(model, table, request):
        good = np.setdiff1d(np.arange(original.height), list(rows.errors))
        parts = []
        for part in np.split(good, range(ROWS_PER_COMMIT, len(good), ROWS_PER_COMMIT)):
            occasion = Occasion(
                attempt.job.created_by, now(), "batch", attempt.job.id, request.trial, share
            )
            applicants = rows.applicants(part)
            decisions, entries = maker.decide(applicants, occasion, explain=request.explain)
            fresh = earlier.not_yet_logged(entries)
            with attempt.store.database.bulk_writing() as session:
                attempt.hold(session)
                erased.refresh(session)
                append(session.connection(), erased.applied_to(fresh))
            _tally(result, decisions)
            ids = [entry["id"] for entry in entries]
            added = decision_columns(ids, decisions, explain=request.explain, imported=imported)
            if request.notices:
                reasoner = reasoner_at(attempt.store, result.model, model, occasion.moment)
                added = added.hstack(notice_columns(reasoner.of_decisions(applicants, decisions)))
            if share is not None:
                sent = [bool(entry["review"]) for entry in entries]
                added = added.hstack([pl.Series("review", sent, pl.Boolean)])
                result.for_review += sum(sent)
            parts.append(added)
        result.failed += len(rows.errors)
        done = result.decided + result.failed
        attempt.report(done / table.rows, f"Decided {done:,} of {table.rows:,} rows")
        added = with_errors(pl.concat(parts), good, rows.errors)
        yield original.hstack(added.rename(lambda name: unused_name(name, table.names)))
    earlier.discard_rest()


def _read(model: Model, table: Table, request: BatchRequest) -> Iterator[tuple[pl.DataFrame, Rows]]:
    """Yield each chunk as it was written, and as the model reads it."""
    id_column = model.id_column if request.id_column is None else request.id_column
    table = table.without(model.missing)
    kinds, units = columns_for(model, table, id_column=id_column), table.units(model.inputs)
    repeated = None if id_column is None else _repeated_ids(table, id_column)
    start = 0
    for chunk in table.chunks(kinds, rows=_CELLS_PER_CHUNK // len(table.names)):
        rows = read_frame(model, chunk.typed, id_column=id_column, units=units)
        # An unreadable cell reached the model as an empty one, so its row must not be decided.
        for row in chunk.errors.is_not_null().arg_true():
            rows.errors[row] = InputError("invalid_number", chunk.errors[row])
        if id_column is not None and repeated is not None:
            rows.warn_of_ids(id_column, repeated=repeated.slice(start, len(rows.ids)))
        if request.strict:
            rows.be_strict()
        start += len(rows.ids)
        yield chunk.original, rows


def _repeated_ids(table: Table, id_column: str) -> pl.Series:
    """Per row of the whole table, since the twin of an id can be in any chunk."""
    return read_ids(
        table.select({id_column: "id"}).collect().to_series().alias("id")
    ).is_duplicated()


def _tally(result: BatchResult, decisions: list[Decision]) -> None:
    warned = [each.warnings for each in decisions if each.warnings]
    result.decided += len(decisions)
    result.favorable += sum(each.favorable for each in decisions)
    result.warned += len(warned)
    result.warnings = dict(Counter(result.warnings) + count_codes(warned))
