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
from torch.nn import functional

from export import reference
from export.errors import UserError
from export.model import scoring
from export.onnx import reader
from export.quantise import quantise
from tests.export.networks import names, recording, saved

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_imports(path, windows, expected):
    """The float model agrees with `expected`, and so does the integer program."""
    channels = windows.shape[2]
    model = reader.read(path, names(channels), recording(channels), judge=False)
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


def causal(x, first, second, gate, last):
    """A residual block of dilated convolutions that look only back, with a gate."""
    hidden = functional.gelu(first(functional.pad(x.transpose(1, 2), (2, 0))))
    padded = functional.pad(hidden, (4, 0), mode="replicate")
    return last((hidden + second(padded).tanh() * gate(padded).sigmoid())[:, :, -1])


def decomposed(x, trend, rest):
    """DLinear."""
    x = x.transpose(1, 2)
    mean = functional.avg_pool1d(functional.pad(x, (1, 1), mode="replicate"), 3, 1)
    return (trend(mean) + rest(x - mean)).transpose(1, 2)


def activated(activation):
    return nn.Sequential(nn.Flatten(), nn.Linear(12, 9), activation, nn.Linear(9, 2))


def last_step(cell):
    width = cell.hidden_size * (1 + cell.bidirectional)
    return Wired(lambda x, cell, head: head(cell(x)[0][:, -1]), cell, nn.Linear(width, 2))


SLOPES = nn.PReLU(9)
SLOPES.weight.data.uniform_(-0.5, 1.5)
LAYERED = {  # from [batch, 6, 2]
    **{
        repr(activation): activated(activation)
        for activation in (
            *(nn.LeakyReLU(0.2), nn.PReLU(), SLOPES, nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.SELU()),
            *(nn.Softplus(2), nn.ReLU6(), nn.Hardtanh(-0.3, 0.7), nn.Hardswish(), nn.Mish(), nn.Softsign()),
        )
    },
    "residual tanh": Wired(
        residual, nn.Linear(12, 7), *(perceptron(7, 7, nn.Tanh) for _ in "ab"), nn.Linear(7, 2)
    ),
    "tanh beside ReLU": Wired(lambda x, a, b: a(x) - b(x), activated(nn.Tanh()), activated(nn.ReLU())),
    "CNN": Wired(
        lambda x, net: net(x.transpose(1, 2)),
        nn.Sequential(
            nn.Conv1d(2, 3, 3, padding="same"), nn.ReLU(), nn.MaxPool1d(2), nn.Flatten(), nn.Linear(9, 2)
        ),
    ),
    "TCN": Wired(
        causal, nn.Conv1d(2, 4, 3), *(nn.Conv1d(4, 4, 3, dilation=2) for _ in "ab"), nn.Linear(4, 2)
    ),
    "DLinear": Wired(decomposed, nn.Linear(6, 3), nn.Linear(6, 3)),
    "LSTM": last_step(nn.LSTM(2, 4, batch_first=True)),
    "two LSTMs, both ways": last_step(nn.LSTM(2, 2, 2, batch_first=True, bidirectional=True)),
    "GRU": last_step(nn.GRU(2, 4, batch_first=True)),
    "RNN": last_step(nn.RNN(2, 4, batch_first=True)),
}
BOTH_EXPORTERS = ["Softplus(beta=2, threshold=20.0)", "TCN", "LSTM"]


@pytest.mark.parametrize(
    ("name", "dynamo"), [*((n, False) for n in LAYERED), *((n, True) for n in BOTH_EXPORTERS)]
)
def test_torch_layers(tmp_path, name, dynamo):
    net, (windows, _) = LAYERED[name].eval(), problem(2, 6)
    x, path = torch.tensor(windows, dtype=torch.float32), tmp_path / "net.onnx"
    options = (
        {} if dynamo else {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "opset_version": 17}
    )
    torch.onnx.export(net, (x[:1],), path, dynamo=dynamo, **options)
    assert_imports(path, windows, net(x).detach().numpy())


def test_weights_that_channels_share_are_stored_once(tmp_path):
    torch.onnx.export(LAYERED["DLinear"], (torch.zeros(1, 6, 2),), tmp_path / "net.onnx", dynamo=False)
    model = reader.read(tmp_path / "net.onnx", names(2), recording(2), judge=False)
    assert (model.shared, model.weights) == (True, 6 * 3)


def test_too_large_a_recurrent_network_is_refused_by_name(tmp_path):
    net = last_step(nn.LSTM(2, 64, batch_first=True))
    torch.onnx.export(net, (torch.zeros(1, 24, 2),), tmp_path / "net.onnx", dynamo=False)
    with pytest.raises(UserError, match=r"weights.*LSTM has to be unrolled.*host\.train"):
        reader.read(tmp_path / "net.onnx", names(2), recording(2))


class Streaming(nn.Module):
    """Takes one row and its state, and gives the next row and state."""

    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.LSTM(2, 4, batch_first=True), nn.Linear(4, 2)

    def forward(self, x, h, c):
        hidden, (h, c) = self.cell(x, (h, c))
        return self.head(hidden[:, -1]), h, c


@pytest.mark.parametrize(("rows", "states"), [(1, 8), (5, 0)])
def test_a_recurrent_networks_own_state_becomes_the_models(tmp_path, rows, states):
    net, (windows, _), zeros = Streaming().eval(), problem(2, 30 if states else rows), torch.zeros(1, 1, 4)
    torch.onnx.export(net, (torch.zeros(1, rows, 2), zeros, zeros + 0), tmp_path / "net.onnx", dynamo=False)
    model = reader.read(tmp_path / "net.onnx", names(2), recording(2), judge=False)
    expected = net(torch.tensor(windows, dtype=torch.float32), *torch.zeros(2, 1, len(windows), 4))[0]
    assert model.states == states
    found = reference.forecast_values(quantise(model, 32), windows, 1)[:, 0]
    np.testing.assert_allclose(found, expected.detach().numpy(), atol=1e-3)


class Plant(nn.Module):
    def forward(self, y, u):
        return 0.8 * y[:, -1] - 0.3 * y[:, -2] + u.flatten(1)[:, -1:].tanh()


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 3, 1)])
def test_several_input_tensors_are_matched_to_the_channels(tmp_path, shape, lead):
    u, y = np.random.default_rng(0).normal(size=400), np.zeros(400)
    for row in range(2, 400):
        y[row] = 0.8 * y[row - 1] - 0.3 * y[row - 2] + np.tanh(u[row - 1 + lead])
    torch.onnx.export(
        Plant(), (torch.zeros(1, 4, 1), torch.zeros(shape)), tmp_path / "net.onnx", dynamo=False
    )
    rows = np.column_stack([u, y])
    model = reader.read(tmp_path / "net.onnx", ("valve", "level"), rows, inputs="valve")
    found = reference.forecast_values(quantise(model, 32), rows[None, :50], 20, rows[None, 50:70, :1])
    np.testing.assert_allclose(found[0, :, 1], y[50:70], atol=1e-3)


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
