"""Nonlinear least squares through plugins."""

import h5py
import nist
import numpy as np
import pytest
import scipy.optimize
from lab import plugin
from synthetic import relative_error, with_noise


def nist_problem(name, t, y, start):
    return {**plugin("nist", name=name, t=list(t), y=list(y)), "start": list(start)}


def coupled(lab, matrix, data, link, **options):
    np.ascontiguousarray(matrix, float).tofile(lab / "matrix.bin")
    return plugin("coupled", matrix="matrix.bin", data=list(data), link=link, **options)


@pytest.mark.parametrize(("start", "ranks"), [(0, 1), (1, 1), (1, 3)])
def test_nist_certified_values(lab, shared, start, ranks):
    for path in sorted((shared / "nist").glob("*.dat"))[:: 1 if ranks == 1 else 4]:
        own = nist.read(path)
        result = lab.solve(nist_problem(own.name, own.t, own.y, own.starts[start]), ranks)
        assert (result["verdict"], result["method"]) == ("solved", "lm"), own.name
        assert nist.digits(result.x, own.values) >= 6, own.name
        assert nist.digits(np.array(result["standard_errors"]), own.deviations) >= 4, own.name


def test_a_fit_shows_its_errors_and_residuals(lab):
    t = np.arange(1.0, 31)
    y = with_noise(200 * (1 - np.exp(-0.1 * t)), 0.02, 0)
    result = lab.solve(nist_problem("Misra1a", t, y, [100, 0.5]), parallel={"workers": 4})
    assert result["rank"] == 2 and "standard error" in result.text
    assert "method: lm, because" in result.text and "Solved: " in result.text
    with h5py.File(lab / "out/result.h5") as file:
        equations, residuals = file["fit/residuals"][:].T
    expected = y - result.x[0] * (1 - np.exp(-result.x[1] * t))
    np.testing.assert_allclose(residuals[np.argsort(equations)], expected, atol=1e-10)
    report = (lab / "out/report.html").read_text()
    assert "Residuals" in report and "standard error" in report and "Solved" in report


def test_a_plateau_or_a_saddle_is_not_solved(lab):
    t = np.arange(1.0, 31)
    y = with_noise(200 * (1 - np.exp(-0.1 * t)), 0.02, 0)
    assert lab.solve(nist_problem("Misra1a", t, y, [0, 0]), expect=4)["verdict"] == "doubtful"
    assert lab.solve(nist_problem("Misra1a", t, y, [9, 900]), expect=None)["verdict"] != "solved"


@pytest.mark.parametrize("unknowns", [6, 520])
@pytest.mark.parametrize("failure", ["cannot", "nan"])
def test_a_step_to_where_the_model_fails_is_shortened(lab, unknowns, failure):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(3 * unknowns, unknowns))
    data = with_noise(matrix @ random.uniform(-3, 0, unknowns), 0.01, 0)
    problem = {**coupled(lab, matrix, data, "log", failure=failure), "start": 5}
    result = lab.solve(problem, parallel={"workers": 2})
    assert result["verdict"] == "solved"
    assert relative_error(result.x, np.exp(np.linalg.lstsq(matrix, data, rcond=None)[0])) < 1e-6


@pytest.mark.parametrize(("unknowns", "method"), [(8, "lm"), (510, "lbfgs")])
def test_bounds_for_each_unknown_from_the_job_and_the_plugin(lab, unknowns, method):
    random = np.random.default_rng(1)
    matrix = random.normal(size=(2 * unknowns, unknowns))
    data = with_noise(matrix @ np.exp(random.normal(size=unknowns)), 0.05, 0)
    lower, upper = random.uniform(-1, 0, unknowns), random.uniform(0.2, 2, unknowns)
    lab.save(lower=lower)
    problem = {**coupled(lab, matrix, data, "exp", limits=list(upper)), "lower": "lower.npy"}
    result = lab.solve(problem, 3)
    best = scipy.optimize.lsq_linear(matrix, data, (np.exp(lower), np.exp(upper)), "bvls").x
    assert (result["verdict"], result["method"]) == ("solved", method)
    assert relative_error(result.x, np.log(best)) < 1e-6
    steps = lab.solve(problem, method={"name": "psgd"}, stop={"epochs": 3})
    assert np.all((lower <= steps.x) & (steps.x <= upper))


@pytest.mark.parametrize(("unknowns", "values"), [(100, 1), (600, 1), (600, 20), (100, 100)])
@pytest.mark.parametrize("is_told", [True, False])
def test_an_ill_posed_model_is_regularised(lab, unknowns, values, is_told):
    t = (np.arange(unknowns) + 0.5) / unknowns
    matrix, truth = np.exp(-(((t[:, None] - t) / 0.08) ** 2)), np.sin(2 * np.pi * t)
    data = with_noise(matrix @ np.exp(truth), 0.01, 0)
    noise = {"relative": 0.01} if is_told else {"estimate": True}
    result = lab.solve(coupled(lab, matrix, data, "exp", values=values), noise=noise)
    assert relative_error(result.x, truth) < 0.15


def test_an_option_that_nobody_reads_is_named(lab):
    problem = coupled(lab, np.eye(2), [1.0, 2], "none", vaules=2, values=1)
    result = lab.solve(problem, 3)
    assert len(result["warnings"]) == 1 and "problem.options.vaules" in result.text
    assert "problem.options.vaules" in lab.call("check", "job.toml")
