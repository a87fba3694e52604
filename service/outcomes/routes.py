from fastapi import Response

from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.outcomes import catalog
from service.outcomes.attaching import submit_outcome_file
from service.outcomes.schemas import OutcomeFile, OutcomeFileRequest
from service.web.dependencies import Actor, CurrentStore, NameInPath
from service.web.roles import Role
from service.web.routing import ANY_ROLE, allow, api_router

router = api_router("Decision log")


@router.post(
    "/v1/models/{name}/outcome-files", status_code=202, openapi_extra=allow(Role.PREDICTOR)
)
async def post_outcome_file(
    name: NameInPath, body: OutcomeFileRequest, store: CurrentStore, actor: Actor, submit: Submitter
) -> Job:
    """Queue a job that attaches a dataset's true outcomes and groups to logged decisions."""
    return await submit(submit_outcome_file, store, name, body, actor)


@router.get("/v1/outcome-files/{file_id}", openapi_extra=ANY_ROLE)
def get_outcome_file(file_id: str, store: CurrentStore) -> OutcomeFile:
    """It has the id of its job, and is there even if unmatched rows failed the job."""
    return catalog.get_outcome_file(store, file_id)


@router.get(
    "/v1/outcome-files/{file_id}/unmatched",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
    openapi_extra=ANY_ROLE,
)
def get_unmatched(file_id: str, store: CurrentStore) -> Response:
    """Every unmatched row's number, id and problem, as CSV."""
    return catalog.download_unmatched(store, file_id)
