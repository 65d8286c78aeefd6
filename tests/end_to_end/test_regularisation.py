import numpy as np
import pytest
from ill_posed import TUNING, UNSEEN, best_tikhonov_error
from lab import LINEAR
from synthetic import first_kind_problem, relative_error, with_noise


def over_best_tikhonov(lab, make, level, told, **sections):
    """The median over five draws of the noise."""
    matrix, truth = make(200)
    exact = matrix @ truth
    sigma = level * np.linalg.norm(exact) / np.sqrt(len(exact))
    ratios = []
    for seed in range(5):
        noise = sigma * np.random.default_rng(seed).normal(size=len(exact))
        lab.save(A=matrix, b=exact + noise)
        value = {"delta": np.linalg.norm(noise), "sigma": sigma, "estimate": True}[told]
        result = lab.solve(LINEAR, expect=None, noise={told: value}, **sections)
        if result["stop_reason"] == "discrepancy" and told != "estimate":
            residual = np.linalg.norm(matrix @ result.x - exact - noise)
            assert residual <= result.job["stop"]["discrepancy"] * result["delta"]
            assert residual == pytest.approx(result["residual"]) and result["goal_met"]
        best = best_tikhonov_error(matrix, exact + noise, truth)
        ratios.append(relative_error(result.x, truth) / best)
    return np.median(ratios)


@pytest.mark.parametrize(
    ("told", "sections", "mean", "most"),
    [
        ("delta", {}, 1.15, 2.5),
        ("delta", {"parallel": {"workers": 15}}, 1.15, 2.5),
        ("sigma", {}, 1.3, 4),
        ("estimate", {}, 1.5, 4),
        ("estimate", {"method": {"name": "lbfgs"}}, 1.8, 8),
        ("delta", {"method": {"name": "psgd"}}, 1.5, 5),
        ("delta", {"method": {"name": "psgd"}, "parallel": {"workers": 15}}, 1.5, 5),
    ],
)
def test_regularisation_is_near_the_best_tikhonov(lab, told, sections, mean, most):
    problems = TUNING if sections else {**TUNING, **UNSEEN}
    levels = [0.01] if "method" in sections else [0.001, 0.05]
    ratios = {
        (name, level): over_best_tikhonov(lab, make, level, told, **sections)
        for name, make in problems.items()
        for level in levels
    }
    assert np.exp(np.mean(np.log(list(ratios.values())))) <= mean, ratios
    assert max(ratios.values()) <= most, ratios


@pytest.mark.parametrize("size", [100, 400])
@pytest.mark.parametrize("level", [1e-6, 1e-4])
def test_a_sharp_feature_is_not_estimated_to_be_noise(lab, size, level):
    matrix, truth = TUNING["flame"](size)
    rhs = with_noise(matrix @ truth, level, 0)
    lab.save(A=matrix, b=rhs)
    result = lab.solve(LINEAR, expect=4, noise={"estimate": True})
    assert relative_error(result.x, truth) < 1.5 * best_tikhonov_error(matrix, rhs, truth)


@pytest.mark.parametrize("share", [0.8, 0.9, 1, 1.1])
def test_a_tall_system_does_not_need_the_exact_level(lab, share):
    matrix, truth = TUNING["gravity"](14)
    matrix = np.tile(matrix, (70, 1))
    rhs = with_noise(matrix @ truth, 0.01, 0)
    lab.save(A=matrix, b=rhs)
    result = lab.solve(LINEAR, noise={"relative": 0.01 * share})
    assert relative_error(result.x, truth) < 3 * best_tikhonov_error(matrix, rhs, truth)


def test_weak_columns_are_regularised_too(lab):
    sizes = np.arange(1.0, 201)
    matrix, truth = np.diag(sizes**-2), 1 / sizes
    rhs = with_noise(matrix @ truth, 0.01, 0)
    lab.save(A=matrix, b=rhs)
    result = lab.solve(LINEAR, noise={"relative": 0.01})
    assert relative_error(result.x, truth) < 2 * best_tikhonov_error(matrix, rhs, truth)


@pytest.mark.parametrize("seed", range(3))
def test_bounds_on_few_precise_data(lab, seed):
    matrix, truth = TUNING["spectrum"](150)
    lab.save(A=matrix[::3], b=with_noise(matrix[::3] @ truth, 1e-6, seed))
    free = lab.solve(LINEAR, noise={"relative": 1e-6})
    bounded = lab.solve({**LINEAR, "lower": 0}, noise={"relative": 1e-6})
    assert relative_error(bounded.x, truth) < relative_error(free.x, truth) + 0.03


def test_bounds_help_and_are_kept(lab):
    matrix, truth = UNSEEN["relaxation"](60)
    lab.save(A=matrix, b=with_noise(matrix @ truth, 0.01, 0))
    for noise in ({"relative": 0.01}, {"estimate": True}):
        result = lab.solve({**LINEAR, "lower": 0}, noise=noise)
        assert result.x.min() >= 0 and relative_error(result.x, truth) < 0.5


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
    assert "row norms from 1 to 5" in text and "column norms from 3.16 to 4" in text
