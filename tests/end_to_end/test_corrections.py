import h5py
import numpy as np
import pytest
from scans import BEAM, BODY, FULL, HALF, LINES, RAW, SIZE, counts, error, lines
from synthetic import SHEPP_LOGAN, scattered_ellipses

OFF = {"rings": False, "zingers": False, "drift": False}
OBJECTS = {
    "body": BODY,
    "grains": scattered_ellipses(25, 0.09, 0.8, 5),
    "head": [(value, 0.85 * a, 0.85 * b, x, y, turn) for value, a, b, x, y, turn in SHEPP_LOGAN],
    "cylinder": [(1, 0.65, 0.65, 0, 0, 0), (0.5, 0.3, 0.3, 0, 0, 0)],
    "tube and wire": [(2, 0.7, 0.7, 0, 0, 0), (-2, 0.65, 0.65, 0, 0, 0), (4, 0.03, 0.03, 0, 0, 0)],
}
DECAY = np.linspace(1.08, 0.85, len(HALF))[:, None]


def removed(result, name):
    with h5py.File(result.folder / "result.h5") as file:
        return file["preview"][name][:]


def solved(lab, data, **keys):
    lab.save(y=data)
    return lab.solve({**RAW, **keys})


@pytest.mark.parametrize("name", OBJECTS)
def test_a_clean_scan_is_not_harmed_and_a_damaged_one_is_mended(lab, name):
    ellipses, random = OBJECTS[name], np.random.default_rng(1)
    exact = lines(ellipses, center=49.2)
    plain = error(solved(lab, counts(exact), **OFF).x, ellipses)
    assert error(solved(lab, counts(exact)).x, ellipses) <= 1.03 * plain
    damaged = counts(exact, BEAM * DECAY * random.normal(1, 0.01, SIZE))
    damaged[random.random(exact.shape) < 1e-3] = 65535
    mended = solved(lab, damaged)
    assert error(mended.x, ellipses) <= 1.5 * plain
    assert all(f"{word}: " in mended.text for word in OFF)


def test_each_correction_has_its_switch_and_its_figure(lab):
    data = counts(lines(), BEAM * DECAY * np.random.default_rng(1).normal(1, 0.02, SIZE))
    data[40, 30] = 65535
    lab.save(y=data)
    titles = {"rings": "as rings", "zingers": "as zingers", "drift": "as drift"}
    for key in OFF:
        result = lab.solve({**RAW, key: False}, expect=None)
        page = (result.folder / "report.html").read_text()
        for other, title in titles.items():
            assert (result["corrections"][other] > 0) == (title in page) == (other != key)


@pytest.mark.parametrize("beam", [300, 1e5])
def test_zingers_are_found_where_they_are(lab, beam):
    data = counts(lines(), beam)
    spots = [(0, 5), (17, 48), (17, 49), (18, 52), (60, 0), (77, 30), (77, 31), (77, 32), (119, 95)]
    data[tuple(np.transpose(spots))] += 3 * beam
    order = np.random.default_rng(0).permutation(len(HALF))
    result = solved(lab, data[order], flat=beam, angles=HALF[order].tolist())
    assert sorted((order[int(v)], k) for v, k in removed(result, "zingers")) == spots


def test_single_stripes_are_removed_and_an_erratic_pixel_is_left_out(lab):
    gains = np.ones(SIZE)
    gains[[6, 28, 29, 64]] = 1.08, 0.93, 0.94, 1.06
    data = counts(lines(BODY[:2]), BEAM * gains)
    data[:, 55] *= 1 + 0.2 * np.sin(np.arange(len(HALF)) / 9)
    result = solved(lab, data)
    np.testing.assert_allclose(removed(result, "rings"), -np.log(gains), atol=0.015)
    assert result["corrections"]["detectors"] == 1


@pytest.mark.parametrize(
    "beam",
    [
        0.5 * np.ones((len(HALF), 1)),
        1 + 0.03 * np.random.default_rng(2).normal(size=(len(HALF), 1)),
        np.where(np.arange(len(HALF))[:, None] < 50, DECAY, DECAY + 0.2),
        DECAY * np.linspace(0.99, 1.01, SIZE),
    ],
    ids=["exposure", "flicker", "refill", "slope"],
)
def test_the_margins_give_the_beam(lab, beam):
    data = counts(lines(), BEAM * beam)
    result = solved(lab, data)
    level = -np.log(np.broadcast_to(beam, data.shape)).mean(1)
    assert np.std(removed(result, "drift") - level) < 0.004
    without_flat = lab.solve({**LINES, "values": "counts"})
    for image in (result.x, without_flat.x):
        assert error(image) < 1.2 * error(
            solved(lab, counts(lines(), BEAM * beam.mean()), flat=BEAM * beam.mean(), **OFF).x
        )


@pytest.mark.parametrize("detectors", [40, 56, 64])
def test_the_object_is_never_taken_for_a_margin(lab, detectors):
    data = counts(lines(degrees=FULL, detectors=detectors))
    assert solved(lab, data, angles={"to": 360})["corrections"]["drift"] == 0
    assert "no margin" in lab.refusal({**LINES, "values": "counts"})


@pytest.mark.parametrize("radius", [0.97, 0.985, 0.995, 1.01])
def test_the_rim_of_a_cylinder_is_no_margin(lab, radius):
    assert (
        solved(lab, counts(lines([(1, radius, radius, 0, 0, 0), *BODY[1:]])))["corrections"][
            "drift"
        ]
        < 0.01
    )


@pytest.mark.parametrize(
    "frame", [100, 100 + BEAM, 65535], ids=["no beam", "no object", "saturated"]
)
def test_stray_frames_and_stuck_columns_are_left_out(lab, frame):
    data = counts(lines(center=49), BEAM * DECAY) + 100
    data[[30, 31, 90]] = np.random.default_rng(0).normal(frame, 3, (3, SIZE))
    data[:, 60:63] = 2**32 - 1
    result = solved(lab, data, dark=100, flat=BEAM + 100)
    assert "3 of the 120 views (from 0: 30, 31, 90)" in result["warnings"][0]
    assert result["center"] == pytest.approx(49, abs=0.2) and error(result.x) < 0.06


def test_a_row_without_beam_is_named(lab):
    random = np.random.default_rng(0)
    lit = np.array([1, 0, 1])[:, None]
    lab.save(flat=random.normal(100 + BEAM * lit, 3, (5, 3, SIZE)))
    data = counts(lines()[:, None], BEAM * lit) + random.normal(100, 3, (len(HALF), 3, SIZE))
    result = solved(lab, data, dark=100, flat="flat.npy")
    assert "1 slice (from 0: 1)" in result["warnings"][0] and error(result.x[2]) < 0.05


def test_a_slice_without_margins_gets_the_beam_of_the_others(lab):
    wide = [(0.5, 1.2, 1.2, 0, 0, 0), *BODY]
    stack = np.stack([lines(), lines(wide), 0 * lines()], 1)
    keys = {"center": 47.5, "grid": 116}
    clean = solved(lab, counts(stack), **keys, **OFF).x
    lab.save(y=counts(stack, BEAM * DECAY[:, None]))
    for ranks in (1, 5):
        x = lab.solve({**RAW, **keys}, ranks).x
        assert error(x[1], wide) < 1.15 * error(clean[1], wide) and x[2].max() < 1e-3


def test_corrections_do_not_depend_on_the_ranks(lab):
    random = np.random.default_rng(3)
    stack = np.stack([lines(center=45 + 0.4 * k) for k in range(3)], 1)
    data = counts(stack, BEAM * DECAY[:, None] * random.normal(1, 0.02, (3, SIZE)))
    data[random.random(data.shape) < 1e-3] = 65535
    one, many = solved(lab, data), lab.solve(RAW, 6, out="many")
    for key in ("corrections", "center", "tilt"):
        assert many[key] == pytest.approx(one[key])
    for name in ("data", "rings", "drift", "zingers"):
        np.testing.assert_allclose(removed(many, name), removed(one, name), atol=1e-6)


def test_darks_and_flats_ignore_stray_frames(lab):
    random = np.random.default_rng(4)
    dark, flat = random.normal(500, 3, (9, SIZE)), random.poisson(BEAM, (30, SIZE)) + 500.0
    dark[:3], flat[-1], flat[4, 50] = flat[:3], dark[-1], 65535
    lab.save(dark=dark, flat=flat)
    result = solved(lab, counts(lines()) + 500, dark="dark.npy", flat="flat.npy", **OFF)
    assert np.abs((removed(result, "data") - lines()).mean(0)).max() < 0.01


@pytest.mark.parametrize("prior", ["none", "relu", "unet"])
def test_every_prior_gets_the_corrected_data(lab, prior):
    clean = counts(lines())
    errors = []
    for data in (clean, np.where(np.arange(SIZE) == 40, 1.3, 1) * clean * DECAY):
        lab.save(y=data)
        errors.append(error(lab.solve(RAW, prior={"kind": prior}, stop={"epochs": 8}).x))
    assert errors[1] < 1.15 * errors[0]


def test_the_neutron_scan_whole_and_with_its_axis_near_the_edge(lab, shared):
    path = shared / "tomography/sinogram_360_neutron_image.tif"
    scan = {"kind": "tomography", "data": path, "values": "counts", "angles": {"to": 360}}
    whole = lab.solve(scan)
    assert whole["verdict"] == "approximate" and whole["corrections"]["detectors"] >= 2
    cut = lab.solve({**scan, "detector": {"from": 216}, "size": 503}, out="cut")
    assert cut["center"] == pytest.approx(whole["center"], abs=0.5)
    assert np.linalg.norm(cut.x - whole.x) < 0.1 * np.linalg.norm(whole.x)
