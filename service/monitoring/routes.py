from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from service.monitoring.health import CurrentReadiness
from service.monitoring.monitor import monitor_model
from service.monitoring.schemas import Monitor, MonitorQuery
from service.monitoring.state import SharedState
from service.web.dependencies import CurrentStore, NameInPath
from service.web.metrics import Metrics
from service.web.parts import provided
from service.web.roles import Role
from service.web.routing import allow, api_router

router = api_router("Monitoring")


@router.get("/v1/models/{name}/monitor", openapi_extra=allow(Role.AUDITOR))
def get_monitor(
    name: NameInPath, query: Annotated[MonitorQuery, Query()], store: CurrentStore
) -> Monitor:
    """Each group's rate, CVS, NMI and score drift per window, with alerts, latest first."""
    return monitor_model(store, name, query)


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra=allow(Role.AUDITOR))
def get_metrics(
    metrics: Annotated[Metrics, provided(Metrics)], store: CurrentStore, readiness: CurrentReadiness
) -> Response:
    """Traffic, latency, jobs, decisions per group and the monitor's alerts, for Prometheus."""
    text = generate_latest(metrics.registry) + generate_latest(SharedState(store, readiness))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
