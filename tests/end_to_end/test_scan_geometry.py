"""The axis, the field of view, and scans whose description is wrong."""

import h5py
import numpy as np
import pytest
import scipy.io
from scans import BODY, FAN, FULL, HALF, LINES, SIZE, error, lines, middle
from synthetic import ellipse_image, with_noise


def noisy(exact, seed=0):
    return with_noise(exact, 0.005, seed)


@pytest.mark.parametrize("fan", [False, True])
@pytest.mark.parametrize("center", [2.4, 7.7, 36.6, 46.5])
def test_an_axis_near_the_edge_doubles_the_field(lab, center, fan):
    lab.save(y=noisy(lines(degrees=FULL, detectors=50, center=center, fan=fan)))
    result = lab.solve({**LINES, "angles": {"to": 360}, **(FAN if fan else {})})
    assert result["center"] == pytest.approx(center, abs=0.25)
    assert result.x.shape[0] >= 2 * max(center, 49 - center) and error(result.x) < 0.08


@pytest.mark.parametrize(("detectors", "degrees"), [(48, HALF), (60, HALF), (48, FULL)])
def test_a_wide_object_gets_no_rim(lab, detectors, degrees):
    center = detectors / 2 + 0.8
    lab.save(y=noisy(lines(degrees=degrees, detectors=detectors, center=center)))
    result = lab.solve({**LINES, "angles": degrees.tolist()})
    assert result["center"] == pytest.approx(center, abs=0.3)
    assert result.x.shape == (detectors, detectors) and error(middle(result.x, 32)) < 0.1
    assert "the object is wider" in result.text


def test_the_widest_slice_sets_the_grid_also_off_the_axis(lab):
    pillar, base = [(9, 0.3, 0.3, 0, 0, 0)], [(1, 0.55, 0.55, 0.25, 0.25, 0), *BODY[1:3]]
    lab.save(y=noisy(np.stack([lines(own, detectors=56) for own in [pillar] * 5 + [base]], 1)))
    assert error(middle(lab.solve(LINES).x[5], 38), base) < 0.1


def test_a_small_image_is_cut_from_the_whole(lab):
    lab.save(y=noisy(lines()))
    assert error(lab.solve({**LINES, "size": 40}).x) < 0.05
    assert "must hold the result" in lab.refusal({**LINES, "grid": 50})


@pytest.mark.parametrize("tilt", [0, 0.03, -0.3])
def test_a_tilted_axis_is_followed_past_empty_slices(lab, tilt):
    stack = np.stack([lines(center=46 + tilt * (k - 9.5)) * (3 < k < 18) for k in range(20)], 1)
    lab.save(y=noisy(stack))
    result = lab.solve(LINES, 3)
    assert result["center"] == pytest.approx(46, abs=0.05)
    assert result.get("tilt", 0) == pytest.approx(tilt, abs=0.005)
    assert max(error(image) for image in result.x[4:18]) < 0.06
    given = lab.solve(
        {**LINES, "center": 46 + tilt * 6, "tilt": tilt, "slices": {"from": 14, "to": 18}}
    )
    assert max(error(image) for image in given.x) < 0.06


def test_a_search_that_fails_says_so(lab):
    lab.save(y=noisy(lines(degrees=HALF[:80], detectors=48)))
    assert "centre failed" in lab.solve({**LINES, "angles": {"to": 120}})["warnings"][0]


@pytest.mark.parametrize(
    ("data", "keys", "cause"),
    [
        (lines(), {"angles": {"to": 360}}, "about 180 degrees"),
        (lines(), {"angles": {"to": 90}}, "about 180 degrees"),
        (lines(degrees=FULL), {}, "about 360 degrees"),
        (lines(degrees=HALF * 4 / 3), {"angles": {"to": 120}}, "about 240 degrees"),
        (lines(), {"angles": {"to": 3.14159}, "angle_unit": "degrees"}, "in radians"),
        (lines(), {"angle_unit": "radians"}, "in degrees"),
        (lines(degrees=FULL, fan=True), {"angles": {"to": -360}, **FAN}, "the other way"),
        (lines(center=43), {"center": 47.5}, "centre near 43.0"),
        (lines().T, {}, 'axes = ["detector", "view"]'),
        (np.exp(-lines()), {}, "after a logarithm"),
        (-lines(), {}, "opposite sign"),
        (lines() / 2 + 0.01, {"values": "transmission"}, "without a logarithm"),
        (np.stack([lines()] * 12), {}, 'axes = ["slice", "view", "detector"]'),
        (np.dstack([lines()] * 12), {}, 'axes = ["view", "detector", "slice"]'),
    ],
)
def test_a_mistake_is_named(lab, data, keys, cause):
    lab.save(y=with_noise(data, 0.003, 0))
    result = lab.solve({**LINES, **keys}, expect=4, stop={"epochs": 1})
    assert result["verdict"] == "doubtful" and cause in result["evidence"]
    assert result.text.index("warning: the data does not fit") < result.text.index("Doubtful")


@pytest.mark.parametrize("views", [8, 25, 200])
@pytest.mark.parametrize("span", [30, 100, 180, 270, 360])
def test_a_right_description_is_not_doubted(lab, views, span):
    exact = lines(degrees=np.arange(views) * span / views)
    # Beam hardening, which the model does not know.
    for data in (exact - 0.08 * exact**2, with_noise(exact, 0.1, 0)):
        lab.save(y=data)
        assert (
            "does not fit"
            not in lab.solve({**LINES, "angles": {"to": span}}, stop={"steps": 0}).text
        )


def test_a_wide_object_under_a_drifting_beam_keeps_its_angles(lab):
    lab.save(
        y=noisy(lines([(1, 1.2, 1.2, 0.3, 0, 0), *BODY[1:]])) + np.linspace(0, 0.08, 120)[:, None]
    )
    result = lab.solve(LINES, stop={"steps": 0})
    assert "does not fit" not in result.text and result["center"] == pytest.approx(47.5, abs=0.5)


def test_data_that_nothing_explains_is_doubted(lab):
    lab.save(y=noisy(np.random.default_rng(0).permutation(lines(BODY[1:]))))
    assert "none of the usual mistakes" in lab.solve(LINES, expect=4)["evidence"]


def test_measured_scans_with_wrong_angles_are_doubted(lab, shared):
    folder = shared / "tomography"
    helsinki = scipy.io.loadmat(folder / "htc2022_ta_full.mat", simplify_cells=True)["CtDataFull"]
    lab.save(y=helsinki["sinogram"])
    fan = {"source_to_origin": 410.66, "source_to_detector": 553.74, "detector_pixel": 0.2}
    for scan, span, factors in [
        ({"data": folder / "tooth.h5"}, 180, (0.5, 2)),
        ({"data": folder / "sinogram_360_neutron_image.tif", "values": "counts"}, 360, (0.5, 2)),
        ({"data": "y.npy", "geometry": "fan", **fan}, 360.5, (0.5, 2, -1)),
    ]:
        for factor in (1, *factors):
            job = {"kind": "tomography", **scan, "angles": {"to": factor * span}}
            lab.solve(job, expect=0 if factor == 1 else 4, stop={"steps": 0})


def test_an_image_that_fills_its_square_keeps_its_grid(lab):
    lab.save(x=1 + ellipse_image(SIZE, BODY))
    made = lab.solve(
        {"kind": "tomography", "truth": "x.npy", "angles": {"to": 180, "count": 120}},
        simulate={"noise": 0},
        stop={"steps": 0},
    )
    with h5py.File(made.folder / "result.h5") as file:
        lab.save(y=file["preview/data"][:])
    result = lab.solve({**LINES, "truth": "x.npy"})
    assert "unknown_shape" not in result and result["error"] < 0.02
