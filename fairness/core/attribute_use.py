"""How far a rule uses the sensitive attribute."""

from typing import Literal, get_args

AttributeUse = Literal["none", "selection", "training", "decision"]

MEANINGS: dict[AttributeUse, str] = {
    "none": "only measures the gap",
    "selection": "chose among models that never saw it",
    "training": "shaped the score",
    "decision": "is read when deciding",
}


def exceeds(use: AttributeUse, limit: AttributeUse) -> bool:
    ladder = get_args(AttributeUse)
    return ladder.index(use) > ladder.index(limit)


def of_first_release(method: str) -> AttributeUse:
    """What it stored names only the method."""
    blind: dict[str, AttributeUse] = {"baseline": "none", "group_blind": "training"}
    return blind.get(method, "decision")
