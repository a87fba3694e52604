"""The page of what an activity entry names. Only its text says, in every release's entries."""

import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.access.activity import Activity
from service.storage import records

# By an action's first word. These subjects give an id in brackets, after any file's own name.
_BY_ID: dict[str, tuple[str, type[records.CreatedRecord]]] = {
    "dataset": ("/files", records.DatasetRecord),
    "audit": ("/audits", records.AuditRecord),
    "job": ("/jobs", records.JobRecord),
    "batch": ("/batches", records.BatchRecord),
    "seats": ("/seats", records.SelectionRecord),
    "selection": ("/seats", records.SelectionRecord),
}
# These begin with a model's name, and lead to one of its tabs.
_BY_MODEL = {
    **dict.fromkeys(("model", "version"), ""),
    **dict.fromkeys(("outcomes", "decision"), "/monitor"),
    **{tab: f"/{tab}" for tab in ("review", "reasons", "schedule")},
}


def page_of(session: Session, entry: Activity) -> str | None:
    """None if it has no page, or is gone."""
    noun, _, verb = entry.action.partition(".")
    if verb == "deleted":
        return None
    if noun in _BY_ID and (ids := re.findall(r"\(([0-9a-f]{32})\)", entry.subject)):
        folder, table = _BY_ID[noun]
        found = session.scalar(select(table.id).where(table.id == ids[-1]))
        return found and f"{folder}/{found}"
    if noun in _BY_MODEL and (named := re.match(r"([^, ]+)(?:, version (\d+))?", entry.subject)):
        name, version = named.groups()
        versions = select(records.VersionRecord.version).filter_by(name=name)
        if session.scalar(versions.filter_by(version=int(version)) if version else versions):
            return f"/models/{name}" + (f"/versions/{version}" if version else _BY_MODEL[noun])
    return None
