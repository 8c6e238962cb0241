"""Opening an ONNX file that may be damaged or hostile."""

import math
from functools import partial
from pathlib import Path

import onnx
from onnx import AttributeProto, TensorProto, inliner

from export.errors import UserError

MOST_BYTES = 32 << 20  # with the external weights
MOST_NODES = 2000

_FLOAT32_ONLY = {"Elu", "Selu", "LeakyRelu", "PRelu", "Softplus", "Erf", "Conv", "AveragePool"}
_NESTED = {AttributeProto.GRAPH, AttributeProto.GRAPHS, AttributeProto.TENSORS}
_SPARSE = {AttributeProto.SPARSE_TENSOR, AttributeProto.SPARSE_TENSORS}


def load(path: Path) -> onnx.ModelProto:
    """The file with its local functions inlined, and without its external weights."""
    if not path.is_file():
        raise UserError("there is no such file.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"it is larger than the limit of {MOST_BYTES >> 20} MiB.")
    file = onnx.load_from_string(path.read_bytes())
    if not file.graph.node:
        raise UserError("it holds no ONNX network.")
    if _count(file) > MOST_NODES:
        raise UserError(f"it has more than the limit of {MOST_NODES:,} nodes.")
    return inliner.inline_local_functions(file) if file.functions else file


def _count(file: onnx.ModelProto) -> int:
    """The nodes that inlining would go through, up to just past the limit. Functions may call themselves."""
    bodies = {(own.domain, own.name, own.overload): own.node for own in file.functions}
    nodes = list(file.graph.node)
    for node in nodes:
        if any(attribute.type in _NESTED | _SPARSE for attribute in node.attribute):
            raise UserError(
                f"its {node.op_type} holds a nested graph or a sparse tensor, which Foretick cannot compile."
            )
        if len(nodes) > MOST_NODES:
            break
        nodes += bodies.get((node.domain, node.op_type, node.overload), [])
    return len(nodes)


def require_operators(file: onnx.ModelProto, known: set[str]) -> None:
    used = {
        node.op_type if node.domain in ("", "ai.onnx", "ai.onnx.ml") else f"{node.domain}.{node.op_type}"
        for node in file.graph.node
    }
    if unknown := sorted(used - known):
        raise UserError(
            f"it uses {', '.join(map(repr, unknown))}, which Foretick cannot compile. It takes dense, "
            "convolutional and small recurrent layers, pooling, and pointwise activations."
        )


def embed_weights(file: onnx.ModelProto, folder: Path) -> None:
    """Bring in external weights from `folder`, and leave nothing that names another file."""
    attributes = [attribute for node in file.graph.node for attribute in node.attribute]
    if file.graph.sparse_initializer:
        raise UserError("it holds sparse tensors, which Foretick cannot compile.")
    del file.functions[:], file.training_info[:]
    bytes_left = MOST_BYTES
    for tensor in [*file.graph.initializer, *(a.t for a in attributes if a.HasField("t"))]:
        size = math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        if not 0 <= size <= bytes_left:
            raise UserError(f"its weights are larger than the limit of {MOST_BYTES >> 20} MiB.")
        bytes_left -= size
        if tensor.data_location == TensorProto.EXTERNAL:
            tensor.raw_data = _external(folder, {e.key: e.value for e in tensor.external_data}, size)
            tensor.data_location = TensorProto.DEFAULT
            del tensor.external_data[:]
    onnx.checker.check_model(file)


def runnable(file: onnx.ModelProto) -> bytes:
    """The same network for onnxruntime, which has some operators only in float32."""
    graph = onnx.shape_inference.infer_shapes(file).graph
    types = {value.name: value.type.tensor_type.elem_type for value in [*graph.value_info, *graph.output]}
    copy, cast = onnx.load_from_string(file.SerializeToString()), partial(onnx.helper.make_node, "Cast")
    del copy.graph.node[:]
    for node in graph.node:
        nodes = [node]
        if node.op_type in _FLOAT32_ONLY and types.get(output := node.output[0]) == TensorProto.DOUBLE:
            for place, name in enumerate(node.input):
                node.input[place] = f"{output} input {place}"
                nodes.insert(0, cast([name], [node.input[place]], to=TensorProto.FLOAT))
            node.output[0] = f"{output} float32"
            nodes.append(cast([node.output[0]], [output], to=TensorProto.DOUBLE))
        copy.graph.node.extend(nodes)
    return copy.SerializeToString()


def _external(folder: Path, entry: dict[str, str], size: int) -> bytes:
    location = entry["location"]
    # The name is judged before it is resolved, since resolving a network path would already connect.
    escapes = Path(location).anchor or ".." in Path(location).parts
    if escapes or not (folder / location).resolve().is_relative_to(folder.resolve()):
        raise UserError(f"it takes weights from {location!r}, which lies outside its folder.")
    if not (folder / location).is_file():
        raise UserError(f"its weights are in {location!r}, which is missing. Keep the two files together.")
    with (folder / location).open("rb") as weights:
        weights.seek(int(entry.get("offset", 0)))
        content = weights.read(size)
    if len(content) < size:
        raise UserError(f"its weights file {location!r} is cut short.")
    return content
