"""An import: checked and queued by the API, which reads only the file's first bytes."""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import PureWindowsPath
from typing import Any, BinaryIO

from fairness.core.errors import InputError, listing, quote
from fairness.data.categories import categorize
from fairness.data.directions import by_column
from fairness.data.outcomes import Labels
from fairness.learners.imported import AlreadyTrained
from fairness.methods.options import Options, resolve_options
from fairness.model.task import Task, outline_of
from fairness.scorers.imported import ENGINES
from fairness.scorers.imported.inputs import Columns, Opened
from fairness.workflows.importing import Claims, import_model
from service.datasets.catalog import open_dataset
from service.imports.formats import format_of, open_model
from service.imports.schemas import CUT_OPTIONS, ImportJob, ImportRequest
from service.jobs.attempts import Attempt
from service.jobs.catalog import get_job
from service.jobs.schemas import Job
from service.kit.errors import TooLargeError
from service.kit.schemas import as_list, label_text
from service.kit.settings import Settings
from service.models.columns import has_columns
from service.models.planning import missing_codes
from service.models.policy import check_allowed
from service.models.releasing import add_version, submit_version
from service.models.schemas import CardDataset, ModelFile, Provenance
from service.storage.store import Store
from service.storage.volume import sha256_of
from service.tables import Kind, Table
from service.web.roles import Caller

_NO_OUTCOMES = Labels(("favorable",), ("unfavorable",))


def submit_import(
    store: Store,
    upload: BinaryIO,
    name: str,
    request: ImportRequest,
    maker: Caller,
    *,
    ask_first: bool = False,
) -> Job:
    dataset, table = open_dataset(store, request.dataset_id)
    name = PureWindowsPath(name).name[-255:] or "upload"
    with store.volume.workspace() as folder:
        path = folder / "model.upload"
        with path.open("wb") as copy:
            shutil.copyfileobj(upload, copy)
        if path.stat().st_size > (limit := store.settings.max_model_bytes):
            detail = f"The file is over the {limit:,} bytes that EVENHAND_MAX_MODEL_BYTES allows."
            raise TooLargeError("model_too_large", detail, "file")
        file = ModelFile(name, format_of(path, name), sha256_of(path))
        ENGINES[file.format].require_packages()
        task, options, kinds = _plan(table, request, store.settings)
        outline_of(table.select(kinds).collect(), task, options)
        kept = store.volume.keep(path, "imports")
    try:
        queued = ImportJob(**request.model_dump(), upload=kept, file=file)
        return submit_version(
            store,
            "import",
            queued,
            dataset_id=dataset.id,
            name=request.name,
            maker=maker,
            ask_first=ask_first,
        )
    except InputError:
        store.volume.remove(kept)
        raise


def run_import(attempt: Attempt) -> None:
    """Housekeeping removes the upload of a job that ends in any other way."""
    request = ImportJob.model_validate(attempt.job.request)
    try:
        _import(attempt, request)
    except InputError as error:
        attempt.fail(error)
    if get_job(attempt.store, attempt.job.id).ended:
        attempt.store.volume.remove(request.upload)


def _import(attempt: Attempt, request: ImportJob) -> None:
    store = attempt.store
    dataset, table = open_dataset(store, request.dataset_id)
    task, options, kinds = _plan(table, request, store.settings)
    table = table.without(task.missing)
    attempt.report(0.1, "Opening the file")
    path = store.volume.path(request.upload)
    opened = open_model(store, path, request.file.name, _columns(table, request))
    check = request.check_column and table.column(request.check_column).name
    inputs = _inputs(opened, request, {task.target: "target", check: "check_column"})
    if inputs.keys() & task.sensitive:
        check_allowed(store.settings, "decision", "file")
    task = replace(task, features=tuple(inputs), units=table.units(inputs))
    model, card = import_model(
        opened,
        table.select(inputs | kinds).collect(),
        task,
        options,
        Claims(request.higher_is_favorable, request.cutoff, check),
        progress=attempt.report,
    )
    spec: dict[str, Any] = {
        "target": task.target or None,
        **{name: list(own) if task.target else [] for name, own in vars(task.labels).items()},
        "sensitive": list(task.sensitive),
        "reference": card.reference,
        "features": list(inputs),
        "categorical": [name for name, kind in inputs.items() if kind == "category"],
        **request.model_dump(include={"higher_is_favorable", "cutoff", "categories"}),
        "check_column": check,
        **({"missing": request.missing} if model.missing else {}),
        **options.as_spec(),
    }
    # These played no part.
    spec.pop("calibration", None)
    if not (task.target and options.method.promises_parity):
        del spec["objective"]
    provenance = Provenance(
        spec=spec, dataset=CardDataset.of(dataset, card), left_out=[], imported=request.file
    )
    add_version(attempt, request.name, model, card, provenance, promote=request.promote)


def _plan(
    table: Table, request: ImportRequest, settings: Settings
) -> tuple[Task, Options, dict[str, Kind]]:
    """All that does not depend on the file, with the columns that the request itself names."""
    roles: dict[str, Kind] = {"target": "category", "sensitive": "category"}
    roles |= {"id_column": "id", "check_column": "number"}
    named: dict[str, list[str]] = {
        field: [table.column(each, field=field).name for each in as_list(getattr(request, field))]
        for field in roles
    }
    kinds: dict[str, Kind] = {}
    for field, names in named.items():
        for name in names:
            if name in kinds:
                detail = f"Column {quote(name)} is named again in `{field}`. Name it once."
                raise InputError("invalid_columns", detail, field)
            kinds[name] = roles[field]
    given = request.model_dump(include={"method", *CUT_OPTIONS})
    given |= {"id_column": next(iter(named["id_column"]), None), "learner": AlreadyTrained()}
    options = resolve_options(given)
    if request.objective is not None and not options.method.promises_parity:
        detail = "`objective` does not apply to one cut, which `cutoff` or `selection_rate` sets."
        raise InputError("option_not_applicable", detail, "objective")
    check_allowed(settings, options.method.attribute_use)
    labels = Labels(
        as_list(request.favorable), as_list(request.unfavorable), as_list(request.ignore)
    )
    task = Task(
        target=next(iter(named["target"]), ""),
        labels=labels if named["target"] else _NO_OUTCOMES,
        sensitive=tuple(named["sensitive"]),
        features=(),
        reference=request.reference,
        max_groups=settings.max_groups,
        missing=missing_codes(
            table, request.missing, {name: role for role, own in named.items() for name in own}
        ),
    )
    return task, options, kinds


def _columns(table: Table, request: ImportRequest) -> Columns:
    @cache
    def values(name: str) -> tuple[str, ...]:
        return categorize(table.select({name: "category"}).collect().to_series()).labels

    given = {name: [*map(label_text, own)] for name, own in (request.categories or {}).items()}
    return Columns(
        table.names,
        {each.name for each in table.profile.columns if each.type == "number" or not each.distinct},
        values,
        request.features,
        by_column(given, lambda name: table.column(name, field="categories").name, "categories"),
    )


def _inputs(opened: Opened, request: ImportJob, others: dict[str | None, str]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {
        each.column: "number" if each.numbers is None else "category" for each in opened.inputs
    }
    for name in kinds.keys() & others.keys():
        detail = f"The model has {quote(name)} as an input, so it cannot be `{others[name]}`."
        raise InputError("invalid_columns", detail, others[name])
    is_trees = request.file.format in ("xgboost", "lightgbm")
    coded = [name for name, kind in kinds.items() if kind == "category" and is_trees]
    if unused := [name for name in request.categories or () if not has_columns(coded, [name])]:
        detail = f"`categories` is for the inputs of trees, and does not suit {listing(unused)}."
        raise InputError("option_not_applicable", detail, "categories")
    return kinds
