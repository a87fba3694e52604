"""The installation's rule on decisions that read the sensitive attribute."""

from service.kit.errors import ForbiddenError
from service.kit.settings import Settings


def check_allowed(settings: Settings, uses_sensitive_at_decision: bool) -> None:
    if uses_sensitive_at_decision and not settings.allow_group_aware:
        raise ForbiddenError(
            "group_aware_not_allowed",
            "This rule reads the sensitive attribute when it decides, which "
            "EVENHAND_ALLOW_GROUP_AWARE=false forbids. Fit with the method `group_blind`.",
            "method",
        )
