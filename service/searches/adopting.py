"""An adoption: a search's candidate becomes a version."""

from dataclasses import replace

from fairness.workflows.search.adoption import adopt, find_candidate
from service.datasets.catalog import open_dataset
from service.jobs.attempts import Attempt
from service.jobs.schemas import Job
from service.models.policy import check_allowed
from service.models.releasing import add_version, submit_version
from service.models.schemas import Adopted, CardDataset, LeftOut, Provenance
from service.searches.catalog import get_search
from service.searches.planning import plan_search
from service.searches.schemas import AdoptionJob, AdoptionRequest, SearchRequest
from service.storage.store import Store
from service.web.roles import Caller


def submit_adoption(
    store: Store,
    search_id: str,
    request: AdoptionRequest,
    maker: Caller,
    *,
    ask_first: bool = False,
) -> Job:
    search = get_search(store, search_id)
    candidate = find_candidate(search, request.candidate)
    check_allowed(store.settings, candidate.attribute_use, "candidate")
    job = AdoptionJob(**request.model_dump(), search_id=search.id)
    return submit_version(
        store,
        "adoption",
        job,
        dataset_id=search.dataset.id,
        name=job.name,
        maker=maker,
        ask_first=ask_first,
    )


def run_adoption(attempt: Attempt) -> None:
    store, request = attempt.store, AdoptionJob.model_validate(attempt.job.request)
    search = get_search(store, request.search_id)
    candidate = find_candidate(search, request.candidate)
    dataset, table = open_dataset(store, search.dataset.id)
    # The operator's limit is on this candidate, whatever others the search tried.
    again = SearchRequest(**search.request | {"attribute_use": candidate.attribute_use})
    plan = plan_search(table, again, None, store.settings)
    attempt.report(0.1, "Fitting the candidate")
    model, card = adopt(plan.fit.frame(), plan.fit.task, plan.settings, search, candidate.number)

    kept = replace(plan.fit, task=replace(plan.fit.task, features=tuple(model.inputs)))
    data = {
        name: value for name, value in kept.spec().items() if name in SearchRequest.model_fields
    }
    data.pop("directions", None)
    data["sensitive"] = search.sensitive
    recommended = search.recommended is not None and search.recommended.number == candidate.number
    provenance = Provenance(
        spec=data | candidate.spec | {"reference": card.reference},
        # The card's own count is of the rows that set the cut.
        dataset=CardDataset(
            **dict(dataset.reference()), rows_with_outcome=search.rows_with_outcome
        ),
        left_out=[LeftOut(name, "The search dropped it.") for name in candidate.dropped],
        search=Adopted(search.id, candidate.number, recommended),
    )
    add_version(attempt, request.name, model, card, provenance, promote=request.promote)
