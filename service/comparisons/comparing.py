"""A comparison: checked and queued by the API, run by a worker, and kept."""

from typing import Any

from sqlalchemy import select

from fairness.core.errors import InputError
from fairness.methods import METHODS
from fairness.workflows.comparison import Fit, compare_fits
from service.comparisons.schemas import Candidate, Comparison, ComparisonRequest, ComparisonResult
from service.datasets.catalog import open_dataset
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.kit.paging import Page, Paging, paginate
from service.kit.schemas import as_list
from service.kit.settings import Settings
from service.models.planning import FEATURE_FIELDS, Plan, plan_fit
from service.models.policy import allows
from service.models.schemas import FitOptions, TrainingData
from service.storage.records import ComparisonRecord
from service.storage.store import Store, require
from service.tables import Table

_TOLERANCES = (0.0, 0.02, 0.05, 0.1)
_COMMON = {"selection_rate", "objective", "directions"}
_TAUS = (0.55, 0.6, 0.7)


def submit_comparison(store: Store, request: ComparisonRequest, actor: str) -> Job:
    dataset, table = open_dataset(store, request.dataset_id)
    for _, plan in _plans(table, request, store.settings):
        plan.check()
    return submit_job(store, "comparison", request, dataset_id=dataset.id, model=None, actor=actor)


def run_comparison(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    request = ComparisonRequest.model_validate(job.request)
    dataset, table = open_dataset(store, request.dataset_id)
    bodies, plans = zip(*_plans(table, request, store.settings), strict=True)
    # Plans that read the same columns in the same way share one frame.
    readings = {repr(plan.kinds): plan for plan in plans}
    frames = {reading: plan.frame() for reading, plan in readings.items()}
    fits = [Fit(frames[repr(plan.kinds)], plan.task, plan.options) for plan in plans]
    found, task = compare_fits(fits, progress=attempt.report), plans[0].task
    result = ComparisonResult(
        dataset=dataset.reference(),
        target=task.target,
        sensitive=list(task.sensitive),
        results=[Candidate(**vars(f), request=body) for f, body in zip(found, bodies, strict=True)],
    ).model_dump(mode="json")
    with store.database.writing() as session:
        session.add(ComparisonRecord(id=job.id, created_by=job.created_by, result=result))
        attempt.succeed(session, f"/v1/comparisons/{job.id}")


def get_comparison(store: Store, comparison_id: str) -> Comparison:
    with store.database.reading() as session:
        return Comparison.from_record(
            require(session, ComparisonRecord, comparison_id, "comparison")
        )


def list_comparisons(store: Store, paging: Paging) -> Page[Comparison]:
    with store.database.reading() as session:
        query = select(ComparisonRecord)
        return paginate(session, query, ComparisonRecord.id, paging, Comparison.from_record)


def _plans(
    table: Table, request: ComparisonRequest, settings: Settings
) -> list[tuple[dict[str, Any], Plan]]:
    """Each candidate's own fit request, and its plan."""
    shared = request.model_dump(include=set(TrainingData.model_fields), exclude_none=True)
    plans = []
    candidates = request.candidates or _candidates(request, settings)
    if request.directions and all(own.score_column for own in candidates):
        raise _applies_to_none("directions")
    for own in candidates:
        unused = (*FEATURE_FIELDS, "directions") if own.score_column else ()
        data = {field: value for field, value in shared.items() if field not in unused}
        common = request.model_dump(include=_COMMON - set(unused))
        candidate = FitOptions(**common | own.model_dump(exclude_none=True))
        plan = plan_fit(table, TrainingData(**data), candidate, settings)
        plans.append((data | candidate.model_dump(exclude_none=True), plan))
    return plans


def _candidates(request: ComparisonRequest, settings: Settings) -> list[FitOptions]:
    """Every method, once for each tolerance or tau if it takes one."""
    usual = [each for each in ("baseline", "thresholds", "group_blind") if allows(settings, each)]
    candidates = []
    for method in request.methods or usual:
        learner = request.learner if len(METHODS[method].learners) > 1 else None
        variants: list[dict[str, Any]] = [{}]
        if "tau" in METHODS[method].model_fields:
            variants = [{"tau": tau} for tau in as_list(request.tau) or _TAUS]
        elif "tolerance" in METHODS[method].model_fields:
            variants = [{"tolerance": gap} for gap in request.tolerances or _TOLERANCES]
        candidates += [FitOptions(method=method, learner=learner, **each) for each in variants]
    for field, option in (("tolerances", "tolerance"), ("tau", "tau"), ("learner", "learner")):
        unused = all(getattr(each, option) is None for each in candidates)
        if unused and getattr(request, field) is not None:
            raise _applies_to_none(field)
    return candidates


def _applies_to_none(field: str) -> InputError:
    detail = f"`{field}` applies to none of these candidates. Leave it out."
    return InputError("option_not_applicable", detail, field)
