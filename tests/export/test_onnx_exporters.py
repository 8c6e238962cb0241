"""Files that torch and scikit-learn really write, against those libraries' own forecasts."""

import numpy as np
import pytest
import torch
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from torch import nn

from export import reference, scoring
from export.errors import UserError
from export.onnx import reader
from export.quantise import quantise
from tests.export.networks import names, recording, saved

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_imports(path, windows, expected):
    """The float model agrees with `expected`, and so does the integer program."""
    channels = windows.shape[2]
    model = reader.read(path, names(channels), recording(channels))
    expected = expected.reshape(len(windows), -1, channels)
    assert (model.depth, model.steps) == (windows.shape[1], expected.shape[1])
    np.testing.assert_allclose(model.forecast(windows, model.steps), expected, atol=1e-4)
    program = quantise(model, 32)
    samples = reference.forecast(program, program.units.encode(windows), model.steps)
    np.testing.assert_allclose(program.units.decode(samples), expected, atol=1e-3)


def problem(channels, depth, steps=1):
    rows = recording(channels)
    ends = scoring.origins(rows, depth, steps)
    return scoring.windows(rows, ends, depth), scoring.futures(rows, ends, steps)


def perceptron(inputs, outputs, activation=nn.ReLU):
    return nn.Sequential(nn.Linear(inputs, 9), activation(), nn.Linear(9, outputs))


class Wired(nn.Module):
    def __init__(self, wiring, *parts):
        super().__init__()
        self.wiring, self.parts = wiring, nn.ModuleList(parts)

    def forward(self, x):
        return self.wiring(x, *self.parts)


def residual(x, first, block, second, last):
    hidden = first(x.flatten(1))
    hidden = hidden + block(hidden)
    return last(hidden + second(hidden))


torch.manual_seed(0)
WIRED = {  # from [batch, 4, 2]
    "residual blocks": Wired(residual, nn.Linear(8, 7), perceptron(7, 7), perceptron(7, 7), nn.Linear(7, 2)),
    "residual blocks of ELU after tanh": Wired(
        residual,
        nn.Sequential(nn.Linear(8, 7), nn.Tanh()),
        perceptron(7, 7, nn.ELU),
        perceptron(7, 7, nn.ELU),
        perceptron(7, 2, nn.Sigmoid),
    ),
    "a head for each channel": Wired(
        lambda x, a, b: torch.stack([a(x.flatten(1)), b(x.flatten(1))], -1),
        perceptron(8, 3),
        perceptron(8, 3),
    ),
    "centred on the window's mean": Wired(
        lambda x, net: net((x - x.mean(1, keepdim=True)).flatten(1)) + x.sum(1) / 4, perceptron(8, 2)
    ),
    "half of its outputs, repeated": Wired(
        lambda x, net: net(x.flatten(1)).chunk(2, 1)[0].repeat(1, 2) + x[:, -1, :1].expand(-1, 4),
        perceptron(8, 4),
    ),
    "plain layers": nn.Sequential(
        nn.Flatten(),
        nn.BatchNorm1d(8, affine=False),
        nn.utils.parametrizations.weight_norm(nn.Linear(8, 9)),
        nn.ELU(inplace=True),
        nn.Linear(9, 6, bias=False),
        nn.Unflatten(1, (3, 2)),
    ),
}


@pytest.mark.parametrize("name", WIRED)
@pytest.mark.parametrize(
    ("dynamo", "opset", "batch", "precision"),
    [(False, 13, None, torch.float32), (False, 17, 300, torch.float64), (True, 18, 4, torch.float32)],
)
def test_torch_wiring(tmp_path, name, dynamo, opset, batch, precision):
    net, (windows, _) = WIRED[name].to(precision).eval(), problem(2, 4)
    x, path = torch.tensor(windows, dtype=precision), tmp_path / "net.onnx"
    options = {"input_names": ["x"], "dynamic_axes": None if batch else {"x": {0: "batch"}}}
    torch.onnx.export(net, (x[: batch or 2],), path, dynamo=dynamo, opset_version=opset, **options)
    assert_imports(path, windows, net(x).detach().numpy())


@pytest.mark.parametrize("batch", [None, 1, 4])
def test_torch_with_time_first(tmp_path, batch):
    net = Wired(lambda x, net: net(x.transpose(0, 1).flatten(1) if batch else x.flatten()), perceptron(8, 2))
    windows, _ = problem(2, 4)
    x = torch.tensor(windows, dtype=torch.float32)
    example = x[:batch].transpose(0, 1) if batch else x[0]
    torch.onnx.export(net, (example,), tmp_path / "net.onnx", dynamo=False)
    assert_imports(tmp_path / "net.onnx", windows, net.parts[0](x.flatten(1)).detach().numpy())


class Forecaster(nn.Module):
    """Scales its window, and forecasts three changes from the newest row."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.tensor([3.0, 2.5]))
        self.register_buffer("variance", torch.tensor([0.7, 2.0]))
        hidden = [nn.Linear(8, 9), nn.ELU(), nn.Dropout(), nn.Linear(9, 7, bias=False), nn.Tanh()]
        self.chain = nn.Sequential(*hidden, nn.BatchNorm1d(7), nn.Linear(7, 6))
        self.chain[5].running_mean.normal_(), self.chain[5].running_var.uniform_(0.5, 2)

    def forward(self, window):
        scaled = (window - self.mean) / self.variance.sqrt()
        changes = self.chain(scaled.view(window.size(0), -1)).view(-1, 3, 2)
        return window[:, -1:] + changes * self.variance.sqrt()


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("batch", [1, 5, None])
def test_torch_module_with_scaling_and_a_residual(tmp_path, dynamo, batch):
    torch.manual_seed(0)
    net, (windows, _) = Forecaster().eval(), problem(2, 4)
    x, path = torch.tensor(windows, dtype=torch.float32), tmp_path / "net.onnx"
    axes = None if batch else {"window": {0: "batch"}}
    torch.onnx.export(net, (x[: batch or 2],), path, dynamo=dynamo, input_names=["window"], dynamic_axes=axes)
    assert_imports(path, windows, net(x).detach().numpy())


def test_torch_weights_in_an_external_file(tmp_path):
    torch.manual_seed(0)
    net = nn.Sequential(
        nn.Linear(12, 40), nn.ReLU(), nn.Linear(40, 40), nn.Sigmoid(), nn.Linear(40, 3)
    ).eval()
    windows, _ = problem(3, 4)
    x = torch.tensor(windows, dtype=torch.float32).flatten(1)
    torch.onnx.export(net, (x[:1],), tmp_path / "net.onnx", dynamo=True, external_data=True)
    assert (tmp_path / "net.onnx.data").stat().st_size > 40 * 40 * 4
    assert_imports(tmp_path / "net.onnx", windows, net(x).detach().numpy())


def test_torch_with_no_batch_and_a_final_activation(tmp_path):
    net, (windows, _) = (
        nn.Sequential(nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 2), nn.Tanh()).double(),
        problem(1, 5),
    )
    x = torch.tensor(windows).flatten(1)
    torch.onnx.export(net, (x[0],), tmp_path / "net.onnx", dynamo=False)
    assert_imports(tmp_path / "net.onnx", windows, net(x).detach().numpy())


@pytest.mark.parametrize(("depth", "steps"), [(5, 3), (5, 2), (2, 3)])
def test_torch_with_channels_before_time(tmp_path, depth, steps):
    torch.manual_seed(0)
    net, (windows, _) = perceptron(depth, steps), problem(2, depth)
    x = torch.tensor(windows, dtype=torch.float32).transpose(1, 2)
    torch.onnx.export(net, (x[:1],), tmp_path / "net.onnx", dynamo=False)
    assert_imports(tmp_path / "net.onnx", windows, net(x).transpose(1, 2).detach().numpy())


def test_a_recurrent_network_is_refused_by_name(tmp_path):
    torch.onnx.export(nn.LSTM(1, 2), (torch.zeros(4, 1, 1),), tmp_path / "net.onnx", dynamo=False)
    with pytest.raises(UserError, match="'LSTM'"):
        reader.read(tmp_path / "net.onnx", names(1), recording(1))


@pytest.mark.parametrize(
    ("scaler", "activation", "channels", "steps", "precision"),
    [
        (StandardScaler, "relu", 1, 1, np.float32),
        (StandardScaler, "tanh", 2, 1, np.float64),
        (MinMaxScaler, "logistic", 2, 3, np.float32),
        (RobustScaler, "identity", 1, 4, np.float32),
        (StandardScaler, None, 2, 2, np.float32),
    ],
)
def test_scikit_learn_pipeline(tmp_path, scaler, activation, channels, steps, precision):
    windows, futures = problem(channels, 3, steps)
    x, y = windows.reshape(len(windows), -1), futures.reshape(len(windows), -1).squeeze()
    regressor = MLPRegressor(hidden_layer_sizes=(6, 5), activation=activation, max_iter=20, random_state=0)
    pipeline = make_pipeline(scaler(), regressor if activation else Ridge()).fit(x, y)
    assert_imports(saved(to_onnx(pipeline, x[:1].astype(precision)), tmp_path), windows, pipeline.predict(x))


def test_scikit_learn_with_a_scaler_for_some_columns_and_a_network_for_each_output(tmp_path):
    windows, futures = problem(2, 3)
    x = windows.reshape(len(windows), -1)
    scalers = make_column_transformer((StandardScaler(), [0, 2, 4]), remainder="passthrough")
    networks = MultiOutputRegressor(MLPRegressor(hidden_layer_sizes=(6, 5), max_iter=20, random_state=0))
    pipeline = make_pipeline(scalers, SimpleImputer(), networks).fit(x, futures[:, 0])
    assert_imports(saved(to_onnx(pipeline, x[:1].astype(np.float32)), tmp_path), windows, pipeline.predict(x))
