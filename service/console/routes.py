"""The console's router, with every page on it."""

from service.console.pages import (  # noqa: F401
    applicants,
    assets,
    audits,
    batches,
    comparisons,
    decisions,
    files,
    fits,
    home,
    imports,
    jobs,
    models,
    monitor,
    outcomes,
    promotions,
    reviews,
    schedules,
    searches,
    seats,
    sign_in,
    trials,
)
from service.console.routing import answer_unrouted, router

__all__ = ["answer_unrouted", "router"]
