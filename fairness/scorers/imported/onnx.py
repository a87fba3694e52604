"""ONNX graphs, such as skl2onnx writes for scikit-learn's pipelines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fairness.core.arrays import Floats
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.encoding import Feature
from fairness.scorers.imported import onnx_graph
from fairness.scorers.imported.engine import (
    LARGEST_SINGLE,
    Engine,
    Link,
    damaged,
    several_outputs,
    unsupported,
)
from fairness.scorers.imported.inputs import Columns, Opened, category

_UNKNOWN = "\x1f unknown"
# How exporters write the category of an empty cell.
_EMPTY = ("", "nan")


@dataclass(frozen=True)
class Onnx(Engine):
    """Each row is run alone: in a batch, its last bits could depend on the others."""

    format = "onnx"
    label = "ONNX"
    packages: ClassVar[dict[str, str]] = {"onnxruntime": "onnxruntime", "onnx": "onnx"}
    partial = True
    no_reasons = (
        "This model was imported as ONNX, a graph that gives a number but not each input's part "
        "in it, so it has no reasons. Leave out `explain`, or import trees or a scorecard."
    )

    content: bytes
    tensors: list[tuple[str, str, tuple[int, ...]]]  # each input's name, dtype and shape
    texts: dict[int, list[str]]  # by column of text: its values, the empty one, an unknown one
    output: str
    classifies: bool  # then it gives a number for each class

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4  # a refusal would log an applicant's values
        return onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])

    def output_type(self) -> str:
        return next(str(o.type) for o in self._session.get_outputs() if o.name == self.output)

    def margins(self, table: Floats) -> Floats:
        session = self._session
        rows = table.clip(-LARGEST_SINGLE, LARGEST_SINGLE)
        return np.array([self._margin(session, row.tolist()) for row in rows])

    def _margin(self, session: Any, row: list[float]) -> float:
        try:
            [found] = session.run([self.output], self._feed(row))
        except Exception:  # the runtime's errors share no narrower class
            return math.nan
        numbers = found.ravel().tolist()
        if len(numbers) > (2 if self.classifies else 1):
            raise several_outputs(len(numbers))
        return float(numbers[-1]) if numbers and math.isfinite(numbers[-1]) else math.nan

    def _feed(self, row: list[float]) -> dict[str, Any]:
        cells: list[Any] = [*row]
        for i, texts in self.texts.items():
            cells[i] = texts[-2 if math.isnan(row[i]) else int(row[i])]
        feed, start = {}, 0
        for name, dtype, shape in self.tensors:
            own = cells[start : (start := start + shape[-1])]
            if dtype.startswith(("int", "bool")) and not all(x.is_integer() for x in own):
                raise ValueError("a whole number is needed")
            feed[name] = np.array(own, dtype).reshape(shape)
        return feed

    def fault(self, features: Sequence[Feature], row: Floats) -> str:
        dtypes = [dtype for _, dtype, shape in self.tensors for _ in range(shape[-1])]
        causes = [
            feature.name
            for feature, dtype, x in zip(features, dtypes, row.tolist(), strict=True)
            if math.isnan(x)
            or (dtype == "object" and x < 0)
            or (dtype.startswith("int") and not x.is_integer())
        ]
        likely = f" It may not take an empty, unknown or fractional {listing(causes)}."
        return f"The ONNX model gives no number for these values.{likely if causes else ''}"


def read(content: bytes, columns: Columns) -> Opened:
    Onnx.require_packages()
    graph = onnx_graph.read(content)
    named = all(shape[-1] == 1 for _, _, shape in graph.tensors)
    width = sum(shape[-1] for _, _, shape in graph.tensors)
    names = columns.match([name for name, _, _ in graph.tensors] if named else None, width)
    inputs, texts = [], {}
    for i, name in enumerate(names):
        if i not in graph.texts:
            inputs.append(columns.number(name))
            continue
        empty = next((each for each in _EMPTY if each in graph.texts[i]), "")
        if not (known := [each for each in graph.texts[i] if identity(each) and each != empty]):
            raise unsupported(f"The graph lists no categories for the text in {quote(name)}.")
        inputs.append(category(name, known, unknown=-1))
        texts[i] = [*known, empty, _UNKNOWN]
    classifies = graph.classes is not None
    link: Link = "probability" if classifies else "identity"
    engine = Onnx(link, True, graph.content, graph.tensors, texts, graph.output, classifies)
    try:
        engine.margins(np.zeros((1, width)))
        engine = replace(engine, single=engine.output_type() != "tensor(double)")
    except InputError:
        raise
    except Exception as error:
        raise damaged("ONNX", f"the runtime says {quote(error, width=300)}") from None
    doubts = {}
    if graph.classes and graph.classes != ["0", "1"]:
        doubts["output_class"] = (
            f"The output is that of {quote(graph.classes[-1])}, the second of the "
            f"classes {listing(graph.classes)}. `higher_is_favorable` must speak of that."
        )
    return Opened(engine, inputs, doubts)
