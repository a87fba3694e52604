"""Estimated groups: checked and queued by the API, and kept by a worker as a new dataset."""

from pathlib import PurePath

import fairness
from fairness.core.errors import InputError, listing
from fairness.core.values import identity
from fairness.data.census import layout
from fairness.workflows.bisg import COLUMNS, GroupEstimates
from service.datasets.catalog import keeping_dataset, open_dataset
from service.datasets.schemas import EstimateColumns, EstimateRequest
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.storage.store import Store
from service.storage.volume import sha256_of
from service.tables import Table
from service.tables.extension import extend
from service.tables.logs import log_of


def estimate(table: Table, columns: EstimateColumns, names: Table, areas: Table) -> GroupEstimates:
    _check(table, columns, names, areas)
    data, by_name, by_area = map(log_of, (table, names, areas))
    return fairness.estimate_groups(
        data, surname=columns.surname, area=columns.area, surname_table=by_name, area_table=by_area
    )


def submit_estimate(store: Store, dataset_id: str, request: EstimateRequest, actor: str) -> Job:
    ids = (dataset_id, request.surname_table, request.area_table)
    table, names, areas = (open_dataset(store, each)[1] for each in ids)
    _check(table, request, names, areas)
    return submit_job(store, "estimate", request, dataset_id=dataset_id, actor=actor)


def run_estimate(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    request = EstimateRequest.model_validate(job.request)
    ids = (job.dataset_id or "", request.surname_table, request.area_table)
    datasets, (table, names, areas) = zip(*(open_dataset(store, each) for each in ids), strict=True)
    found = estimate(table, request, names, areas)
    sources = ", ".join(f"{each.name} (SHA-256 {each.sha256[:12]})" for each in datasets)
    notes = [*found.notes, f"Estimated from {listing([request.surname, request.area])}: {sources}."]
    with store.volume.workspace() as folder:
        parquet = folder / "table.parquet"
        profile = extend(table, found.probabilities, notes, parquet)
        name = f"{PurePath(datasets[0].name).stem[:200]}, with estimated groups"
        kept = keeping_dataset(
            store, parquet, profile, name, sha256_of(parquet), job.created_by, "dataset.estimated"
        )
        with kept as (session, record):
            attempt.succeed(session, f"/v1/datasets/{record.id}")


def _check(table: Table, columns: EstimateColumns, names: Table, areas: Table) -> None:
    table.column(columns.surname, field="surname")
    table.column(columns.area, field="area")
    layout(names.names, "surname_table")
    layout(areas.names, "area_table")
    if taken := [name for name in table.names if identity(name) in COLUMNS]:
        detail = f"The file already has {listing(taken)}. Use the file without those columns."
        raise InputError("duplicate_column", detail)
