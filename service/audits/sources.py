"""The log that a request names: a dataset, its own records, or a model's decisions."""

import hashlib
import json
from datetime import timedelta
from typing import Any

import polars as pl

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from service.audits.auditing import Data
from service.audits.schemas import AuditOptions, AuditRequest, Source
from service.datasets.catalog import open_dataset
from service.decisions.catalog import count_not_real, group_columns, log_frame
from service.kit.ids import now
from service.storage.store import Store


def open_source(store: Store, request: AuditRequest) -> tuple[Data, AuditOptions, Source]:
    """Return the log, the request with any defaults that the log gives, and what to keep of it."""
    if request.dataset_id is not None:
        dataset, table = open_dataset(store, request.dataset_id)
        source = Source(
            kind="dataset",
            name=dataset.name,
            rows=dataset.rows,
            sha256=dataset.sha256,
            notes=dataset.notes,
        )
        return table, request, source
    if request.model is not None:
        return _model_log(store, request.model, request)
    records = request.records or []
    canonical = json.dumps(records, sort_keys=True, separators=(",", ":"))
    sha256 = hashlib.sha256(canonical.encode()).hexdigest()
    source = Source(kind="records", name="Inline records", rows=len(records), sha256=sha256)
    return records, request, source


def _model_log(store: Store, name: str, request: AuditRequest) -> tuple[Data, AuditOptions, Source]:
    """Everything comes from the log itself, so a deleted model can still be audited."""
    period: dict[str, Any] = {key: getattr(request, key) for key in ("version", "since", "until")}
    log, notes = log_frame(store, name, **period), []
    if left_out := count_not_real(store, name, **period):
        notes.append(f"Left out as trials or voided: {left_out:,} of the logged decisions.")
    days = store.settings.retention_days
    if days and request.since and request.since < (cutoff := now() - timedelta(days=days)):
        notes.append(f"Decisions from before {cutoff:%Y-%m-%d %H:%M} UTC had expired.")
    if log.is_empty():
        detail = (
            f"Model {quote(name)} has no logged decision to audit. "
            "If you gave `version`, `since` or `until`, widen them."
        )
        raise InputError("no_rows", " ".join([detail, *notes]), "model")
    # Newest first, since the latest version's sensitive columns are the default.
    logged = [
        json.loads(text)
        for text in log["sensitive"].drop_nulls().reverse().unique(maintain_order=True)
    ]
    if not logged:
        detail = (
            f"None of these decisions of {quote(name)} has a group. "
            "Attach groups to them, along with their outcomes, and audit again."
        )
        raise InputError("no_groups", detail, "model")
    sensitive = {identity(column): column for group in logged[::-1] for column in group}

    decisions = log["decision"].unique()
    facts = log.drop("sensitive").with_columns(
        pl.col("decision").replace_strict(decisions, [str(json.loads(text)) for text in decisions])
    )
    # A sensitive column keeps its name, even if the log has a column of that name too.
    names = {
        column: f"logged_{column}" if column in sensitive else column for column in facts.columns
    }
    groups = group_columns(log["sensitive"], list(sensitive.values()))
    defaults: dict[str, Any] = {"sensitive": list(logged[0])}
    if request.decision is None and request.score is None:
        defaults |= _own_decisions(facts, names, request)
        defaults |= {"recommended": names["recommended"]} if facts["reviewed"].any() else {}
    if (request.recommended or defaults.get("recommended")) == names["recommended"]:
        defaults["recommended_favorable"] = True
    if request.truth is None and request.truth_favorable is None and facts["outcome"].count():
        defaults |= {"truth": names["outcome"], "truth_favorable": True}

    absent = {field: value for field, value in defaults.items() if getattr(request, field) is None}
    versions = ", ".join(map(str, log["version"].unique().sort()))
    source = Source(kind="model", name=f"{name}, version {versions}", rows=log.height, notes=notes)
    return facts.rename(names).hstack(groups), request.model_copy(update=absent), source


def _own_decisions(
    facts: pl.DataFrame, names: dict[str, str], request: AuditRequest
) -> dict[str, Any]:
    """The model's own words for its decisions, unless its versions disagree on them."""
    if request.favorable is not None:
        return {"decision": names["decision"]}
    words = dict(facts.group_by("favorable").agg(pl.col("decision").unique()).iter_rows())
    favorable, unfavorable = words.get(True, []), words.get(False, [])
    if len(favorable) == len(unfavorable) == 1 and identity(*favorable) != identity(*unfavorable):
        return {"decision": names["decision"], "favorable": favorable[0]}
    return {"decision": names["favorable"], "favorable": True}
