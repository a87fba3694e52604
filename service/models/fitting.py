"""A fit: checked and queued by the API, then run by a worker."""

from fairness.card import fit_with_card
from service.datasets.catalog import open_dataset
from service.jobs.attempts import Attempt
from service.jobs.schemas import Job
from service.models.planning import plan_fit
from service.models.releasing import add_version, submit_version
from service.models.schemas import CardDataset, FitRequest, Provenance
from service.storage.store import Store
from service.web.roles import Caller


def submit_fit(store: Store, request: FitRequest, maker: Caller, *, ask_first: bool = False) -> Job:
    dataset, table = open_dataset(store, request.dataset_id)
    plan_fit(table, request, request, store.settings).check()
    return submit_version(
        store,
        "fit",
        request,
        dataset_id=dataset.id,
        name=request.name,
        maker=maker,
        ask_first=ask_first,
    )


def run_fit(attempt: Attempt) -> None:
    request = FitRequest.model_validate(attempt.job.request)
    dataset, table = open_dataset(attempt.store, request.dataset_id)
    plan = plan_fit(table, request, request, attempt.store.settings)
    model, card = fit_with_card(plan.frame(), plan.task, plan.options, progress=attempt.report)
    spec = plan.spec() | {"reference": card.reference}
    provenance = Provenance(
        spec=spec, dataset=CardDataset.of(dataset, card), left_out=plan.left_out
    )
    add_version(attempt, request.name, model, card, provenance, promote=request.promote)
