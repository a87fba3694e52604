"""The protocol's messages. Unlike the rest of the API, they may carry fields that are not used."""

from typing import Any, Literal

from pydantic import BaseModel, Field, StrictBool, StrictInt

from service.kit.schemas import FailingFast, Trial, example

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]


class TensorMetadata(FailingFast):
    name: str
    datatype: Datatype
    shape: list[StrictInt]


class Tensor(TensorMetadata):
    data: list[Any]


class RequestedOutput(BaseModel):
    name: str


class InferParameters(BaseModel):
    id_column: str | None = Field(default=None, description="The tensor of your applicant ids.")
    strict: StrictBool = Field(default=False, description="Refuse a record that has a warning.")
    trial: Trial = False


class InferRequest(FailingFast):
    model_config = example(
        inputs=[
            {"name": "sex", "datatype": "BYTES", "shape": [1], "data": ["Female"]},
            {"name": "income", "datatype": "FP64", "shape": [1], "data": [52000]},
        ]
    )

    id: str | None = None
    parameters: InferParameters | None = None
    inputs: list[Tensor] = Field(min_length=1, description="One tensor for each column.")
    outputs: list[RequestedOutput] | None = Field(
        default=None, description="Default: all but `warning_codes` and `review`."
    )


class InferResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] | None = Field(
        default=None, description="`warning` and `warning_codes`, if any."
    )
    outputs: list[Tensor]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerLive(BaseModel):
    live: bool = True


class ServerReady(ServerLive):
    ready: bool = True


class ModelReady(BaseModel):
    name: str
    ready: bool = True


class InferenceError(BaseModel):
    error: str
