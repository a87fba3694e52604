"""The operator's limits: how far a rule may use the sensitive attribute, and who must agree."""

from fairness.core.attribute_use import MEANINGS, AttributeUse, exceeds
from fairness.methods import METHODS
from service.kit.errors import ConflictError, ForbiddenError
from service.kit.settings import Settings

_INSTEAD = {
    "none": "Fit with the method `baseline`.",
    "selection": "Fit with the method `baseline`, or search with `attribute_use` 'selection'.",
    "training": "Fit with the method `group_blind` or `gap_penalty`.",
}


def highest_use(settings: Settings) -> AttributeUse:
    stated = settings.max_attribute_use
    return "training" if stated == "decision" and not settings.allow_group_aware else stated


def allows(settings: Settings, method: str) -> bool:
    return not exceeds(METHODS[method].attribute_use, highest_use(settings))


def check_allowed(settings: Settings, use: AttributeUse, field: str = "method") -> None:
    if not exceeds(use, limit := highest_use(settings)):
        return
    stated = limit == settings.max_attribute_use
    setting = f"MAX_ATTRIBUTE_USE={limit}" if stated else "ALLOW_GROUP_AWARE=false"
    raise ForbiddenError(
        "group_aware_not_allowed" if use == "decision" else "attribute_use_not_allowed",
        f"For this rule the sensitive attribute {MEANINGS[use]}, which EVENHAND_{setting} "
        f"forbids. {_INSTEAD[limit]}",
        field,
    )


def may_decide(settings: Settings, *, approved: bool, live: bool) -> bool:
    """A live version without approval was live before one was required."""
    return approved or live or not settings.require_approval


def not_approved(subject: str, field: str = "version") -> ConflictError:
    return ConflictError(
        "not_approved",
        f"{subject} is not approved. Under EVENHAND_REQUIRE_APPROVAL, someone other than its maker "
        "must approve it before it goes live or makes any decision but a trial.",
        field,
    )
