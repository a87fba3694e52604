"""A backtest: a version and the one that it would replace decide the same applicants."""

from collections.abc import Callable, Iterator, Sequence

from sqlalchemy import func, or_, select

from fairness.card import Notice
from fairness.core.errors import InputError, listing
from fairness.model import Model
from fairness.workflows.changes import differences
from service.datasets.catalog import open_dataset
from service.datasets.schemas import DatasetReference
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.kit.paging import Page, Paging, paginate
from service.models.catalog import get_card, live_version, load_version
from service.models.columns import columns_for
from service.models.schemas import ModelCard
from service.storage.records import BacktestRecord, DecisionRecord, ErasureRecord
from service.storage.store import Store, require
from service.validation import redeciding
from service.validation.comparing import Comparison
from service.validation.schemas import Backtest, BacktestJob, BacktestRequest, BacktestResult

# Few enough to decide while a page loads.
RECENT_ROWS = 1_000


def submit_backtest(
    store: Store, name: str, version: int, request: BacktestRequest, actor: str
) -> Job:
    against = request.against or live_version(store, name)
    job = BacktestJob(**request.model_dump() | {"version": version, "against": against})
    _, models = _open(store, name, job)
    if job.dataset_id is not None:
        table = open_dataset(store, job.dataset_id)[1]
        for model in models:
            table.check_unambiguous(columns_for(model, table))
    return submit_job(store, "backtest", job, dataset_id=job.dataset_id, model=name, actor=actor)


def run_backtest(attempt: Attempt) -> None:
    job = attempt.job
    result = _backtest(
        attempt.store,
        job.model or "",
        BacktestJob.model_validate(job.request),
        lambda done: attempt.report(0.9 * done, "Deciding again"),
    )
    with attempt.store.database.writing() as session:
        session.add(
            BacktestRecord(
                id=job.id,
                created_by=job.created_by,
                model=result.model,
                version=result.version,
                result=result.model_dump(mode="json"),
            )
        )
        stage = f"Compared {result.compared:,} of {result.rows:,} rows"
        attempt.succeed(session, f"/v1/backtests/{job.id}", stage)


def backtest_recent(store: Store, name: str, version: int) -> BacktestResult:
    """A quick one on the latest decisions, which is not kept."""
    query = select(DecisionRecord.created_at).where(
        DecisionRecord.model == name, redeciding.SKIPPED.is_(None)
    )
    with store.database.reading() as session:
        since = session.scalar(
            query.order_by(DecisionRecord.id.desc()).offset(RECENT_ROWS - 1).limit(1)
        )
    job = BacktestJob(version=version, against=live_version(store, name), since=since)
    return _backtest(store, name, job, lambda _: None)


def get_backtest(store: Store, backtest_id: str) -> Backtest:
    with store.database.reading() as session:
        return Backtest.from_record(require(session, BacktestRecord, backtest_id, "backtest"))


def list_backtests(store: Store, name: str, version: int, paging: Paging) -> Page[Backtest]:
    get_card(store, name, version)
    query = select(BacktestRecord).filter_by(model=name, version=version)
    with store.database.reading() as session:
        return paginate(session, query, BacktestRecord.id, paging, Backtest.from_record)


def _open(store: Store, name: str, job: BacktestJob) -> tuple[list[ModelCard], list[Model]]:
    """A version that may not decide may still be measured."""
    opened = [load_version(store, name, each) for each in (job.version, job.against) if each]
    return [card for card, _ in opened], [model for _, model in opened]


def _backtest(
    store: Store, name: str, job: BacktestJob, report: Callable[[float], None]
) -> BacktestResult:
    cards, models = _open(store, name, job)
    if job.dataset_id is None:
        found = redeciding.from_log(store, name, job, models, report)
        source, doubts = None, [*_erased(store, name, job)]
    else:
        dataset, table = open_dataset(store, job.dataset_id)
        found = redeciding.from_table(table, models, report)
        source, doubts = dataset.reference(), [*_seen(dataset.reference(), cards)]
    comparison = Comparison(found, [card.version for card in cards], store.settings)
    left_out, compared = [*comparison.left_out()], int(comparison.compared.sum())
    if not compared:
        causes = [f"Left out: {each.rows:,}. {each.message}" for each in left_out]
        detail = " ".join(causes) or "The log holds none for this period."
        raise InputError("no_rows", f"There is no applicant to compare. {detail}")
    swaps, (audits, unaudited) = [*comparison.swaps()], comparison.audits()
    held = [each.name for each in found.groups]
    return BacktestResult(
        **job.model_dump(exclude={"dataset_id"}),
        model=name,
        dataset=source,
        rows=compared + sum(each.rows for each in left_out),
        compared=compared,
        left_out=left_out,
        warnings=[*_unlike(models, held), *comparison.doubts(swaps), *unaudited, *doubts],
        groups=swaps,
        audit=audits[0] if audits else None,
        against_audit=audits[1] if audits[1:] else None,
    )


def _unlike(models: Sequence[Model], held: list[str]) -> Iterator[Notice]:
    if models[1:] and (breaking := differences(models[1], models[0]).breaking):
        causes = " ".join(each.message for each in breaking)
        yield Notice("breaks_callers", f"The two versions may not be comparable. {causes}")
    lacking = [name for name in redeciding.sensitive_columns(models) if name not in held]
    if held and lacking:
        yield Notice("not_audited", f"No row has {listing(lacking)}, so nothing is shown by that.")


def _seen(dataset: DatasetReference, cards: Sequence[ModelCard]) -> Iterator[Notice]:
    for card in cards:
        if dataset.sha256 in (
            each.sha256 for each in (card.dataset, card.training_dataset) if each
        ):
            yield Notice(
                "own_rows",
                f"Version {card.version} was made from this file, so its rates may be more even "
                "here than among new applicants.",
            )


def _erased(store: Store, name: str, job: BacktestJob) -> Iterator[Notice]:
    """An erased entry leaves nothing to count."""
    own = ErasureRecord
    query = select(func.count()).where(
        own.scope == "all", or_(own.model.is_(None), own.model == name)
    )
    with store.database.reading() as session:
        count = session.scalar(query.where(own.created_at >= job.since) if job.since else query)
    if count:
        message = f"Erasures ({count:,}) may have taken applicants of this period out of the log."
        yield Notice("erased", f"{message} They are in no count here.")
    if days := store.settings.retention_days:
        yield Notice("retention", f"The log holds no decision older than {days:g} days.")
