"""Between the protocol's tensors, one for each column, and records and their decisions."""

from typing import Any

from fairness.core.errors import InputError, listing, quote
from fairness.model import Model
from fairness.scorers.imported import Imported
from fairness.serving.unfamiliar import joined_codes
from service.inference.schemas import Datatype, InferRequest, InferResponse, Tensor, TensorMetadata
from service.kit.schemas import check_record_count, label_text
from service.kit.settings import Limits
from service.predictions.schemas import Prediction, Predictions

_OUTPUTS: dict[str, Datatype] = {
    "decision": "BYTES",
    "favorable": "BOOL",
    "score": "FP64",
    "bias": "FP64",
    "decision_id": "BYTES",
}
_OF_IMPORTS: dict[str, Datatype] = {**_OUTPUTS, "output": "FP64"}
# Clients count on the outputs above, so these are sent only if they are asked for.
_CODES = "warning_codes"
_EVERY: dict[str, Datatype] = {**_OF_IMPORTS, _CODES: "BYTES", "review": "BOOL"}


def input_metadata(model: Model) -> list[TensorMetadata]:
    """The tensors that a model cannot do without."""
    needed: dict[str, Datatype] = {
        name: "FP64" if kind == "number" else "BYTES" for name, kind in model.inputs.items()
    }
    if model.uses_sensitive_at_decision:
        needed |= dict.fromkeys(model.sensitive, "BYTES")
    if model.id_column:
        needed[model.id_column] = "BYTES"
    return _metadata(needed)


def output_metadata(model: Model) -> list[TensorMetadata]:
    return _metadata(_OF_IMPORTS if isinstance(model.scorer, Imported) else _OUTPUTS)


def _metadata(datatypes: dict[str, Datatype]) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=name, datatype=kind, shape=[-1]) for name, kind in datatypes.items()
    ]


def read_records(request: InferRequest, limits: Limits) -> list[dict[str, Any]]:
    first = request.inputs[0]
    check_record_count(len(first.data), limits, "data")
    columns: dict[str, list[Any]] = {}
    for tensor in request.inputs:
        if tensor.name in columns:
            raise _invalid(tensor, "is given twice. Send each column once.")
        columns[tensor.name] = _column(tensor)
        if len(tensor.data) != len(first.data):
            rows = f"has {len(tensor.data):,} rows, and {quote(first.name)} has {len(first.data):,}"
            raise _invalid(tensor, f"{rows}. Each needs one value for every applicant.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _column(tensor: Tensor) -> list[Any]:
    rows = len(tensor.data)
    if not rows or tensor.shape not in ([rows], [rows, 1]):
        raise _invalid(
            tensor,
            f"has the shape {quote(tensor.shape)} and {rows:,} items of data. Send one tensor for "
            "each column, of the shape [N] or [N, 1], for N applicants and at least one.",
        )
    return [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in tensor.data]


def _invalid(tensor: Tensor, fault: str) -> InputError:
    return InputError("invalid_tensor", f"The tensor {quote(tensor.name)} {fault}", "inputs")


def wanted_outputs(request: InferRequest) -> list[str]:
    """Empty for the usual ones. `output` is null unless the model was imported."""
    names = list(dict.fromkeys(output.name for output in request.outputs or ()))
    known = [*_EVERY]
    if unknown := [name for name in names if name not in known]:
        detail = f"There is no output {listing(unknown)}. The outputs are {listing(known)}."
        raise InputError("unknown_output", detail, "outputs")
    return names


def respond(answer: Predictions, outputs: list[str], request_id: str | None) -> InferResponse:
    outputs = outputs or list(_OUTPUTS if answer.predictions[0].output is None else _OF_IMPORTS)
    return InferResponse(
        model_name=answer.model,
        model_version=str(answer.version),
        id=request_id,
        parameters=_warnings(answer.predictions),
        outputs=[_output(name, answer.predictions) for name in outputs],
    )


def _output(name: str, predictions: list[Prediction]) -> Tensor:
    if name == _CODES:
        codes = [joined_codes(each.warnings) for each in predictions]
        return Tensor(name=name, datatype="BYTES", shape=[len(codes)], data=codes)
    data = [getattr(prediction, name) for prediction in predictions]
    if _EVERY[name] == "BYTES":
        data = list(map(label_text, data))
    return Tensor(name=name, datatype=_EVERY[name], shape=[len(data)], data=data)


def _warnings(predictions: list[Prediction]) -> dict[str, str] | None:
    warned = [(row, each.warnings[0]) for row, each in enumerate(predictions, 1) if each.warnings]
    if not warned:
        return None
    row, warning = warned[0]
    return {
        "warning": f"Record {row:,}: {warning.message} Records with a warning: {len(warned):,}.",
        _CODES: joined_codes(warning for each in predictions for warning in each.warnings),
    }
