"""A search: checked and queued by the API, then run by a worker."""

from dataclasses import replace
from importlib.metadata import version

from fairness.audit.options import ESTIMATED_GROUP
from fairness.card.progress import Progress, unreported
from fairness.model import Model
from fairness.serving.results import Notice
from fairness.workflows.search.parts import marked_rows
from fairness.workflows.search.run import search
from service.datasets.catalog import open_dataset
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.kit.ids import now
from service.models.catalog import get_card, load_version
from service.models.columns import columns_for
from service.searches.catalog import add_search
from service.searches.planning import as_incumbent_reads, plan_search, read_incumbent
from service.searches.schemas import Incumbent, Search, SearchRequest
from service.storage.store import Store


def submit_search(store: Store, request: SearchRequest, actor: str) -> Job:
    dataset, table = open_dataset(store, request.dataset_id)
    request, model = _with_incumbent(store, request)
    column = request.incumbent.score_column or ""
    read = as_incumbent_reads(table, request, model)
    read.check({column: "number"} if model is None else columns_for(model, table))
    plan = plan_search(table, request, model, store.settings)
    plan.check()
    if marks := plan.settings.trained_on:
        marked_rows(table.select({marks.column: "category"}).collect(), marks)
    name = request.incumbent.model
    return submit_job(store, "search", request, dataset_id=dataset.id, model=name, actor=actor)


def run_search(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    request = SearchRequest.model_validate(job.request)
    found = make_search(store, request, job.id, job.created_by, attempt.report)
    with store.database.writing() as session:
        add_search(session, found)
        attempt.succeed(session, f"/v1/searches/{found.id}")


def make_search(
    store: Store,
    request: SearchRequest,
    search_id: str,
    actor: str,
    progress: Progress = unreported,
) -> Search:
    request, model = _with_incumbent(store, request)
    dataset, table = open_dataset(store, request.dataset_id)
    plan = plan_search(table, request, model, store.settings)
    incumbent, task = read_incumbent(table, request, model), plan.fit.task
    incumbent = replace(incumbent, warnings=[*_doubts(store, request), *incumbent.warnings])
    result = search(plan.fit.frame(), task, incumbent, plan.settings, progress=progress)
    return Search(
        **vars(result),
        id=search_id,
        created_at=now(),
        created_by=actor,
        software_version=version("evenhand"),
        dataset=dataset.reference(),
        target=task.target,
        sensitive=[ESTIMATED_GROUP] if request.group_probabilities else list(task.sensitive),
        incumbent_name=str(request.incumbent),
        left_out=plan.fit.left_out,
        request=plan.request(request),
    )


def _with_incumbent(store: Store, request: SearchRequest) -> tuple[SearchRequest, Model | None]:
    """The request with its version fixed. One that may no longer serve may still be measured."""
    if (name := request.incumbent.model) is None:
        return request, None
    card, model = load_version(store, name, request.incumbent.version)
    incumbent = Incumbent(model=name, version=card.version)
    return request.model_copy(update={"incumbent": incumbent}), model


def _doubts(store: Store, request: SearchRequest) -> list[Notice]:
    """An import that was never checked may not be the model in use."""
    name, number = request.incumbent.model, request.incumbent.version
    return [
        Notice(each.code, f"The incumbent is an import, and its card warns: {each.message}")
        for each in (get_card(store, name, number).warnings if name else ())
        if each.code == "scores_unchecked"
    ]
