"""Cone beams, against closed forms and an independent Feldkamp."""

import h5py
import numpy as np
import pytest
import tifffile
from lab import ROOT
from synthetic import relative_error, with_noise
from synthetic_volumes import PEBBLES, Cone, ellipsoid_volume

FULL = np.arange(60) * 6.0
TRUTH = ellipsoid_volume(48)


def scan(lab, cone, ellipsoids=PEBBLES, noise=0.01):
    views = with_noise(cone.views(ellipsoids), noise, 0)
    lab.save(y=views)
    return {**cone.keys(), "data": "y.npy"}, views


@pytest.mark.parametrize(
    "cone",
    [
        Cone(49, 5, FULL[::7]),
        Cone(48, 30, FULL[::7], rows=57),
        Cone(48, 15, FULL[::7], center_shift=2.3, row_shift=-6.4),
    ],
)
def test_the_truth_explains_its_views_in_closed_form(lab, cone):
    problem, views = scan(lab, cone, noise=0)
    lab.save(x=ellipsoid_volume(cone.size, height=cone.rows))
    problem |= {"start": "x.npy", "center": (cone.size - 1) / 2 + cone.center_shift, "grid": False}
    plain = {"rings": False, "zingers": False, "drift": False}
    result = lab.solve(problem | plain, stop={"steps": 0}, prior={"kind": "none"}, expect=None)
    assert result["residual"] < 0.03 * np.linalg.norm(views)


@pytest.mark.parametrize("half_angle", [5, 20])
def test_the_default_is_far_better_than_feldkamp(lab, half_angle):
    cone = Cone(48, half_angle, FULL, center_shift=1.7, row_shift=3)
    problem, views = scan(lab, cone)
    result = lab.solve(problem)
    assert result["center"] == pytest.approx(25.2, abs=0.1)
    assert relative_error(result.x, TRUTH) < 0.7 * relative_error(cone.feldkamp(views), TRUTH)
    np.testing.assert_array_equal(tifffile.imread(lab / "out/x.tif"), result.x)


def test_a_short_scan_and_plain_steps(lab):
    problem, _ = scan(lab, Cone(48, 10, np.linspace(0, 205, 60)))
    assert relative_error(lab.solve(problem).x, TRUTH) < 0.08
    for workers in (1, 5):
        result = lab.solve(problem, prior={"kind": "none"}, parallel={"workers": workers})
        assert relative_error(result.x, TRUTH) < 0.12


def test_many_workers_give_the_volume_of_one(lab):
    problem, _ = scan(lab, Cone(48, 10, FULL))
    one, many = (lab.solve(problem, parallel={"workers": count}) for count in (1, 15))
    assert relative_error(many.x, one.x) < 0.002
    assert many["steps"] < 1.2 * one["steps"]


def test_an_object_that_is_taller_than_the_cone(lab):
    rod = [(1, 0.6, 0.5, 5, 0.05, 0, 0, 20), *PEBBLES[1:]]
    result = lab.solve(scan(lab, Cone(48, 15, FULL), rod)[0])
    assert "taller than the result" in result.text and result.x.shape == (48, 48, 48)
    assert relative_error(result.x[4:-4], ellipsoid_volume(48, rod)[4:-4]) < 0.06


def test_a_part_of_the_rows_gives_that_part_of_the_volume(lab):
    problem, _ = scan(lab, Cone(48, 5, FULL))
    result = lab.solve({**problem, "slices": {"from": 8, "to": 22}})
    assert relative_error(result.x[1:-1], TRUTH[9:21]) < 0.08
    binned = lab.solve({**problem, "bin": 2})
    assert relative_error(binned.x, TRUTH.reshape(24, 2, 24, 2, 24, 2).mean((1, 3, 5))) < 0.1


def test_counts_with_rings_zingers_and_drift(lab):
    cone, numbers = Cone(64, 10, np.arange(120) * 3.0), np.random.default_rng(0)
    truth, passed = 0.02 * ellipsoid_volume(64), np.exp(-0.02 * cone.views())
    problem = {**cone.keys(), "data": "y.npy", "flat": 2e4}
    lab.save(y=numbers.poisson(2e4 * passed))
    clean = lab.solve(problem)
    assert not any(clean["corrections"][key] for key in ("rings", "drift", "detectors"))
    gains = (1 + 0.02 * numbers.normal(size=(64, 64))) * np.linspace(1, 0.9, 120)[:, None, None]
    counts = numbers.poisson(2e4 * passed * gains)
    counts[numbers.random(counts.shape) < 1e-3] = 6e4
    lab.save(y=counts)
    off = {"rings": False, "zingers": False, "drift": False}
    errors = [relative_error(lab.solve(problem | keys, expect=None).x, truth) for keys in ({}, off)]
    assert errors[0] < min(0.6 * errors[1], 2 * relative_error(clean.x, truth))


def test_one_row_is_a_fan(lab):
    problem, views = scan(lab, Cone(48, 10, FULL, rows=1))
    cone = lab.solve(problem)
    np.testing.assert_array_equal(cone.x, lab.solve({**problem, "geometry": "fan"}).x)


@pytest.mark.parametrize("row", [24, 11])
def test_the_preview_is_feldkamps(lab, row):
    cone = Cone(48, 20, FULL, row_shift=2)
    problem, views = scan(lab, cone, noise=0)
    lab.call("preview", lab.write_job(problem), "--slice", row, "-o", "p.tif")
    is_seen = np.hypot(*np.mgrid[-23.5:24, -23.5:24]) < 21
    found, expected = tifffile.imread(lab / "p.tif"), cone.feldkamp(views, "shepp-logan")[row]
    assert relative_error(found * is_seen, expected * is_seen) < 0.01


def test_a_wrong_range_of_angles_is_doubted(lab):
    problem, _ = scan(lab, Cone(48, 10, FULL))
    assert lab.solve({**problem, "angles": {"to": 180}}, expect=4)["verdict"] == "doubtful"


def test_keys_that_do_not_go_with_a_cone(lab):
    problem, _ = scan(lab, Cone(16, 10, FULL))
    assert "one centre for all rows" in lab.refusal({**problem, "tilt": 0.01})
    assert "over 45 degrees" in lab.refusal({**problem, "center_row": 1e4})
    assert "a cone needs all slices" in lab.refusal({**problem, "slabs": True})
    assert "only a cone" in lab.refusal({**problem, "geometry": "fan", "height": 3})


def test_the_samples(lab):
    for name, shape in [("cone", (40, 40, 40)), ("stack", (48, 40, 40))]:
        lab.call(ROOT / f"jobs/{name}.toml")
        with h5py.File(lab / f"{name}.out/result.h5") as file:
            assert file["x"].shape == shape
