"""What became of each file of outcomes."""

from contextlib import suppress
from pathlib import PurePath

import polars as pl
from starlette.responses import Response

from service.datasets.catalog import open_dataset
from service.kit.errors import ConflictError, NotFoundError
from service.outcomes.schemas import FAULTS, OutcomeFile
from service.storage.records import OutcomeFileRecord
from service.storage.store import Store, require
from service.web.downloads import csv_download


def get_outcome_file(store: Store, file_id: str) -> OutcomeFile:
    with store.database.reading() as session:
        return OutcomeFile.from_record(require(session, OutcomeFileRecord, file_id, "outcome_file"))


def unmatched_rows(store: Store, file_id: str) -> pl.DataFrame:
    """The ids come from the dataset, and are null once it is deleted, damaged or changed."""
    report = get_outcome_file(store, file_id)
    with store.database.reading() as session:
        by_code = session.get_one(OutcomeFileRecord, file_id).unmatched
    pairs = [(row, code) for code, rows in by_code.items() for row in rows]
    found = pl.DataFrame(pairs, {"row": pl.Int64, "code": pl.String}, orient="row").sort("row")
    ids = pl.repeat(None, found.height, dtype=pl.String, eager=True)
    with suppress(NotFoundError, ConflictError):
        dataset, table = open_dataset(store, report.dataset.id)
        if dataset.sha256 == report.dataset.sha256:
            cells = table.select({report.id_column: "id"}).collect().to_series()
            ids = cells.gather(found["row"] - 1)
    problem = pl.col("code").replace_strict(FAULTS, return_dtype=pl.String)
    return found.select("row", ids.alias("id"), "code", problem.alias("problem"))


def download_unmatched(store: Store, file_id: str) -> Response:
    name = f"{PurePath(get_outcome_file(store, file_id).dataset.name).stem}-unmatched.csv"
    return csv_download(store, [unmatched_rows(store, file_id)], name)
