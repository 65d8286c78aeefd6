"""NeXus, and the keys that say how an array is a scan."""

import h5py
import itertools
import numpy as np
import pytest
import tifffile
from scans import BEAM, HALF, LINES, RAW, SIZE, counts, error, lines

VIEWS = len(HALF)
STACK = np.stack([lines(), 0.5 * lines()], 1)
NEXUS = {"kind": "tomography", "data": "scan.nxs"}
UNCORRECTED = {"rings": False, "drift": False, "zingers": False}


def data_as_read(lab, problem):
    """The middle slice."""
    result = lab.solve({**problem, **UNCORRECTED}, stop={"steps": 0})
    with h5py.File(result.folder / "result.h5") as file:
        return file["preview/data"][:]


def frames_for(keys, beam=BEAM):
    keys = np.array(keys)
    frames = np.full((len(keys), 2, SIZE), 100.0)
    frames[keys == 1] += np.broadcast_to(beam, frames.shape)[keys == 1]
    frames[keys == 0] += np.broadcast_to(beam, frames.shape)[keys == 0] * np.exp(-STACK)
    frames[keys == 3] = 7
    angles = np.full(len(keys), np.nan)
    angles[keys == 0] = HALF
    return frames, angles


def write_nxtomo(lab, keys, beam=BEAM, entry="entry", units="degrees", mode="w"):
    frames, angles = frames_for(keys, beam)
    with h5py.File(lab / "scan.nxs", mode) as file:
        file[f"{entry}/definition"] = "NXtomo"
        file[f"{entry}/instrument/detector/data"] = frames
        file[f"{entry}/instrument/detector/image_key"] = keys
        file[f"{entry}/sample/rotation_angle"] = np.radians(angles) if "rad" in units else angles
        file[f"{entry}/sample/rotation_angle"].attrs["units"] = units
        file[f"{entry}/data/data"] = h5py.SoftLink(f"/{entry}/instrument/detector/data")


USUAL = [2] * 3 + [1] * 3 + [0] * VIEWS


@pytest.mark.parametrize(
    ("keys", "entry", "units"),
    [
        (USUAL, "entry", "degrees"),
        ([0] * VIEWS + [3, 1, 2], "entry0000", "rad"),
        ([1, 2] + [0] * 50 + [1, 3, 3] + [0] * (VIEWS - 50) + [2, 1], "entry1/tomo_entry", "deg"),
    ],
)
def test_nxtomo_needs_only_its_name(lab, keys, entry, units):
    write_nxtomo(lab, keys, entry=entry, units=units)
    result = lab.solve(NEXUS, 3)
    assert error(result.x[0]) < 0.05 and error(2 * result.x[1]) < 0.05
    for member in (entry, f"{entry}/data/data", f"{entry}/instrument/detector/data"):
        read = data_as_read(lab, {**NEXUS, "data": f"scan.nxs:/{member}"})
        np.testing.assert_allclose(read, STACK[:, 1], atol=1e-5)


def test_the_beam_changes_evenly_between_flats(lab):
    keys = [2, 1] + [0] * VIEWS + [1]
    places = np.r_[0, 0, np.arange(VIEWS) + 0.5, VIEWS][:, None, None] / VIEWS
    write_nxtomo(lab, keys, BEAM * (1 - places * np.linspace(0.1, 0.4, SIZE)))
    np.testing.assert_allclose(data_as_read(lab, NEXUS), STACK[:, 1], atol=1e-5)


def test_nxtomo_without_flats_or_with_alignment_views(lab):
    write_nxtomo(lab, [2] + [0] * VIEWS + [3])
    with h5py.File(lab / "scan.nxs", "a") as file:
        file["entry/instrument/detector/image_key"][-1] = 0
        file["entry/instrument/detector/image_key_control"] = [2] + [0] * VIEWS + [-1]
    assert error(lab.solve(NEXUS).x[0]) < 0.05


def test_keys_may_stand_elsewhere(lab):
    frames, angles = frames_for(USUAL)
    with h5py.File(lab / "scan.nxs", "w") as file:
        file["entry/camera/data"], file["entry/stage/rotation_angle"] = frames, angles
        file["entry/instrument/shutter/image_key"] = USUAL
    lab.save(y=frames, keys=USUAL)
    for problem in (
        {**NEXUS, "data": "scan.nxs:/entry/camera/data"},
        {"kind": "tomography", "data": "y.npy", "image_key": "keys.npy", "angles": {"to": 180}},
    ):
        np.testing.assert_allclose(data_as_read(lab, problem), STACK[:, 1], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("instrument/detector/image_key", USUAL[1:], "one for each frame"),
        ("instrument/detector/image_key", [7, *USUAL[1:]], "holds 7 for frame 0"),
        ("instrument/detector/image_key", [1] * len(USUAL), "no frame is a view"),
        ("sample/rotation_angle", HALF[1:], "119 angles"),
        ("sample/rotation_angle", 0 * HALF, "are the same"),
        ("sample/rotation_angle", h5py.ExternalLink("motors.h5", "/a"), "motors.h5"),
        ("instrument/detector/data", h5py.ExternalLink("camera.h5", "/a"), "camera.h5"),
    ],
)
def test_a_faulty_nxtomo_file(lab, name, value, words):
    write_nxtomo(lab, USUAL)
    with h5py.File(lab / "scan.nxs", "a") as file:
        del file[f"entry/{name}"]
        file[f"entry/{name}"] = value
    assert words in lab.refusal(NEXUS, 3)


def test_an_odd_unit_and_a_gap_among_files_are_named(lab):
    write_nxtomo(lab, USUAL, units="mrad")
    assert '"mrad"' in lab.refusal(NEXUS)
    for k in [*range(50), *range(52, VIEWS)]:
        tifffile.imwrite(lab / f"p_{k}.tif", STACK[k])
    result = lab.solve({**LINES, "data": "p_*.tif"}, expect=None, stop={"steps": 0})
    assert "gap before p_52.tif" in result["warnings"][0]


def test_one_of_several_entries_is_named_and_a_changed_key_is_noticed(lab):
    write_nxtomo(lab, USUAL, entry="a")
    write_nxtomo(lab, USUAL[::-1], entry="b", mode="a")
    assert "several scans, /a, /b" in lab.refusal(NEXUS)
    lab.solve({**NEXUS, "data": "scan.nxs:b"}, stop={"epochs": 1})
    with h5py.File(lab / "scan.nxs", "a") as file:
        file["b/instrument/detector/image_key"][-1] = 3
    assert "differs" in lab.call("job.toml", "--out", "out", expect=2)


def test_measured_nexus_files(lab, shared):
    path = shared / "tomography/diad/k11-18014.nxs"
    with h5py.File(path) as file:
        frames = file["entry/imaging/data"][:, 11].astype(float)
        keys = file["entry/instrument/imaging/image_key"][:]
    dark, flats = frames[keys == 2].mean(0), frames[keys == 1]
    early = np.flatnonzero(keys == 1) < np.argmax(keys == 0)
    flat = np.linspace(flats[early].mean(0), flats[~early].mean(0), np.sum(keys == 0))
    expected = -np.log((frames[keys == 0] - dark) / (flat - dark))
    named = {
        "data": f"{path}:/entry/imaging/data",
        "angles": f"{path}:/entry/imaging/gts_theta_value",
    }
    for own in ({"data": path}, named):
        np.testing.assert_allclose(data_as_read(lab, {**NEXUS, **own}), expected, atol=2e-3)
    assert "pco1-24888.hdf" in lab.refusal({**NEXUS, "data": shared / "tomography/savu_24888.nxs"})


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_axes_in_any_order(lab, order):
    flat = np.random.default_rng(0).uniform(0.5, 1.5, (1, 2, SIZE)).repeat(5, 0)
    lab.save(y=(flat[0] * np.exp(-STACK)).transpose(order), flat=flat.transpose(order))
    axes = [["view", "Slice", "DETECTOR"][k] for k in order]
    read = data_as_read(lab, {**RAW, "flat": "flat.npy", "axes": axes})
    np.testing.assert_allclose(read, STACK[:, 1], atol=1e-5)


def test_binning_keeps_the_units_and_the_centre(lab):
    data = counts(np.stack([lines(center=50.2, detectors=105)] * 5, 1))
    lab.save(y=data)
    part = {**RAW, "bin": 2, "detector": {"from": 3, "to": 100}}
    means = data[:, 2:4, 3:99].reshape(VIEWS, 2, 48, 2).mean((1, 3))
    np.testing.assert_allclose(data_as_read(lab, part), -np.log(means / BEAM), atol=1e-5)
    for keys in ({}, {"center": 50.2}):
        result = lab.solve({**part, **keys}, 3)
        assert result.x.shape == (2, 48, 48) and result["center"] == pytest.approx(50.2, abs=0.1)
        assert error(np.kron(result.x[1], np.ones((2, 2)))) < 0.16


@pytest.mark.parametrize(
    ("data", "keys", "words"),
    [
        (lines(), {"axes": ["view", "view"]}, "each once"),
        (lines(), {"axes": ["view", "slice", "detector"]}, "give 2 names"),
        (lines(), {"detector": {"to": 97}}, "96 detectors"),
        (lines(), {"bin": 97}, "only 96"),
        (lines(), {"center": 500}, "far off the detector"),
        (counts(lines()), {"values": "transmission"}, '"counts"'),
        (100 * np.exp(-lines()), {"values": "transmission"}, '"counts"'),
    ],
)
def test_bad_keys(lab, data, keys, words):
    lab.save(y=data)
    assert words in lab.refusal({**LINES, **keys}, 3)
