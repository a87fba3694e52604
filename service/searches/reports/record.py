"""What a filed search must record: its scope, its methods, its limits and its source."""

import json

from fairness.audit.results import Finding
from fairness.core.attribute_use import MEANINGS
from fairness.core.errors import listing, quote
from service.searches.schemas import Search

TITLE = "Search for a less discriminatory alternative"

LIMITS = [
    (
        "Other models",
        "Only the candidates listed were tried, on the columns listed. A search that recommends "
        "nothing does not show that no alternative exists, and a recommended candidate need not be "
        "the least discriminatory one.",
    ),
    (
        "Other groups",
        "Each sensitive column is judged alone. Other attributes, intersections of these, and "
        "groups too small to judge may fare worse under an alternative.",
    ),
    (
        "Other applicants",
        "The figures hold for applicants like these, at this share approved. Outcomes are taken as "
        "recorded, with any bias in them.",
    ),
    (
        "Repeated searches",
        "The confirmation is a valid test once. Searching the same file again until something is "
        "confirmed, or until nothing is, voids it. File every search.",
    ),
    (
        "The law",
        "This is not a legal opinion. It does not say whether a gap is unlawful, whether a loss of "
        "accuracy is acceptable, or whether the attribute may be used as it was here.",
    ),
]
METHODS = [
    (
        "Rows",
        "Candidates learn from the training rows, and are ranked on the selection rows. Only the "
        "chosen one and the incumbent meet the confirmation rows.",
    ),
    (
        "Approvals",
        "On each part, every score approves the same share. Applicants tied at the cut share the "
        "last places equally.",
    ),
    (
        "Impact ratio",
        "The lowest approval rate over the highest, within a sensitive column, among the groups "
        "with 30 selection and 30 confirmation rows; then the lowest over the columns.",
    ),
    (
        "Choice",
        "The highest ratio within the limit on AUC, on the selection rows. It is recommended if, "
        "on the confirmation rows, its gain's interval lies above 0, its loss of AUC is within the "
        "limit, and no column's lowest ratio falls significantly.",
    ),
    (
        "Intervals",
        "Paired, at 95%. For AUC, DeLong's. For the ratio, 2,000 resamples of the applicants with "
        "both cuts set anew; every pair of groups must beat the incumbent's worst pair on the "
        "selection rows, so the interval errs on the wide side.",
    ),
]

_RESULTS = ("alternative_found", "nothing_recommended", "alternative_likely")


def topic(finding: Finding) -> str:
    return "The result" if finding.code in _RESULTS else "To weigh with it"


def scope(search: Search) -> list[tuple[str, str]]:
    rows, request = search.rows, search.request
    marks = request.get("trained_on")
    where = f" (where {quote(marks['column'])} is {quote(marks['value'])})" if marks else ""
    unmarked = "Not marked. If any are in this file, it looks more accurate than it is"
    users = sum(each.attribute_use == "training" for each in search.candidates)
    shaped = f", and {MEANINGS['training']} of {users} others" if users else ""
    return [
        ("Incumbent", search.incumbent_name),
        ("Applicants", search.dataset.name),
        ("Favorable when", f"{quote(search.target)} is {listing(request['favorable'])}"),
        ("Groups by", listing(search.sensitive)),
        ("The attribute", f"It {MEANINGS['selection']}{shaped}"),
        ("Share approved", f"{search.selection_rate:.1%}"),
        ("Limit on AUC lost", f"{search.max_auc_loss:g}"),
        (
            "Rows",
            f"{rows.train:,} to train{where}, {rows.select:,} to select, "
            f"{rows.confirm:,} to confirm",
        ),
        *([] if marks else [("Rows that trained the incumbent", unmarked)]),
    ]


def space(search: Search) -> list[tuple[str, str]]:
    """What candidates could, had to and could not use."""
    ways = search.request.get("directions", {})
    directions = (
        f"{name}: {w if isinstance(w, str) else ' < '.join(w)}" for name, w in ways.items()
    )
    return [
        ("Features", ", ".join(search.features)),
        ("Required", ", ".join(search.request.get("required", ())) or "None"),
        ("Directions", "; ".join(directions) or "None"),
        *(("Not offered", f"{each.column}. {each.reason}") for each in search.left_out),
    ]


def provenance(search: Search) -> list[tuple[str, str]]:
    return [
        ("Search id", search.id),
        ("Made", f"{search.created_at:%Y-%m-%d %H:%M:%S} UTC, by {search.created_by}"),
        ("Software", f"Evenhand {search.software_version}"),
        ("SHA-256 of the file", search.dataset.sha256),
        ("Request", json.dumps(search.request, ensure_ascii=False)),
    ]
