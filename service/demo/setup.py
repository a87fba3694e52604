"""Filling a store with the demo's data, through the paths that users' data takes."""

import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, select

from service.audits.catalog import create_audit
from service.audits.schemas import AuditRequest
from service.datasets.catalog import create_dataset
from service.decisions.entries import EntryMaker, Occasion, append
from service.demo.population import loan_applications
from service.imports.importing import submit_import
from service.imports.schemas import ImportRequest
from service.jobs.catalog import get_job
from service.jobs.schemas import UNFINISHED
from service.kit.errors import NotFoundError, UnavailableError
from service.kit.ids import new_id, now
from service.models.catalog import get_card, open_version
from service.models.fitting import submit_fit
from service.models.policy import allows, highest_use
from service.models.schemas import FitRequest, ModelCard
from service.searches.catalog import add_search
from service.searches.schemas import SearchRequest
from service.searches.searching import make_search
from service.storage.records import (
    AuditRecord,
    CreatedRecord,
    DatasetRecord,
    DecisionRecord,
    JobRecord,
    SearchRecord,
)
from service.storage.store import Store
from service.tables import ReadOptions
from service.web.roles import DEMO, Caller, Role

MODEL, SCORECARD = "demo-loans", "demo-scorecard"
HISTORY_ROWS = 20_000
LOG_DAYS, DECISIONS_A_DAY = 42, 240
_MAKER = Caller(DEMO, Role.ADMIN, id=DEMO, owner=DEMO)


def history_file(store: Store) -> Path:
    return store.volume.path("demo/generated-loans.csv")


def set_up_demo(store: Store) -> ModelCard:
    """Make whatever part of the demo is not there yet, and return its model's card."""
    with store.volume.lock("demo"):
        dataset_id = _upload_history(store)
        # Each job's process runs beside the work below.
        fitting, importing = _start_fit(store, dataset_id), _start_import(store, dataset_id)
        if not _find(store, AuditRecord):
            request = AuditRequest(
                dataset_id=dataset_id, decision="approved", favorable="yes", sensitive="sex"
            )
            create_audit(store, request, DEMO)
        if fitting:
            _finish(store, fitting)
        logged = _find(store, DecisionRecord, DecisionRecord.model == MODEL)
        if not logged and get_card(store, MODEL).live:  # it may await approval
            _log_past_weeks(store)
        if importing:
            _finish(store, importing)
        if not _find(store, SearchRecord) and highest_use(store.settings) != "none":
            _search(store, dataset_id)
    return get_card(store, MODEL)


def _find(store: Store, table: type[CreatedRecord], *conditions: ColumnElement[bool]) -> str | None:
    """The id of something that the demo made."""
    with store.database.reading() as session:
        return session.scalar(
            select(table.id).where(table.created_by == DEMO, *conditions).limit(1)
        )


def _upload_history(store: Store) -> str:
    path = history_file(store)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with store.volume.workspace() as folder:
            loan_applications(HISTORY_ROWS, seed=0).write_csv(folder / path.name)
            (folder / path.name).rename(path)
    if dataset_id := _find(store, DatasetRecord):
        return dataset_id
    with path.open("rb") as file:
        return create_dataset(store, file, path.name, ReadOptions(), DEMO).id


def _start_fit(store: Store, dataset_id: str) -> str | None:
    with suppress(NotFoundError):
        get_card(store, MODEL)
        return None
    request = FitRequest(
        name=MODEL,
        dataset_id=dataset_id,
        target="approved",
        favorable="yes",
        sensitive="sex",
        method=next(
            m for m in ("thresholds", "group_blind", "baseline") if allows(store.settings, m)
        ),
    )
    return _interrupted(store, "fit") or submit_fit(store, request, _MAKER).id


def _start_import(store: Store, dataset_id: str) -> str | None:
    """The job that imports the made-up lender's scorecard, unless that is there already."""
    with suppress(NotFoundError):
        get_card(store, SCORECARD)
        return None
    request = ImportRequest(
        name=SCORECARD,
        dataset_id=dataset_id,
        sensitive="sex",
        higher_is_favorable=True,
        cutoff=660,
        target="approved",
        favorable="yes",
    )
    with Path(__file__).with_name("scorecard.csv").open("rb") as file:
        earlier = _interrupted(store, "import")
        return earlier or submit_import(store, file, "scorecard.csv", request, _MAKER).id


def _search(store: Store, dataset_id: str) -> None:
    """A small one, and in this process, since a job's would take as long to start."""
    use = "training" if allows(store.settings, "gap_penalty") else "selection"
    task = {"dataset_id": dataset_id, "target": "approved", "favorable": "yes", "sensitive": "sex"}
    options = {"incumbent": {"model": SCORECARD}, "attribute_use": use, "max_fits": 9}
    request = SearchRequest.model_validate(task | options)
    found = make_search(store, request, new_id(), DEMO)
    with store.database.writing() as session:
        add_search(session, found)


def _interrupted(store: Store, kind: str) -> str | None:
    return _find(store, JobRecord, JobRecord.kind == kind, JobRecord.status.in_(UNFINISHED))


def _finish(store: Store, job_id: str) -> None:
    while not (job := get_job(store, job_id)).ended:
        time.sleep(0.1)
    if job.status != "succeeded":
        cause = job.error.detail if job.error else "It was cancelled."
        raise UnavailableError("demo_failed", f"The demo's {job.kind} did not succeed. {cause}")


def _log_past_weeks(store: Store) -> None:
    """Decide on new applicants as `predict` does, but with dates in the past."""
    card, model = open_version(store, MODEL)
    maker = EntryMaker(MODEL, card.version, model)
    applicants = loan_applications(LOG_DAYS * DECISIONS_A_DAY, seed=1, first_id=HISTORY_ROWS + 1)
    step, entries = timedelta(days=1) / DECISIONS_A_DAY, []
    moment = now() - timedelta(days=LOG_DAYS)
    for record in applicants.iter_rows(named=True):
        read = maker.read([record], id_column="applicant_id")
        _, [entry] = maker.decide(read, Occasion(DEMO, moment, "predict", None))
        entries.append(entry | {"outcome": record["approved"] == "yes"})
        moment += step
    with store.database.writing() as session:
        append(session.connection(), entries)
