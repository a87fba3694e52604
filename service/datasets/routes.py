from typing import Annotated

from fastapi import File, Response, UploadFile
from pydantic import ConfigDict

from service.datasets import catalog
from service.datasets.estimates import submit_estimate
from service.datasets.schemas import Dataset, EstimateRequest
from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.kit.schemas import example
from service.tables import ReadOptions
from service.web.dependencies import Actor, CurrentStore, PagingQuery
from service.web.routing import ADMIN_ONLY, ANY_ROLE, api_router

router = api_router("Datasets")


class Upload(ReadOptions):
    model_config = ConfigDict(extra="forbid") | example(file="loans.csv")

    file: UploadFile

    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"file"}))


@router.post("/v1/datasets", status_code=201, openapi_extra=ANY_ROLE)
def upload_dataset(
    upload: Annotated[Upload, File()], store: CurrentStore, actor: Actor, response: Response
) -> Dataset:
    """Store a CSV, spreadsheet, Parquet, JSON, SAS, Stata or SPSS file, plain, gzip or zip."""
    name = upload.file.filename or ""
    dataset = catalog.create_dataset(store, upload.file.file, name, upload.read_options(), actor)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("/v1/datasets", openapi_extra=ANY_ROLE)
def list_datasets(store: CurrentStore, paging: PagingQuery) -> Page[Dataset]:
    return catalog.list_datasets(store, paging)


@router.get("/v1/datasets/{dataset_id}", openapi_extra=ANY_ROLE)
def get_dataset(dataset_id: str, store: CurrentStore) -> Dataset:
    return catalog.get_dataset(store, dataset_id)


@router.post("/v1/datasets/{dataset_id}/estimates", status_code=202, openapi_extra=ANY_ROLE)
async def post_estimate(
    dataset_id: str, body: EstimateRequest, store: CurrentStore, actor: Actor, submit: Submitter
) -> Job:
    """Queue a job that estimates race by BISG. Its result is a new dataset, with `p_` columns."""
    return await submit(submit_estimate, store, dataset_id, body, actor)


@router.delete("/v1/datasets/{dataset_id}", status_code=204, openapi_extra=ADMIN_ONLY)
def delete_dataset(dataset_id: str, store: CurrentStore, actor: Actor) -> None:
    """Models and audits made from the dataset stay. A dataset that a job needs is refused."""
    catalog.delete_dataset(store, dataset_id, actor)
