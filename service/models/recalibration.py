"""A recalibration: a new version with the same scorer, and biases reset on recent applicants."""

from fairness.core.errors import InputError
from fairness.model import Model
from fairness.workflows.overlap import Overlap, find_overlap
from fairness.workflows.recalibration import at_rate, check_recalibration, options_of, recalibrate
from service.datasets.catalog import find_table, open_dataset
from service.jobs.attempts import Attempt
from service.jobs.schemas import Job
from service.kit.errors import NotFoundError
from service.models.catalog import get_card, open_version
from service.models.columns import columns_for, has_columns
from service.models.releasing import add_version, submit_version
from service.models.schemas import CardDataset, ModelCard, Provenance, RecalibrationRequest
from service.storage.store import Store
from service.tables import Kind, Table
from service.web.roles import Caller


def submit_recalibration(
    store: Store,
    name: str,
    request: RecalibrationRequest,
    maker: Caller,
    *,
    ask_first: bool = False,
) -> Job:
    card, model = open_version(store, name, request.version)
    dataset, table = open_dataset(store, request.dataset_id)
    check_recalibration(model, at_rate(options_of(model), request.selection_rate))
    table.without(model.missing).check(_columns(card, model, table))
    pinned = request.model_copy(update={"version": card.version})
    return submit_version(
        store,
        "recalibration",
        pinned,
        dataset_id=dataset.id,
        name=name,
        maker=maker,
        ask_first=ask_first,
    )


def run_recalibration(attempt: Attempt) -> None:
    request = RecalibrationRequest.model_validate(attempt.job.request)
    earlier, model = open_version(attempt.store, attempt.job.model or "", request.version)
    dataset, table = open_dataset(attempt.store, request.dataset_id)
    attempt.report(0.2, "Resetting the biases")
    table = table.without(model.missing)
    frame = table.select(_columns(earlier, model, table)).collect()
    source = None if earlier.imported else _training_dataset(attempt.store, earlier)
    overlap = _overlap(attempt.store, model, source, table) if source else None
    options = at_rate(options_of(model), request.selection_rate)
    model, card = recalibrate(
        model, frame, options, earlier=earlier, overlap=overlap, units=table.units(model.inputs)
    )
    # The cut has moved, so an import's cutoff no longer describes it.
    spec = {name: value for name, value in earlier.spec.items() if name != "cutoff"}
    provenance = Provenance(
        spec=spec | {"selection_rate": options.goal.selection_rate},
        dataset=CardDataset.of(dataset, card),
        left_out=earlier.left_out,
        recalibrated_from=earlier.version,
        training_dataset=source,
        imported=earlier.imported,
    )
    add_version(attempt, earlier.name, model, card, provenance, promote=request.promote)


def _training_dataset(store: Store, card: ModelCard) -> CardDataset | None:
    """The first release's recalibrations did not keep it, but the versions before them may."""
    while card.recalibrated_from and card.training_dataset is None:
        try:
            card = get_card(store, card.name, card.recalibrated_from)
        except NotFoundError:
            return None
    return card.training_dataset or card.dataset


def _overlap(store: Store, model: Model, source: CardDataset, recent: Table) -> Overlap | None:
    if not model.terms.learned or (training := find_table(store, source)) is None:
        return None
    kinds: dict[str, Kind] = {**model.inputs, **dict.fromkeys(model.sensitive, "category")}
    for name in training.names:
        if has_columns(recent.names, [name]) and not has_columns([*kinds, model.target], [name]):
            kinds[name] = "id"
    try:
        trained = (
            training.without(model.missing).select(kinds | {model.target: "category"}).collect()
        )
        return find_overlap(model, trained, recent.select(kinds).collect())
    except InputError:
        return None  # the same bytes, uploaded again and read in another way


def _columns(card: ModelCard, model: Model, table: Table) -> dict[str, Kind]:
    kinds = columns_for(model, table)
    kinds |= dict.fromkeys(model.sensitive, "category")
    needs_labels = card.spec.get("constraint") == "equal_opportunity"
    if needs_labels or has_columns(table.names, [model.target]):
        kinds[model.target] = "category"
    return kinds
