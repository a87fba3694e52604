import json
from typing import Annotated

from fastapi import File, UploadFile
from pydantic import ConfigDict, Field
from pydantic_core import from_json

from fairness.core.errors import InputError
from service.imports.importing import submit_import
from service.imports.schemas import ImportRequest
from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.schemas import Request, example
from service.kit.validation import validated
from service.web.dependencies import CurrentCaller, CurrentStore
from service.web.routing import ADMIN_ONLY, api_router

router = api_router("Imports")

_SCHEMA = ImportRequest.model_json_schema()
_FIELDS = "\n".join(
    f"- `{name}`: {field.get('description', '')}" for name, field in _SCHEMA["properties"].items()
)


class ModelUpload(Request):
    model_config = ConfigDict(extra="forbid") | example(
        file="scorecard.csv", spec=json.dumps(_SCHEMA["examples"][0])
    )

    file: UploadFile = Field(
        description="XGBoost's JSON or UBJSON, LightGBM's text, ONNX, or a scorecard table."
    )
    spec: str | UploadFile = Field(description=f"A JSON object, with these fields.\n\n{_FIELDS}")

    def request(self) -> ImportRequest:
        text = self.spec if isinstance(self.spec, str) else self.spec.file.read(2**20)
        try:
            given = from_json(text)
        except ValueError as error:
            raise InputError(
                "invalid_json", f"`spec` is not valid JSON: {error}.", "spec"
            ) from None
        return validated(ImportRequest, given)


@router.post("/v1/imports", status_code=202, openapi_extra=ADMIN_ONLY)
async def import_model(
    upload: Annotated[ModelUpload, File()],
    store: CurrentStore,
    caller: CurrentCaller,
    submit: Submitter,
) -> Job:
    """Queue the import of a model that was trained elsewhere, as the next version of `name`."""
    file = upload.file
    return await submit(
        submit_import, store, file.file, file.filename or "", upload.request(), caller
    )
