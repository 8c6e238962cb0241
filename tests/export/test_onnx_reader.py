import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

from export import scoring
from export.errors import UserError
from export.onnx import reader
from export.onnx.writer import to_onnx
from tests.export.networks import names, network, node, perceptron, recording, saved
from tests.models import LAYOUTS, laid_out, random_model


def read(path, channels=2, **options):
    return reader.read(path, names(channels), recording(channels), **options)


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
    again = reader.read(tmp_path / "model.onnx", model.channels, model.examples)
    x = scoring.windows(model.examples, np.arange(10, 60), model.depth)
    assert (again.name, again.lags, again.widths) == ("mine", model.lags, model.widths)
    np.testing.assert_allclose(again.forecast(x, 4), model.forecast(x, 4), atol=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_foreticks_own_file_keeps_its_roles_states_and_taps(tmp_path, layout):
    model = laid_out(layout)
    (tmp_path / "model.onnx").write_bytes(to_onnx(model))
    again = reader.read(tmp_path / "model.onnx", model.channels, model.examples)
    x = scoring.windows(model.examples, np.arange(20, 60), 12)
    assert (again.targets, again.context) == (model.targets, model.context)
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


def test_a_network_that_forecasts_badly_is_remarked_on(tmp_path):
    copy = network([node("MatMul", "x a", "y")], [1, 2], a=np.array([[0], [1]], np.float32))
    assert len(read(saved(copy, tmp_path), 1).notes["remarks"]) == 2
    stale = network([node("MatMul", "x a", "y")], [1, 2], a=np.float32([[0.3], [0.7]]))
    assert "worse than repeating" in read(saved(stale, tmp_path), 1, lags=(1, 0)).notes["remarks"][2]
    assert "worse than forecasting the mean" in read(saved(perceptron(), tmp_path)).notes["remarks"][2]


HIDDEN = [node("MatMul", "x a", "s"), node("Relu", "s", "h")]
REFUSED = {
    "'Softmax'": perceptron("Softmax"),
    "'LeakyRelu'": perceptron("LeakyRelu"),
    "'my.own.Relu'": perceptron("Relu", domain="my.own"),
    "Elu node 'h' has alpha = 0.5": perceptron("Elu", alpha=0.5),
    "Sqrt node 'h' is not affine": perceptron("Sqrt"),
    "Cast node 'h' is not affine": perceptron("Cast", to=onnx.TensorProto.INT32),
    "Mul node 'y' multiplies": network([node("Mul", "x x", "y")], [1, 2]),
    "a path goes around its Tanh node 'g'": network(
        [*HIDDEN, node("Tanh", "h", "g"), node("Add", "g h", "y")], [1, 2], a=(2, 2)
    ),
    "Relu node 'h' lies beside its Tanh node 'g'": network(
        [*HIDDEN, node("Tanh", "x", "g"), node("Add", "g h", "y")], [1, 2], a=(2, 2)
    ),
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


@settings(max_examples=300)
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
