"""What an ONNX graph reads and gives, and the refusal of one that could do more than score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fairness.core.errors import InputError, listing, quote
from fairness.scorers.imported.engine import damaged, several_outputs, unsupported

# None of these loops, draws random numbers, or gives a shape that depends on its values.
_OPERATORS = {
    "": """Abs Add And ArgMax ArgMin Cast CastLike Ceil Clip Concat Constant ConstantOfShape Div
        Equal Erf Exp Expand Flatten Floor Gather GatherElements Gemm Greater GreaterOrEqual
        Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log LogSoftmax MatMul Max Mean Min Mul Neg
        Not Or Pow Reciprocal ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin
        ReduceProd ReduceSum ReduceSumSquare Relu Reshape Round Shape Sigmoid Sign Slice Softmax
        Softplus Split Sqrt Squeeze Sub Sum Tanh Transpose Unsqueeze Where Xor""",
    "ai.onnx.ml": """ArrayFeatureExtractor Binarizer CategoryMapper FeatureVectorizer Imputer
        LabelEncoder LinearClassifier LinearRegressor Normalizer OneHotEncoder SVMClassifier
        SVMRegressor Scaler TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor ZipMap""",
}
# From this position on, an operator's arguments give a shape, which no applicant may choose.
_SHAPES = {"ConstantOfShape": 0} | dict.fromkeys(
    ("Expand", "Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"), 1
)
_DTYPES = {1: "float32", 6: "int32", 7: "int64", 8: "object", 9: "bool", 11: "float64"}
_MOST_INPUTS = 100_000


@dataclass(frozen=True)
class Graph:
    content: bytes
    tensors: list[tuple[str, str, tuple[int, ...]]]  # each input's name, dtype, and shape of a row
    texts: dict[int, list[str]]  # by the position of a column of text, the values that it knows
    output: str
    classes: list[str] | None  # None unless it is a classifier


def read(content: bytes) -> Graph:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(content)
        _refuse_the_unsafe(model)  # first, since the checker would look for external data
        onnx.checker.check_model(model)
        graph = model.graph
        constants = {each.name: each for each in graph.initializer}
        tensors = [_tensor(each) for each in graph.input if each.name not in constants]
        texts, (output, classes) = _follow(graph, tensors, constants), _output(graph)
        _unzip(graph, output)
        return Graph(model.SerializeToString(), tensors, texts, output, classes)
    except InputError:
        raise
    except (DecodeError, onnx.checker.ValidationError, ValueError, LookupError, TypeError):
        raise damaged("ONNX", "it is not a whole graph") from None


def _refuse_the_unsafe(model: Any) -> None:
    for part in _parts(model):
        if part.DESCRIPTOR.name == "TensorProto" and (part.data_location or part.external_data):
            raise unsupported(
                "The graph names external data, and an import may read no other file. Save it "
                "whole, with save_as_external_data=False."
            )
    others = [each.name for each in model.functions] + [
        f"{node.domain}.{node.op_type}".lstrip(".")
        for node in model.graph.node
        if node.op_type not in _OPERATORS.get(node.domain.removesuffix("ai.onnx"), "").split()
    ]
    if others:
        raise unsupported(
            f"The graph uses {listing(dict.fromkeys(others))}. An import may use no custom "
            "operator, and of the standard ones only those of a fixed calculation."
        )


def _parts(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(each)


def _tensor(given: Any) -> tuple[str, str, tuple[int, ...]]:
    kind = given.type.tensor_type
    shape = (1, *(each.dim_value for each in kind.shape.dim[1:]))
    if kind.elem_type not in _DTYPES or len(shape) > 2 or not 0 < shape[-1] <= _MOST_INPUTS:
        raise unsupported(
            f"The input {quote(given.name)} is not a fixed number of columns of numbers or text."
        )
    return given.name, _DTYPES[kind.elem_type], shape


def _follow(
    graph: Any, tensors: list[tuple[str, str, tuple[int, ...]]], constants: dict[str, Any]
) -> dict[int, list[str]]:
    """Follow each column through the graph, and return the texts that it is compared with."""
    from onnx.numpy_helper import to_array

    sources: dict[str, list[int]] = {}
    texts: dict[int, dict[str, None]] = {}
    start = 0
    for name, dtype, shape in tensors:
        sources[name] = list(range(start, start := start + shape[-1]))
        texts |= {column: {} for column in sources[name] if dtype == "object"}
    plain = set(sources)  # tensors that still hold one input in each column
    for node in graph.node:
        kind, arguments = node.op_type, list(node.input)
        if any(sources.get(name) for name in arguments[_SHAPES.get(kind, len(arguments)) :]):
            raise unsupported(f"In the graph, an applicant's values set the size of a {kind}.")
        own = [column for name in arguments for column in sources.get(name, ())]
        fixed = [constants[name] for name in arguments if name in constants]
        keeps = {*arguments} - constants.keys() <= plain and len(own) <= start
        if keeps and kind in ("Gather", "ArrayFeatureExtractor") and arguments[1] in constants:
            own = [own[i] for i in to_array(fixed[0]).ravel().tolist()]
        elif not (keeps and kind in ("Concat", "Identity", "Reshape", "Cast", "LabelEncoder")):
            keeps, own = False, [] if kind == "Shape" else list(dict.fromkeys(own))
        for column in texts.keys() & own:
            texts[column] |= dict.fromkeys(_compared_texts(node, fixed))
        sources |= dict.fromkeys(node.output, own)
        plain.update(node.output if keeps else ())
    return {column: list(found) for column, found in texts.items()}


def _compared_texts(node: Any, fixed: list[Any]) -> list[str]:
    found = [
        text
        for each in node.attribute
        if each.name in ("cats_strings", "keys_strings", "keys_tensor")
        for text in (*each.strings, *each.t.string_data)
    ]
    if node.op_type == "Equal":
        found += [text for tensor in fixed for text in tensor.string_data]
    return [text.decode() for text in found]


def _output(graph: Any) -> tuple[str, list[str] | None]:
    """A classifier gives a label and its probabilities, and any other model one number."""
    scores = [
        each
        for each in graph.output
        if each.type.HasField("sequence_type")
        or _DTYPES.get(each.type.tensor_type.elem_type, "").startswith("float")
    ]
    if len(scores) != 1:
        raise unsupported("The graph must have exactly one output of scores or probabilities.")
    listed = [
        [text.decode() for text in each.strings] or [str(label) for label in each.ints]
        for node in graph.node
        for each in node.attribute
        if each.name.startswith("classlabels_")
    ]
    if listed and len(listed[-1]) > 2:
        raise several_outputs(len(listed[-1]))
    classes = listed[-1] if listed else [] if len(graph.output) > 1 else None
    return scores[0].name, classes


def _unzip(graph: Any, output: str) -> None:
    """Give the probabilities as they are. skl2onnx maps doubles to classes, which cannot be run."""
    for node in graph.node:
        if node.op_type == "ZipMap" and output in node.output:
            node.op_type, node.domain = "Identity", ""
            node.ClearField("attribute")
            next(each for each in graph.output if each.name == output).ClearField("type")
