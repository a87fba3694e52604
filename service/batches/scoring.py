"""A batch job: it streams a dataset through a model, into the log and a result file."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from fairness.core.errors import InputError
from fairness.model import Model
from fairness.model.task import read_ids
from fairness.serving.frames import Rows, decide_rows, read_frame
from fairness.serving.results import InputWarning
from fairness.serving.unfamiliar import count_codes
from service.batches.columns import decision_columns, notice_columns, with_errors
from service.batches.earlier import EarlierEntries
from service.batches.files import copy_erased, write_batch
from service.batches.schemas import BatchRequest, BatchResult
from service.datasets.catalog import open_dataset
from service.decisions.counts import tallied_rows
from service.decisions.entries import ROWS_PER_COMMIT, Entry, EntryMaker, Occasion, unloggable
from service.decisions.erased import ErasedSince
from service.decisions.frames import append_frame, entry_frame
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
        return erased.scopes_of(ids)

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
    """Yield each chunk's rows for the file, and tally them in `result`."""
    maker, earlier = EntryMaker(result.model, result.version, model), EarlierEntries(attempt)
    store, job, share = attempt.store, attempt.job, review_share(attempt.store, result.model)

    def log(occasion: Occasion, parts: list[tuple[pl.DataFrame, list[Entry]]], done: int) -> None:
        for some, tallied in parts:
            with store.database.bulk_writing() as session:
                attempt.hold(session)
                erased.refresh(session)
                kept = erased.applied_to(some)
                append_frame(
                    session.connection(), maker, occasion, kept, tallied if kept is some else None
                )
        attempt.report(done / table.rows, f"Decided {done:,} of {table.rows:,} rows")

    # One chunk is logged while the next is decided.
    with ThreadPoolExecutor(1) as logger:
        logging = logger.submit(lambda: None)
        for original, rows in _read(model, table, request):
            occasion = Occasion(job.created_by, now(), "batch", job.id, request.trial, share)
            good = np.delete(np.arange(original.height), list(rows.errors))
            applicants = rows.applicants(good) if request.explain or request.notices else []
            decisions = maker.decider.decide(applicants, explain=request.explain)
            explained = decisions if request.explain else None
            decided = decide_rows(model, rows, explain=False)
            entries = entry_frame(maker, occasion, rows, decided, good, explained)
            entries, fresh = earlier.matched(entries)
            warnings = list(map(rows.warnings.get, good.tolist()))
            _tally(result, entries, warnings, len(rows.errors))
            slices = fresh.iter_slices(2 * ROWS_PER_COMMIT)  # new rows are the quickest to write
            parts = [(some, tallied_rows(some)) for some in slices]
            logging.result()
            logging = logger.submit(log, occasion, parts, result.decided + result.failed)

            added = decision_columns(model, entries, warnings, explained)
            if request.notices:
                reasoner = reasoner_at(store, result.model, model, occasion.moment)
                added = added.hstack(notice_columns(reasoner.of_decisions(applicants, decisions)))
            if share is not None:
                added = added.hstack([entries["review"].fill_null(False)])
            added = with_errors(added, good, rows.errors)
            yield original.hstack(added.rename(lambda name: unused_name(name, table.names)))
        logging.result()
    earlier.discard_rest()


def _read(model: Model, table: Table, request: BatchRequest) -> Iterator[tuple[pl.DataFrame, Rows]]:
    """Yield each chunk as it was written, and as the model reads it."""
    id_column = model.id_column if request.id_column is None else request.id_column
    table = table.without(model.missing)
    kinds, units = columns_for(model, table, id_column=id_column), table.units(model.inputs)
    repeated = None if id_column is None else _repeated_ids(table, id_column)
    start = 0
    size = _CELLS_PER_CHUNK // len(table.names)
    if request.explain or request.notices:  # reasons are slow, and take room
        size = min(size, ROWS_PER_COMMIT)
    for chunk in table.chunks(kinds, rows=size):
        rows = read_frame(model, chunk.typed, id_column=id_column, units=units)
        # An unreadable cell reached the model as an empty one, so its row must not be decided.
        for row in chunk.errors.is_not_null().arg_true():
            rows.errors[row] = InputError("invalid_number", chunk.errors[row])
        rows.errors |= unloggable(rows.ids)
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


def _tally(
    result: BatchResult,
    entries: pl.DataFrame,
    warnings: list[list[InputWarning] | None],
    failed: int,
) -> None:
    warned = list(filter(None, warnings))
    result.decided += entries.height
    result.failed += failed
    result.favorable += int(entries["favorable"].sum())
    result.for_review += entries["review"].count()
    result.warned += len(warned)
    result.warnings = dict(Counter(result.warnings) + count_codes(warned))
