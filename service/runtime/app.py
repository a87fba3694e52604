"""The HTTP application: every feature's routes over the parts that they share."""

import threading
from importlib.metadata import version

from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from service.access import routes as activity
from service.access.door import Door
from service.applicants import routes as applicants
from service.audits import routes as audits
from service.batches import routes as batches
from service.comparisons import routes as comparisons
from service.console import routes as console
from service.datasets import routes as datasets
from service.decisions import routes as decisions
from service.decisions.writer import LogWriter
from service.imports import routes as imports
from service.inference import routes as inference
from service.jobs import routes as jobs
from service.models import routes as models
from service.monitoring import health
from service.monitoring import routes as monitoring
from service.notices import routes as notices
from service.outcomes import routes as outcomes
from service.predictions import routes as predictions
from service.predictions.deciding import Predictor
from service.predictions.serving import ServedModels
from service.schedules import routes as schedules
from service.searches import routes as searches
from service.selections import routes as selections
from service.storage.store import Store
from service.validation import routes as validation
from service.web import openapi
from service.web.direct import DirectDispatch
from service.web.metrics import Metrics
from service.web.observer import RequestObserver
from service.web.parts import Parts
from service.web.problems import answer_with_problem
from service.web.roles import Gate

FEATURES = (
    inference,
    datasets,
    models,
    validation,
    imports,
    predictions,
    jobs,
    batches,
    selections,
    comparisons,
    searches,
    audits,
    schedules,
    decisions,
    notices,
    outcomes,
    applicants,
    activity,
    monitoring,
    health,
    console,
)


def _assemble(store: Store, stopping: threading.Event) -> Parts:
    log, metrics, door = LogWriter(store.database), Metrics(), Door(store)
    return {
        Store: store,
        Gate: door,
        Door: door,
        Metrics: metrics,
        Predictor: Predictor(store, ServedModels(store), log, metrics),
        health.Readiness: health.Readiness(store, log),
        jobs.Watcher: jobs.Watcher(store, stopping),
    }


def create_app(store: Store, stopping: threading.Event) -> ASGIApp:
    """Setting `stopping` ends long polls, which would otherwise hold up a stop."""
    app = FastAPIOffline(
        title="Evenhand",
        version=version("evenhand"),
        summary="Fit, serve and audit decisions that are independent of a sensitive attribute.",
        redoc_url=None,
        # Nothing may leave the machine, whatever the environment asks of FastAPI or Swagger UI.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.parts = parts = _assemble(store, stopping)
    app.add_exception_handler(HTTPException, answer_with_problem)
    app.add_exception_handler(404, console.answer_unrouted)
    # `include_router` would build each route again at the first request, and decisions would wait.
    app.router.routes += [route for feature in FEATURES for route in feature.router.routes]
    openapi.describe_errors_and_keys(app)
    return RequestObserver(DirectDispatch(app, predictions.router), parts[Metrics])
