"""A recalibration: a new version with the same scorer, and biases reset on recent applicants."""

from fairness.model import Model
from fairness.recalibration import at_rate, check_recalibration, recalibrate
from service.datasets.catalog import open_dataset
from service.jobs.attempts import Attempt
from service.jobs.ledger import submit_job
from service.jobs.schemas import Job
from service.models.columns import columns_for, has_columns
from service.models.schemas import CardDataset, ModelCard, Provenance, RecalibrationRequest
from service.models.versions import add_version, open_version
from service.storage.store import Store
from service.tables import Kind, Table


def submit_recalibration(store: Store, name: str, request: RecalibrationRequest, actor: str) -> Job:
    card, model = open_version(store, name, request.version)
    dataset, table = open_dataset(store, request.dataset_id)
    check_recalibration(model, at_rate(model.options, request.selection_rate))
    table.check(_columns(card, model, table))
    pinned = request.model_copy(update={"version": card.version})
    return submit_job(
        store, "recalibration", pinned, dataset_id=dataset.id, model=name, actor=actor
    )


def run_recalibration(attempt: Attempt) -> None:
    request = RecalibrationRequest.model_validate(attempt.job.request)
    earlier, model = open_version(attempt.store, attempt.job.model or "", request.version)
    dataset, table = open_dataset(attempt.store, request.dataset_id)
    attempt.report(0.2, "Resetting the biases")
    frame = table.select(_columns(earlier, model, table)).collect()
    model, card = recalibrate(model, frame, at_rate(model.options, request.selection_rate))
    provenance = Provenance(
        spec=earlier.spec | {"selection_rate": model.options.selection_rate},
        dataset=CardDataset.of(dataset, card),
        left_out=earlier.left_out,
        recalibrated_from=earlier.version,
    )
    add_version(attempt, earlier.name, model, card, provenance, promote=request.promote)


def _columns(card: ModelCard, model: Model, table: Table) -> dict[str, Kind]:
    kinds = columns_for(model, table)
    kinds |= dict.fromkeys(model.sensitive, "category")
    needs_labels = card.spec.get("constraint") == "equal_opportunity"
    if needs_labels or has_columns(table.names, [model.target]):
        kinds[model.target] = "category"
    return kinds
