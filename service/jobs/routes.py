import asyncio
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ParamSpec

from fastapi import Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from service.jobs import catalog
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.storage.store import Store
from service.web.dependencies import CurrentStore, PagingQuery, caller_of
from service.web.parts import provided
from service.web.routing import ANY_ROLE, api_router

router = api_router("Jobs")

P = ParamSpec("P")
Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the job to end.")]

_POLL_SECONDS = 0.1


@dataclass
class Watcher:
    """Waits for jobs to end, until the server stops."""

    store: Store
    stopping: threading.Event

    async def after(self, job_id: str, wait: float) -> Job:
        deadline = time.monotonic() + wait
        while True:
            job = await run_in_threadpool(catalog.get_job, self.store, job_id)
            if job.ended or time.monotonic() >= deadline or self.stopping.is_set():
                return job
            await asyncio.sleep(_POLL_SECONDS)


CurrentWatcher = Annotated[Watcher, provided(Watcher)]


@dataclass
class _Submitter:
    """Answers with a new job, once it has ended if the caller waits that long."""

    watcher: CurrentWatcher
    response: Response
    wait: Wait = 0

    async def __call__(self, submit: Callable[P, Job], *args: P.args, **kwargs: P.kwargs) -> Job:
        job = await run_in_threadpool(submit, *args, **kwargs)
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return await self.watcher.after(job.id, self.wait) if self.wait else job


Submitter = Annotated[_Submitter, Depends()]


def prefers_job(prefer: str) -> bool:
    return "respond-async" in re.split(r"[\s,;]+", prefer.lower())


def accepted(job: Job) -> Response:
    """The answer to a caller who preferred a job."""
    headers = {"Location": f"/v1/jobs/{job.id}", "Preference-Applied": "respond-async"}
    return JSONResponse(job.model_dump(mode="json"), 202, headers)


@router.get("/v1/jobs", openapi_extra=ANY_ROLE)
def list_jobs(store: CurrentStore, paging: PagingQuery) -> Page[Job]:
    return catalog.list_jobs(store, paging)


@router.get("/v1/jobs/{job_id}", openapi_extra=ANY_ROLE)
async def get_job(job_id: str, watcher: CurrentWatcher, wait: Wait = 0) -> Job:
    """Return the job as soon as it ends or the wait is over."""
    return await watcher.after(job_id, wait)


@router.post("/v1/jobs/{job_id}/cancel", openapi_extra=ANY_ROLE)
def cancel_job(job_id: str, store: CurrentStore, request: Request) -> Job:
    """Stop a job. An admin may stop any; other callers, their own."""
    return catalog.cancel_job(store, job_id, caller_of(request))
