"""Starting a form from earlier settings, which its address names in `like`."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

from pydantic import BaseModel

from fairness.core.errors import quote
from service.audits.catalog import get_audit
from service.console.controls import besides, fill
from service.console.forms import Form
from service.console.visits import Visit
from service.kit.errors import NotFoundError
from service.models.catalog import get_card
from service.searches.catalog import get_search
from service.storage.records import JobRecord
from service.storage.store import require


def earlier_request(visit: Visit, kind: str) -> dict[str, Any]:
    """Empty if none is named. It must be of the form's own `kind`, which the role may see."""
    if (like := visit.form.pop("like")) is None:
        return {}
    match like.split("/"):
        case ["models", name, version] if version.isdecimal() and not version[9:]:
            card = get_card(visit.store, name, int(version))
            if kind == "import" and card.imported:
                return card.spec | {"name": name, "features": []}  # the next file has its own
            if kind == "fit" and not card.imported:
                return card.spec | {"name": name}
        case ["audits", audit_id] if kind == "audit":
            return get_audit(visit.store, audit_id).request
        case ["searches", search_id] if kind == "search":
            return get_search(visit.store, search_id).request
        case ["jobs", job_id]:
            with visit.store.database.reading() as session:
                if (job := require(session, JobRecord, job_id, "job")).kind == kind:
                    return job.request
    raise NotFoundError("not_found", f"There are no settings {quote(like)} for this form.")


def fill_again(visit: Visit, kind: str, schema: type[BaseModel]) -> None:
    """For a form that has a control for each field of its request."""
    request = earlier_request(visit, kind)
    visit.form.extend(fill(besides(schema, ["dataset_id"]), request))


def fill_period(form: Form, request: dict[str, Any]) -> set[str]:
    """Return the ends that the form can hold, which are those at midnight."""
    held = set()
    for end, days_earlier in (("since", 0), ("until", 1)):
        if end in request and (moment := datetime.fromisoformat(request[end])).time() == time():
            form.extend([(end, str(moment.date() - timedelta(days_earlier)))])
            held.add(end)
    return held


def note_unheld(form: Form, fields: Iterable[str]) -> None:
    """A setting that the form has no place for must not vanish unseen."""
    if named := ", ".join(f"`{field}`" for field in fields):
        form.notices.append(f"This form cannot hold the earlier {named}. Use the API to keep that.")
