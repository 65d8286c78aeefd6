import h5py
import numpy as np
import pytest
from lab import LINEAR, PHANTOM
from synthetic import aligned_problem, relative_error, with_noise

NOISE = {"simulate": {"noise": 0.02}}


def decibels_above(result, other):
    return 20 * np.log10(other["error"] / result["error"])


def test_relu_beats_no_prior_and_gradient_descent(lab):
    plain = lab.solve(PHANTOM, prior={"kind": "none"}, **NOISE)
    for ranks in (2, 8):
        result = lab.solve(PHANTOM, ranks, prior={"kind": "relu"}, **NOISE)
        assert result["stop_reason"] == "discrepancy" and decibels_above(result, plain) >= 0.5
        assert result.x.shape == (128, 128) and result.x.min() >= 0
    budget = {"epochs": 4 * result["epochs"]}
    descent = lab.solve(
        PHANTOM, prior={"kind": "relu"}, method={"name": "landweber"}, stop=budget, **NOISE
    )
    assert descent.history["error"].min() > result["error"]


def test_unet_and_its_subspace(lab):
    relu = lab.solve(PHANTOM, prior={"kind": "relu"}, **NOISE)
    unet = lab.solve(PHANTOM, prior={"kind": "unet"}, **NOISE)
    assert unet["stop_reason"] == "discrepancy" and decibels_above(unet, relu) > 0
    assert 20 * np.log10(unet["error"] / unet.history["error"].min()) < 1

    lab.call("pretrain", "job.toml", "-o", "ellipses.h5")
    prior = {"kind": "unet", "subspace": "ellipses.h5"}
    quick = lab.solve(PHANTOM, 3, prior=prior, **NOISE)
    assert quick["stop_reason"] == "discrepancy" and decibels_above(quick, unet) > -0.5
    assert 3 * quick["steps"] <= unet["steps"]
    assert "was made for" in lab.refusal({**PHANTOM, "size": 64}, prior=prior, **NOISE)
    assert "was made for" in lab.refusal(PHANTOM, prior={**prior, "channels": 8}, **NOISE)
    assert "exists" in lab.call("pretrain", "job.toml", "-o", "ellipses.h5", expect=2)


def test_a_network_too_large_is_refused_with_its_size(lab):
    for kind in ("relu", "unet"):
        assert "weights, needs" in lab.refusal(
            PHANTOM, prior={"kind": kind, "channels": 10**8}, **NOISE
        )


def test_few_views_of_the_tooth(lab, shared):
    path = shared / "tomography/tooth.h5"
    problem = {"kind": "tomography", "data": path, "slices": {"to": 1}}
    full = lab.solve(problem, prior={"kind": "none"})
    with h5py.File(path) as source, h5py.File(lab / "few.h5", "w") as few:
        for name, values in source["exchange"].items():
            few[f"exchange/{name}"] = values[::8] if name in ("data", "theta") else values[()]
    problem["data"] = "few.h5"
    with_prior = lab.solve(problem, prior={"kind": "relu"})
    plain = lab.solve(problem, prior={"kind": "none"})
    assert relative_error(with_prior.x, full.x) < relative_error(plain.x, full.x)


@pytest.mark.parametrize("smoothness", [1, 2])
def test_the_linearised_network_has_the_optimal_rate(lab, smoothness):
    matrix, truth, levels = aligned_problem(smoothness)
    prior = {"kind": "relu", "linearized": True, "init_scale": 1e-6}
    errors = []
    for level in levels:
        lab.save(A=matrix, b=with_noise(matrix @ truth, level, 0), x=truth)
        sections = {
            "noise": {"delta": level * np.linalg.norm(matrix @ truth)},
            "stop": {"patience": False},
        }
        result = lab.solve({**LINEAR, "truth": "x.npy"}, prior=prior, **sections)
        assert result["stop_reason"] == "discrepancy"
        errors.append(result["error"])
    slope = np.polyfit(np.log(levels), np.log(errors), 1)[0]
    assert slope == pytest.approx(smoothness / (smoothness + 1), abs=0.1)
