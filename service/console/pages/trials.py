"""Trying one made-up applicant. Nothing reaches the decision log or the monitor."""

from collections.abc import Iterator

import numpy as np
from fastapi import Response

from fairness.core.errors import InputError, quote
from fairness.model import Model
from fairness.serving.deciding import Decider
from fairness.serving.results import Applicant, InputWarning
from fairness.serving.unfamiliar import other_unit
from service.console.forms import Form
from service.console.routing import PREDICTORS, form_page
from service.console.visits import Visit
from service.models.catalog import open_version
from service.web.dependencies import VersionInPath


@form_page("/models/{name}/versions/{version}/try", PREDICTORS, personal=True)
def try_applicant(visit: Visit, name: str, version: VersionInPath) -> Response:
    card, model = open_version(visit.store, name, version, trial=True)
    decision = None
    # A trial changes nothing, so the page that the POST leads to makes it again.
    if visit.form.fields:
        with visit.form.catching():
            applicant = _read(visit.form, model)
            applicant.warnings.extend(_stray_percent_signs(visit.form, model, applicant))
            [decision] = Decider(model).decide([applicant], explain=not model.scorer.no_reasons)
    return visit.show("models/trial.html", card=card, model=model, decision=decision)


def _read(form: Form, model: Model) -> Applicant:
    record = _applicant(form, model)
    try:
        return Decider(model).read([record])[0]
    except InputError as error:
        controls = {column: f"input.{place}" for place, column in enumerate(model.inputs)}
        named = (control for column, control in controls.items() if quote(column) in error.detail)
        detail = error.detail.removeprefix("Record 1: ")
        raise InputError(error.code, detail, next(named, "group")) from None


def _applicant(form: Form, model: Model) -> dict[str, object]:
    record: dict[str, object] = {}
    for place, (column, kind) in enumerate(model.inputs.items()):
        record[column] = (form.number if kind == "number" else form.text)(f"input.{place}")
    if model.uses_sensitive_at_decision:
        for place, column in enumerate(model.sensitive):
            record[column] = form.required(f"group.{place}", f"the applicant's {column}")
    if model.id_column:
        record[model.id_column] = form.required("applicant_id", "an id to draw the lottery from")
    return record


def _stray_percent_signs(form: Form, model: Model, applicant: Applicant) -> Iterator[InputWarning]:
    """The form reads 35% as 0.35, which is wrong for a model that learned from 35."""
    for place, (feature, number) in enumerate(zip(model.features, applicant.encoded, strict=True)):
        in_percent = feature.is_number and (form.trimmed(f"input.{place}") or "").endswith("%")
        if in_percent and number and (warning := other_unit(feature, "%", np.array([number]))):
            yield warning
