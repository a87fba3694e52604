"""A backtest: a version and the one that it would replace decide the same applicants."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from sqlalchemy import select

from fairness.audit import wording as say
from fairness.card import Notice
from fairness.core.errors import InputError, listing
from fairness.model import Model
from fairness.workflows.changes import differences
from service.datasets.catalog import open_dataset
from service.datasets.schemas import Dataset
from service.decisions.catalog import in_period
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
    against = None if against == version else against  # no version differs from itself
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
    query = select(DecisionRecord.id, DecisionRecord.created_at).order_by(DecisionRecord.id.desc())
    query = query.where(DecisionRecord.model == name, redeciding.SKIPPED.is_(None))
    with store.database.reading() as session:
        first, since = session.execute(query.offset(RECENT_ROWS - 1).limit(1)).first() or ("", None)
    job = BacktestJob(version=version, against=live_version(store, name), since=since)
    # The time alone would take in the whole of a large batch.
    return _backtest(store, name, job, lambda _: None, first)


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
    store: Store, name: str, job: BacktestJob, report: Callable[[float], None], first_id: str = ""
) -> BacktestResult:
    cards, models = _open(store, name, job)
    if job.dataset_id is None:
        period = [*in_period(name, None, job.since, job.until), DecisionRecord.id >= first_id]
        found = redeciding.from_log(store, period, models, report)
        erased = _erased(store, name, job.since)
        erased, undated = (0, erased) if job.since or job.until else (erased, 0)
        source, doubts = None, [*_gone(store, undated)]
    else:
        dataset, table = open_dataset(store, job.dataset_id)
        found = redeciding.from_table(table, models, report)
        source, doubts, erased = dataset.reference(), [*_seen(dataset, cards)], dataset.erased_rows
    if erased:
        found.skipped["erased"] = erased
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
        message = f"No row has a group by {listing(lacking)}, so nothing is shown by that."
        yield Notice("not_audited", message)


def _seen(dataset: Dataset, cards: Sequence[ModelCard]) -> Iterator[Notice]:
    """An erasure changes a dataset's hash, and the other rows are still the same."""
    hashes = dataset.sha256, dataset.upload_sha256
    for card in cards:
        own = filter(None, (card.dataset, card.training_dataset))
        if any(each.id == dataset.id or each.sha256 in hashes for each in own):
            yield Notice(
                "own_rows",
                f"Version {card.version} was made from this file, so its rates may be more even "
                "here than among new applicants.",
            )


def _erased(store: Store, name: str, since: datetime | None) -> int:
    """The entries that erasures took out of the log from then on, by their receipts."""
    query = select(ErasureRecord.result).where(ErasureRecord.scope == "all")
    if since:
        query = query.where(ErasureRecord.created_at >= since)
    with store.database.reading() as session:
        return sum(
            each["rows"]
            for plan in session.scalars(query)
            for each in plan.get("found", ())
            if (each["place"], each["model"]) == ("decisions", name)
        )


def _gone(store: Store, erased: int) -> Iterator[Notice]:
    if erased:
        yield Notice(
            "erased",
            f"Up to {say.rows(erased)} of this period went in erasures, which keep no dates. "
            "They are in no count here.",
        )
    if days := store.settings.retention_days:
        yield Notice("retention", f"The log holds no decision older than {days:g} days.")
