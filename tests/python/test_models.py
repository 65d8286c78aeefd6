"""Equations as Python functions."""

import nist
import numpy as np
import psgd
import pytest
import traceback
from scipy.optimize import curve_fit
from synthetic import relative_error

T = np.linspace(0, 4, 60)
NOISE = np.random.default_rng(0).normal(size=60)
START = [1, 1, 0]


def decay(t, x):
    return x[0] * np.exp(-x[1] * t) + x[2]


def jacobian(t, x):
    return np.c_[np.exp(-x[1] * t), -t * x[0] * np.exp(-x[1] * t), np.ones_like(t)]


Y = decay(T, [2, 1.5, 0.5]) + 0.02 * NOISE


def by_scipy(model=decay, t=T, y=Y, start=START, **keys):
    x, covariance = curve_fit(lambda t, *x: model(t, np.array(x)), t, y, start, ftol=1e-14, **keys)
    return x, np.sqrt(np.diag(covariance))


def assert_agrees(result, wanted, rtol=1e-5):
    assert result.verdict == "solved"
    np.testing.assert_allclose(result.x, wanted[0], rtol)
    np.testing.assert_allclose(result.standard_errors, wanted[1], 10 * rtol)


@pytest.mark.parametrize("name", nist.MODELS)
def test_nist_without_a_derivative(shared, name):
    own = nist.read(shared / f"nist/{name}.dat")
    for start in own.starts:
        result = psgd.fit(lambda t, x: nist.MODELS[name](x, t), own.t, own.y, start)
        assert result.verdict == "solved"
        assert nist.digits(result.x, own.values) > 4
        assert nist.digits(result.standard_errors, own.deviations) > 4


DERIVATIVES = {
    "differences": {},
    "jacobian": {"jacobian": jacobian},
    "adjoint": {"adjoint": lambda t, x, w: w @ jacobian(t, x)},
}


@pytest.mark.parametrize("derivative", DERIVATIVES)
@pytest.mark.parametrize("parallel", [{}, {"threads": 2}, {"workers": 7}, {"workers": 70}], ids=str)
def test_any_derivative_on_any_workers(derivative, parallel):
    keys = {**DERIVATIVES[derivative], "parallel": parallel}
    assert_agrees(psgd.fit(decay, T, Y, START, **keys), by_scipy())
    sigma = np.linspace(0.01, 0.05, 60)
    y = decay(T, [2, 1.5, 0.5]) + sigma * NOISE
    wanted = by_scipy(y=y, sigma=sigma, absolute_sigma=True)
    assert_agrees(psgd.fit(decay, T, y, START, sigma=sigma, **keys), wanted)


@pytest.mark.parametrize("derivative", DERIVATIVES)
@pytest.mark.parametrize("method", ["psgd", "plw", "lbfgs"])
def test_other_methods(derivative, method):
    exact = decay(T, [2, 1.5, 0.5])
    result = psgd.fit(decay, T, exact, START, method=method, **DERIVATIVES[derivative])
    np.testing.assert_allclose(result.x, [2, 1.5, 0.5], 1e-5)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("epoch", [0, 1.7e9])
def test_other_units_and_origins(unit, epoch):
    def peak(t, x):
        return x[0] * np.exp(-(((t - x[1]) / x[2]) ** 2)) + x[3]

    y = peak(T, [2, 1.5, 0.7, 0]) + 0.02 * NOISE
    wanted, errors = by_scipy(peak, T, y, [1, 1, 1, 0])
    units, origins = np.array([unit, 1, 1, unit]), np.array([0, epoch, 0, 0])
    result = psgd.fit(peak, T + epoch, unit * y, units * [1, 1, 1, 0] + origins)
    assert result.verdict != "doubtful"
    np.testing.assert_array_less(abs((result.x - origins) / units - wanted), 0.01 * errors)
    np.testing.assert_allclose(result.standard_errors / units, errors, 0.01)


def test_single_precision():
    wanted, errors = by_scipy()
    for model, t in [(decay, T.astype("f4")), (lambda t, x: decay(t, x).astype("f4"), T)]:
        result = psgd.fit(model, t, Y.astype("f4"), START)
        assert result.verdict != "doubtful"
        np.testing.assert_array_less(abs(result.x - wanted), 0.01 * errors)


COUPLED = {
    "a sum": lambda t, x: x[0] * np.cumsum(np.exp(-x[1] * t)) + x[2],
    "from the first point": lambda t, x: decay(t - t[0], x),
    "by the last point": lambda t, x: decay(t / t[-1], x),
    "by the spacing": lambda t, x: decay(t, x) * (t[1] - t[0]),
    "by its peak": lambda t, x: x[0] * (g := np.exp(-((t - x[1]) ** 2))) / g.max() + x[2],
    "only later": lambda t, x: decay(t, x) + max(x[1] - 1.2, 0) * np.cumsum(0 * t + 0.01),
    "on an offset": lambda t, x: 1e6 + x[0] * np.cumsum(np.exp(-x[1] * t)) / 100 + x[2] * t,
    "points of its own": lambda _, x: decay(T, x),
    "a fixed length": lambda t, x: decay(t.reshape(60), x),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", COUPLED)
@pytest.mark.parametrize("workers", [2, 15, 60])
def test_a_model_that_needs_all_its_points_gets_them(name, workers):
    y = COUPLED[name](T, [2, 1.5, 0.5])
    result = psgd.fit(COUPLED[name], T, y, START, parallel={"workers": workers})
    np.testing.assert_allclose(result.x, [2, 1.5, 0.5], 1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_workers_get_their_own_points(axis):
    sizes = []

    def model(t, x):
        sizes.append(t.shape[axis])
        return decay(t.sum(1 - axis), x)

    t = np.stack([T / 4, 3 * T / 4], 1 - axis)
    assert_agrees(psgd.fit(model, t, Y, START, parallel={"workers": 6}), by_scipy())
    assert max(sizes) == 10


def test_sigma_is_of_one_value_however_wide_a_row():
    def model(t, x):
        return decay(t, x)[:, None].repeat(3, 1)

    wanted = by_scipy(sigma=np.full(60, 0.02 / np.sqrt(3)), absolute_sigma=True)
    for shape in ((), (60,), (60, 3)):
        y = Y[:, None].repeat(3, 1)
        assert_agrees(psgd.fit(model, T, y, START, sigma=np.full(shape, 0.02)), wanted)


def test_shapes_and_a_model_that_changes_its_x():
    def model(t, x):
        values = x[0] * np.exp(-x[1] * t[:, None])
        x[:] = 0
        return values

    truth = np.array([[1.0, 2, 3], [0.5, 1, 1.5]])
    result = psgd.fit(model, T, model(T, truth.copy()), np.ones((2, 3)), threads=2)
    np.testing.assert_allclose(result.x, truth, 1e-7)
    assert result.standard_errors.shape == (2, 3)


@pytest.mark.parametrize("derivative", ["differences", "jacobian"])
def test_the_model_is_never_called_beyond_its_bounds(lab, derivative):
    lower, upper = np.array([0, 1, 0]), np.array([9, 1.2, 9])
    seen = []

    def model(t, x):
        seen.append(x)
        return decay(t, x)

    result = psgd.fit(
        model,
        T,
        Y,
        START,
        lower=lower,
        upper=upper,
        threads=2,
        out=lab / "out",
        **DERIVATIVES[derivative],
    )
    assert (lower <= seen).all() and (seen <= upper).all()
    np.testing.assert_allclose(result.x, by_scipy(bounds=(lower, upper))[0], 1e-5)


def test_many_unknowns_by_an_adjoint():
    calls = []
    truth = np.sin(np.arange(5000) / 100)

    def model(t, x):
        calls.append(len(t))
        return np.exp(x[t]) + x[t]

    def adjoint(t, x, w):
        return np.bincount(t, w * (np.exp(x[t]) + 1), len(x))

    t = np.arange(10000) % 5000
    y = model(t, truth)
    result = psgd.fit(model, t, y, np.zeros(5000), adjoint=adjoint)
    assert result.verdict == "solved" and relative_error(result.x, truth) < 1e-6
    assert len(calls) < 200
    with pytest.raises(ValueError, match="^model: it has no adjoint"):
        psgd.fit(model, t, y, np.zeros(5000))


@pytest.mark.parametrize("factors", [[1, -1, 1], [1, 2, 1], [1, 1, 0], 1 + (T > 3.1)[:, None]])
def test_a_wrong_derivative_is_named(lab, factors):
    keys = {"out": lab / "out", "jacobian": lambda t, x: jacobian(t, x) * factors}
    with pytest.warns(psgd.DoubtfulWarning, match="the derivative of model is wrong"):
        psgd.fit(decay, T, Y, START, **keys)
    for mended in (jacobian, None):
        with pytest.raises(ValueError, match="content of model"):
            psgd.fit(decay, T, Y, START, **{**keys, "jacobian": mended})


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("first_failing_call", [1, 2, 7, 20])
def test_an_exception_comes_with_its_traceback(lab, threads, first_failing_call):
    class Own(Exception):
        pass

    calls = []

    def fragile(t, x):
        calls.append(x)
        if len(calls) >= first_failing_call:
            raise Own("it broke")
        return decay(t, x)

    with pytest.raises(Own, match="it broke") as caught:
        psgd.fit(fragile, T, Y, START, threads=threads)
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"


@pytest.mark.parametrize(
    "model, message",
    [
        (lambda t, x: decay(t, x)[1:], r"gave the shape \(59,\), but its data has \(60,\)"),
        (lambda t, x: decay(t, x) + 0j, "real numbers"),
        (lambda t, x: None, "gave None"),
        (lambda t, x: x[0] / t, r"^model: its value in row 0 .* at start"),
        (3, "^model: 3 is no function"),
    ],
)
def test_a_bad_model(model, message):
    with pytest.raises(ValueError, match=message):
        psgd.fit(model, T, Y, START)


def test_a_model_in_the_style_of_curve_fit_is_told_so():
    with pytest.raises(TypeError) as caught:
        psgd.fit(lambda t, a, b: a * t + b, T, Y, [1, 1])
    assert "model(t, x)" in caught.value.__notes__[0]


def test_a_folder_is_for_one_model_and_one_set_of_points(lab):
    rate = 1.0

    def model(t, x):
        return decay(np.where(t == T[13], rate, 1) * t, x)

    first = psgd.fit(model, T, Y, START, out=lab / "out")
    np.testing.assert_array_equal(psgd.fit(model, T, Y, START, out=lab / "out").x, first.x)
    moved = T.copy()
    moved[7] += 0.01
    with pytest.raises(ValueError, match="content of model.*fresh=True"):
        psgd.fit(model, moved, Y, START, out=lab / "out")
    rate = 1.01
    with pytest.raises(ValueError, match="content of model"):
        psgd.fit(model, T, Y, START, out=lab / "out")
    assert psgd.fit(model, T, Y, START, out=lab / "out", fresh=True).x[1] != first.x[1]


@pytest.mark.parametrize("last_call", [6, 13, 21, 30])
def test_ctrl_c_in_a_model_leaves_a_checkpoint(lab, last_call):
    calls = []

    def model(t, x):
        calls.append(x)
        if len(calls) == last_call:
            raise KeyboardInterrupt
        return decay(t, x)

    with pytest.raises(KeyboardInterrupt):
        psgd.fit(model, T, Y, START, out=lab / "out")
    assert len(calls) == last_call
    assert last_call < 20 or psgd.load(lab / "out").history["step"][-1] > 0
    resumed = psgd.fit(model, T, Y, START, out=lab / "out")
    np.testing.assert_array_equal(resumed.x, psgd.fit(decay, T, Y, START).x)


def test_the_command_line_points_to_python(lab):
    lab.save(y=Y)
    problem = {"kind": "function", "data": "y.npy", "start": START}
    assert "only from Python" in lab.refusal(problem)
    assert "a Python function" in lab.refusal({**problem, "model": "model.py"})
