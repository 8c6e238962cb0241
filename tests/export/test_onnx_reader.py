from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

from export import reference
from export.errors import UserError
from export.model import scoring
from export.onnx import reader
from export.onnx.writer import to_onnx
from export.quantise import quantise
from tests.export.networks import names, network, node, perceptron, recording, saved
from tests.models import LAYOUTS, laid_out, random_model


def read(path, channels=2, **options):
    return reader.read(path, names(channels), recording(channels), **{"judge": False} | options)


def windows(depth, channels=2):
    return scoring.windows(recording(channels), np.arange(depth, 300, 7), depth)


def weights(file):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in file.graph.initializer}


@pytest.mark.parametrize(("trans_a", "trans_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("batch", ["batch", 1, 7])
def test_gemm_with_any_transposes_alpha_and_beta(tmp_path, trans_a, trans_b, batch):
    gemm = node("Gemm", "x a b", "s", transA=trans_a, transB=trans_b, alpha=0.7, beta=-2.0)
    nodes = [gemm, node("Elu", "s", "h"), node("Gemm", "c h", "t", transB=1), node("Transpose", "t", "y")]
    file = network(
        nodes, [4, batch] if trans_a else [batch, 4], a=(5, 4) if trans_b else (4, 5), b=(5,), c=(2, 5)
    )
    x, w = windows(2), weights(file)
    sums = 0.7 * x.reshape(-1, 4) @ (w["a"].T if trans_b else w["a"]) - 2 * w["b"]
    expected = np.where(sums > 0, sums, np.expm1(sums)) @ w["c"].T
    np.testing.assert_allclose(read(saved(file, tmp_path)).forecast(x, 1)[:, 0], expected, atol=1e-6)


def test_lags_say_which_row_each_input_is(tmp_path):
    x, w = windows(7), weights(perceptron())
    expected = np.tanh(np.hstack([x[:, -1], x[:, -7]]) @ w["a"] + w["b"]) @ w["c"]
    model = read(saved(perceptron(), tmp_path), lags=(0, 6))
    np.testing.assert_allclose(model.forecast(x, 1)[:, 0], expected, atol=1e-9)
    with pytest.raises(UserError, match="takes 2 rows, and --lags lists 3"):
        read(tmp_path / "net.onnx", lags=(0, 1, 2))


@pytest.mark.parametrize(
    "shape", [{}, {"lags": (5, 0), "steps": 3, "skip": True}, {"hidden": (), "degree": 4}]
)
def test_foreticks_own_file_is_read_back(tmp_path, shape):
    model = random_model(**shape, name="mine")
    (tmp_path / "model.onnx").write_bytes(to_onnx(model))
    again = reader.read(tmp_path / "model.onnx", model.channels, model.examples, judge=False)
    x = scoring.windows(model.examples, np.arange(10, 60), model.depth)
    assert (again.name, again.lags, again.widths) == ("mine", model.lags, model.widths)
    np.testing.assert_allclose(again.forecast(x, 4), model.forecast(x, 4), atol=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_foreticks_own_file_keeps_its_roles_states_and_taps(tmp_path, layout):
    model = laid_out(layout)
    (tmp_path / "model.onnx").write_bytes(to_onnx(model))
    again = reader.read(tmp_path / "model.onnx", model.channels, model.examples, judge=False)
    x = scoring.windows(model.examples, np.arange(20, 60), 12)
    assert (again.targets, again.context) == (model.targets, model.context)
    np.testing.assert_allclose(again.forecast(x, 4), model.forecast(x, 4), atol=1e-3)


def test_a_file_from_an_earlier_release_is_read_back():
    model = random_model(2, (4,), lags=(3, 0), steps=2, degree=2, skip=True)
    again = reader.read(
        Path(__file__).parent / "onnx_files/written-by-0.2.0.onnx",
        model.channels,
        model.examples,
        judge=False,
    )
    x = scoring.windows(model.examples, np.arange(10, 60), model.depth)
    np.testing.assert_allclose(again.forecast(x, 4), model.forecast(x, 4), atol=1e-3)


def test_an_edit_to_foreticks_own_graph_is_not_ignored(tmp_path):
    model = random_model()
    file = onnx.load_from_string(to_onnx(model))
    next(n for n in file.graph.node if n.op_type == "Elu").op_type = "Relu"
    with pytest.raises(UserError, match="onnxruntime differs"):
        reader.read(saved(file, tmp_path), model.channels, model.examples)


def test_foreticks_own_file_refuses_its_channels_in_another_order(tmp_path):
    model = random_model(hidden=())
    (tmp_path / "model.onnx").write_bytes(to_onnx(model))
    with pytest.raises(UserError, match="--columns"):
        reader.read(tmp_path / "model.onnx", ("x2", "x1", "x3"), model.examples)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(("taken", "given"), ["CC", "CF", "FC", "FF"])
def test_the_recording_shows_which_layout_a_network_was_trained_on(tmp_path, newest_first, taken, given):
    ends = scoring.origins(recording(2), 8, 3)
    x, y = scoring.windows(recording(2), ends, 8), scoring.futures(recording(2), ends, 3)
    inputs = (x[:, ::-1] if newest_first else x).reshape(len(x), -1, order=taken)
    weight = np.linalg.lstsq(inputs, y.reshape(len(y), -1, order=given), rcond=1e-4)[0]
    path = saved(network([node("MatMul", "x a", "y")], ["batch", 16], a=weight.astype(np.float32)), tmp_path)
    model = read(path)
    np.testing.assert_allclose(
        model.forecast(x, 3), (inputs @ weight).reshape(y.shape, order=given), atol=1e-4
    )
    assert model.notes["remarks"][0].count("a channel at a time") == (taken + given).count("F")
    assert read(path, lags=tuple(range(7, -1, -1))).lags[0] == 7


def test_a_network_that_mixes_the_windows_of_a_batch_is_refused(tmp_path):
    nodes = [node("ReduceMean", "x", "m", axes=[0]), node("Sub", "x m", "c"), node("Gemm", "x a c", "y")]
    with pytest.raises(UserError, match="onnxruntime differs"):
        read(saved(network(nodes, [5, 4], a=(4, 4)), tmp_path))


def fitted(rows, depth=8, ahead=1, given=slice(None), steps=1):
    """A linear network that is fitted to `rows`."""
    ends = scoring.origins(rows, depth, ahead + steps)
    x = scoring.windows(rows, ends, depth).reshape(len(ends), -1)
    y = scoring.futures(rows, ends + ahead - 1, steps)[:, :, given].reshape(len(ends), -1)
    weight = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y, rcond=1e-4)[0].astype(np.float32)
    return network([node("Gemm", "x a b", "y")], ["batch", x.shape[1]], a=weight[:-1], b=weight[-1])


def test_a_network_that_forecasts_poorly_is_remarked_on(tmp_path):
    assert len(read(saved(fitted(recording(1)), tmp_path), 1, judge=True).notes["remarks"]) == 2
    stale = network([node("MatMul", "x a", "y")], [1, 2], a=np.float32([[0.2], [0.8]]))
    assert (
        "worse than repeating" in read(saved(stale, tmp_path), 1, lags=(1, 0), judge=True).notes["remarks"][2]
    )


STANDARD = (recording(1) - recording(1).mean()) / recording(1).std()
SQUASHED = network(
    [node("MatMul", "x a", "s"), node("Tanh", "s", "h"), node("Mul", "h b", "y")],
    [1, 2],
    a=np.float32([[0], [0.1]]),
    b=np.float32(10),
)
UNLIKE = recording(2) * [1, 30] + np.random.default_rng(0).normal(0, [0.05, 1], (400, 2))
WRONG = {
    "give step 7, not the next": (fitted(recording(1), ahead=7), recording(1)),
    "takes and gives scaled values": (SQUASHED, 1000 + STANDARD),
    "--targets 'x2'": (fitted(recording(3), given=[2], steps=3), recording(3)),
    "not whole rows.*--targets 'x1'": (fitted(recording(3), given=[1]), recording(3)),
    "--columns 'x1,x0'": (fitted(UNLIKE[:, ::-1]), UNLIKE),
    "must be trained on this signal": (perceptron(), recording(2)),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_network_that_does_not_forecast_the_recording_is_refused_with_the_cause(tmp_path, cause):
    file, rows = WRONG[cause]
    with pytest.raises(UserError, match=cause):
        reader.read(saved(file, tmp_path), names(rows.shape[1]), rows)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("roles", [{"targets": "x2,x0"}, {"targets": ["x2", "x0"], "inputs": "x1"}])
def test_a_network_may_give_only_some_channels(tmp_path, roles, steps):
    file, x = fitted(recording(3), given=[2, 0], steps=steps), windows(8, 3)
    model, w = read(saved(file, tmp_path), 3, judge=True, **roles), weights(file)
    forecasts = model.forecast(x, steps)
    assert (model.targets, model.inputs) == (
        ("x0", "x2"),
        ("x1",) if steps == 1 and "inputs" in roles else (),
    )
    np.testing.assert_allclose(
        forecasts[:, :, [2, 0]].reshape(len(x), -1), x.reshape(len(x), -1) @ w["a"] + w["b"], atol=1e-5
    )
    np.testing.assert_allclose(forecasts[:, -1, 1], x[:, -1, 1])


def test_local_functions_are_inlined_unless_they_never_end(tmp_path):
    file, x = perceptron("Mine", domain="my"), windows(2)
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("my", 1)]
    file.opset_import.append(opsets[1])
    file.functions.append(
        onnx.helper.make_function("my", "Mine", ["u"], ["v"], [node("Tanh", "u", "v")], opsets)
    )
    found = read(saved(file, tmp_path)).forecast(x, 1)
    np.testing.assert_allclose(found, read(saved(perceptron(), tmp_path)).forecast(x, 1))
    file.functions[0].node[0].CopyFrom(node("Mine", "u", "v", domain="my"))
    with pytest.raises(UserError, match="limit of 2,000 nodes"):
        read(saved(file, tmp_path))


def shaped(operator, shape=(2, 4), opset=17, **attributes):
    """One operator on (batch, *shape), between dense layers, with weights `w` if it is a Conv."""
    nodes = [node("MatMul", "x a", "s"), node("Reshape", "s extent", "t")]
    nodes += [
        node(operator, "t w" if operator == "Conv" else "t", "u", **attributes),
        node("Flatten", "u", "y"),
    ]
    kernel = (2, shape[0] // attributes.get("group", 1), *attributes.get("kernel_shape", [1]))
    file = network(nodes, [1, 4], a=(4, int(np.prod(shape))), extent=np.array([1, *shape]), w=kernel)
    file.opset_import[0].version = opset
    return file


@pytest.mark.parametrize(
    "file",
    [
        *(shaped(name) for name in ("Selu", "Celu", "Softsign", "HardSigmoid", "HardSwish", "Abs", "Sin")),
        shaped("Elu", alpha=0.5),
        shaped("Mish", opset=18),
        shaped("Gelu", opset=20),
        shaped("Gelu", opset=20, approximate="tanh"),
        shaped("Clip", opset=10, min=-0.2, max=0.9),
        shaped("Pad", opset=10, pads=[0, 0, 1, 0, 0, 2], value=0.5),
        shaped("Pad", opset=10, pads=[0, 0, 2, 0, 0, 1], mode="reflect"),
        shaped("Conv", (2, 7), kernel_shape=[2], strides=[2], auto_pad="SAME_LOWER"),
        shaped("Conv", (2, 7), kernel_shape=[3], dilations=[2], pads=[4, 0], group=2),
        shaped("Conv", (2, 3, 4), kernel_shape=[2, 3], auto_pad="SAME_UPPER"),
        shaped("AveragePool", (2, 7), kernel_shape=[3], pads=[1, 1]),
        shaped("AveragePool", (2, 7), kernel_shape=[3], pads=[1, 1], strides=[2], count_include_pad=1),
        shaped("AveragePool", (2, 7), kernel_shape=[2], strides=[2], ceil_mode=1),
        shaped("MaxPool", (2, 7), kernel_shape=[3], strides=[2], pads=[1, 1]),
        shaped("GlobalAveragePool"),
        shaped("GlobalMaxPool", (2, 5)),
        shaped("ReduceMax", (2, 5), axes=[-1], keepdims=0),
    ],
    ids=lambda file: file.graph.node[2].op_type,
)
def test_an_operator_compiles_to_what_onnxruntime_gives(tmp_path, file):
    model, x = read(saved(file, tmp_path), 1, lags=(3, 2, 1, 0)), windows(4, 1)
    session = onnxruntime.InferenceSession(file.SerializeToString())
    expected = np.vstack([session.run(None, {"x": one.T.astype(np.float32)})[0] for one in x])[
        :, -model.steps :
    ]
    for bits, tolerance in (16, 3e-3), (32, 1e-4):
        found = reference.forecast_values(quantise(model, bits), x, model.steps)
        np.testing.assert_allclose(found[:, :, 0], expected, atol=tolerance)
    assert to_onnx(model)


@pytest.mark.parametrize("formula", ["gelu", "x", "__import__('os')", "tanh(x, x)", "tanh(y)", "abs(" * 900])
def test_a_model_with_no_known_activation_is_refused(formula):
    model = random_model()
    with pytest.raises(UserError, match="activation"):
        replace(model, layers=(replace(model.layers[0], activation=formula), *model.layers[1:]))


HIDDEN = [node("MatMul", "x a", "s"), node("Relu", "s", "h")]
REFUSED = {
    "'Softmax'": perceptron("Softmax"),
    "'my.own.Relu'": perceptron("Relu", domain="my.own"),
    "Cast node 'h' is neither affine nor": perceptron("Cast", to=onnx.TensorProto.INT32),
    "Div node 'y' takes a weight or a divisor": network([*HIDDEN, node("Div", "x h", "y")], [1, 2], a=(2, 2)),
    "Dropout node 'y' is in training mode": network(
        [node("Dropout", "x a b", "y")], [1, 2], a=np.float32(0.5), b=True
    ),
    "ConstantOfShape node 'c' makes more than": network(
        [node("ConstantOfShape", "a", "c"), node("Add", "x c", "y")], [1, 2], a=np.array([10**6, 10**6])
    ),
    "input, of shape .1, 3., is not whole rows": network([node("MatMul", "x a", "y")], [1, 3], a=(3, 2)),
    "output, of shape .1, 1., is not whole rows": network([node("MatMul", "x a", "y")], [1, 2], a=(2, 1)),
    "Only the batch's size may be open": network([node("Relu", "x", "y")], ["batch", "width"]),
    "inputs must be from 1 to 2,048": network([node("Relu", "x", "y")], [1, 3000]),
    "fixed at 1,000,000,000": network([node("Relu", "x", "y")], [10**9, 2]),
    "has 3,000 values": network([node("MatMul", "x a", "y")], [1, 2], a=(2, 3000)),
    "more than the limit of 500,000": network(
        [node("Add", "a b", "c"), node("Add", "x c", "y")], [1, 2], a=(100_000, 1), b=(100_000,)
    ),
    "not finite": network([node("Div", "x a", "y")], [1, 2], a=np.float32(0)),
    "does not depend on its input": network([node("Relu", "a", "y")], [1, 2], a=(1, 2)),
    "needs 501 rows": network([node("MatMul", "x a", "y")], [1, 1000], a=(1000, 2)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_compiled_is_refused_by_name(tmp_path, cause):
    with pytest.raises(UserError, match=cause):
        read(saved(REFUSED[cause], tmp_path))


def with_weights_in(location, folder, in_a_node=False):
    """The file, and the bytes that it expects at `location`."""
    file = perceptron()
    tensor = file.graph.initializer[0]
    content = tensor.raw_data
    onnx.external_data_helper.set_external_data(tensor, str(location))
    tensor.ClearField("raw_data")
    if in_a_node:
        file.graph.node.insert(0, node("Constant", "", tensor.name, value=tensor))
        del file.graph.initializer[0]
    folder.mkdir(exist_ok=True)
    return saved(file, folder), content


@pytest.mark.parametrize("in_a_node", [False, True])
@pytest.mark.parametrize("route", ["../secret", "absolute", "link", "door/secret"])
def test_weights_outside_the_folder_are_not_read(tmp_path, route, in_a_node):
    path, content = with_weights_in(
        tmp_path / "secret" if route == "absolute" else route, tmp_path / "net", in_a_node
    )
    (tmp_path / "secret").write_bytes(content)
    (tmp_path / "net/link").symlink_to(tmp_path / "secret")
    (tmp_path / "net/door").symlink_to(tmp_path)
    with pytest.raises(UserError, match="outside its folder"):
        read(path)


@pytest.mark.parametrize("in_a_node", [False, True])
def test_external_weights_must_be_there_and_whole(tmp_path, in_a_node):
    path, content = with_weights_in("weights.bin", tmp_path, in_a_node)
    with pytest.raises(UserError, match=r"'weights\.bin', which is missing"):
        read(path)
    (tmp_path / "weights.bin").write_bytes(content[:-1])
    with pytest.raises(UserError, match="cut short"):
        read(path)
    (tmp_path / "weights.bin").write_bytes(content)
    assert read(path).widths == [4, 5, 2]


@pytest.mark.parametrize("content", [b"", b"time,x\n0,1\n", perceptron().SerializeToString()[:150]])
def test_a_file_that_is_no_network_is_refused(tmp_path, content):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(UserError, match=r"no ONNX network|damaged"):
        read(tmp_path / "net.onnx")


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_gives_a_model_or_one_sentence(tmp_path_factory, changes):
    content = bytearray(perceptron().SerializeToString())
    for place, byte in changes:
        content[place % len(content)] = byte
    path = tmp_path_factory.getbasetemp() / "damaged.onnx"
    path.write_bytes(content)
    try:
        assert np.isfinite(read(path).forecast(windows(4), 3)).all()
    except UserError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
