import numpy as np
import pytest
import scipy.io
from lab import LINEAR
from synthetic import first_kind_problem, relative_error, with_noise


def best_tikhonov_error(matrix, rhs, truth):
    u, s, vt = np.linalg.svd(matrix)
    weights = np.logspace(-9, 1, 101)
    return min(relative_error(vt.T @ (s / (s * s + w) * (u.T @ rhs)), truth) for w in weights)


def median_errors(lab, name, size, level, workers, only_sigma=False):
    matrix, truth = first_kind_problem(name, size)
    exact = matrix @ truth
    sigma = level * np.linalg.norm(exact) / np.sqrt(size)
    errors = []
    for seed in range(10):
        noise = sigma * np.random.default_rng(seed).normal(size=size)
        lab.save(A=matrix, b=exact + noise)
        known = {"sigma": sigma} if only_sigma else {"delta": np.linalg.norm(noise)}
        result = lab.solve(LINEAR, noise=known, parallel={"workers": workers})
        if result["stop_reason"] == "discrepancy":
            residual = np.linalg.norm(matrix @ result.x - exact - noise)
            assert residual <= result.job["stop"]["discrepancy"] * result["delta"]
            assert residual == pytest.approx(result["residual"]) and result["goal_met"]
        best = best_tikhonov_error(matrix, exact + noise, truth)
        errors.append([relative_error(result.x, truth), best])
    return np.median(errors, axis=0)


@pytest.mark.parametrize("workers", [1, 15])
@pytest.mark.parametrize("name", ["gravity", "shaw", "phillips"])
@pytest.mark.parametrize(
    ("size", "only_sigma", "most"), [(128, False, 1.5), (128, True, 2), (512, False, 2)]
)
def test_the_default_stop_is_near_the_best_tikhonov(lab, name, workers, size, only_sigma, most):
    levels = [0.001, 0.01, 0.05] if most == 1.5 else [0.005, 0.05]
    ours, best = np.transpose(
        [median_errors(lab, name, size, n, workers, only_sigma) for n in levels]
    )
    assert np.all(ours <= most * best), ours / best
    assert np.all(np.diff(ours) > 0)


@pytest.mark.parametrize("ranks", [2, 8])
@pytest.mark.parametrize("name", ["well1033", "well1850"])
def test_surveying_problems_reach_least_squares(lab, shared, name, ranks):
    matrix, rhs = shared / f"linear/{name}.mtx.gz", shared / f"linear/{name}_rhs1.mtx.gz"
    q, r = np.linalg.qr(scipy.io.mmread(matrix).toarray())
    expected = np.linalg.solve(r, q.T @ np.ravel(scipy.io.mmread(rhs)))
    problem = {"kind": "linear", "matrix": matrix, "rhs": rhs}
    assert relative_error(lab.solve(problem, ranks).x, expected) < 0.02
    short = lab.solve(problem, stop={"epochs": 20})
    assert "has not converged" in short.text and short["goal_met"] is False


def test_every_form_of_the_noise_gives_one_run(lab):
    matrix, truth = first_kind_problem("gravity", 64)
    rhs = with_noise(matrix @ truth, 0.01, 0)
    lab.save(A=matrix, b=rhs[:, None], levels=np.full(64, 0.05), x=truth)
    forms = [
        {"sigma": 0.05},
        {"delta": 0.4},
        {"relative": 0.4 / np.linalg.norm(rhs)},
        {"delta": "levels.npy"},
    ]
    results = [lab.solve({**LINEAR, "truth": "x.npy"}, noise=form) for form in forms]
    for result in results:
        np.testing.assert_allclose(result.x, results[0].x, 1e-9)
        assert result.history["error"][-1] == pytest.approx(relative_error(result.x, truth))
    early = lab.solve(LINEAR, noise={"delta": 0.4}, stop={"a_priori": 50.1})
    assert (early["stop_reason"], early["steps"]) == ("a_priori", 126)
    skipping = lab.solve(LINEAR, noise={"delta": 0.4}, method={"gamma": 1e6}, stop={"steps": 99})
    assert skipping["skipped"]["steps"] == 99


def test_simulated_data_does_not_depend_on_the_ranks(lab):
    matrix, truth = first_kind_problem("shaw", 40)
    lab.save(A=matrix, x=truth)
    problem = {"kind": "linear", "matrix": "A.npy", "truth": "x.npy"}
    sections = {"simulate": {"noise": 0.02}, "method": {"name": "plw"}}
    alone = lab.solve(problem, **sections)
    assert alone["delta"] == pytest.approx(0.02 * np.linalg.norm(matrix @ truth))
    np.testing.assert_allclose(lab.solve(problem, 4, **sections).x, alone.x, 1e-6)


@pytest.mark.parametrize(
    ("matrix", "rhs", "keys", "expected"),
    [
        ([[1, 0], [0, 0], [1, 1]], [1, 0, 3], {}, [1, 2]),
        ([[1, 0], [0, 0], [1, 1]], [1, 5, 3], {}, [1, 2]),
        ([[1, 2], [3, 4]], [0, 0], {}, [0, 0]),
        ([[1, 2], [3, -4]], [0, 0], {"start": 1}, [0, 0]),
        ([[1, 2], [3, 4]], [3, 7], {"start": 1}, [1, 1]),
        ([[3, 4]], [25], {}, [3, 4]),
        ([[3, 4]], [25], {"upper": 3.75}, [10 / 3, 3.75]),
        ([[0, 0]], [1], {}, [0, 0]),
    ],
)
def test_degenerate_systems_just_work(lab, matrix, rhs, keys, expected):
    lab.save(A=matrix, b=rhs)
    np.testing.assert_allclose(lab.solve({**LINEAR, **keys}).x, expected, atol=1e-3)


def test_divergence_is_a_failure(lab):
    lab.save(A=[[30.0, 1], [1, 20]], b=[1.0, 1])
    assert "method.step" in lab.refusal(LINEAR, expect=3, method={"name": "sgd"})
    assert not (lab / "refused/result.h5").exists()
    assert "failed" in lab.call("status", "refused")


def test_check_estimates_the_constants(lab):
    lab.save(A=[[3.0, 4], [1, 0]], b=[1.0, 1])
    text = lab.call("check", lab.write_job(LINEAR), "--ranks", "16")
    assert "2 equations" in text and "16 ranks" in text and "C = 5, eta = 0.000" in text
