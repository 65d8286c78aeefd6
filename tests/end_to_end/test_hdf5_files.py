import h5py
import numpy as np
import pytest
from lab import LINEAR

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.integers(0, 9, (40, 50)).astype(float)
DEGREES = np.arange(24) * 7.5
CHORDS = np.sqrt(
    np.maximum(0, 25 - (np.arange(24) - 11.5 - 4 * np.cos(np.radians(DEGREES))[:, None]) ** 2)
)
VIEWS = np.stack([CHORDS / (5 + k) for k in range(4)], 1)
COUNTS = {"data": 100 + 900 * np.exp(-VIEWS), "data_white": np.full((2, 4, 24), 1000.0)}
SCAN = {"kind": "tomography", "data": "s.h5", "center": 11.5}
SHORT = {"stop": {"epochs": 2}, "expect": None}


def write(path, attributes=None, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
        for name, own in (attributes or {}).items():
            file[name].attrs.update(own)


def exchange(path, group="exchange", attributes=None, others=None, **datasets):
    own = {f"{group}/{name}": values for name, values in datasets.items()}
    write(path, attributes, **own, **(others or {}))


def write_virtual(lab):
    layout = h5py.VirtualLayout(VALUES.shape, float)
    for k in range(2):
        write(lab / f"part{k}.h5", d=VALUES[20 * k : 20 * k + 20])
        layout[20 * k : 20 * k + 20] = h5py.VirtualSource(f"part{k}.h5", "d", (20, 50))[:20]
    with h5py.File(lab / "all.h5", "w") as file:
        file.create_virtual_dataset("d", layout)


def assert_like_the_clean_scan(lab, **keys):
    found = lab.solve({**SCAN, **keys}, **SHORT)
    lab.save(views=VIEWS)
    clean = lab.solve({**SCAN, "data": "views.npy", "angles": list(DEGREES)}, **SHORT)
    np.testing.assert_allclose(found.x, clean.x, atol=2e-3 * clean.x.max())
    return found


@pytest.mark.parametrize(
    ("compression", "options"), [("lzf", None), (32004, None), (32008, (0, 2)), (32001, None)]
)
def test_the_filters_of_detectors(lab, compression, options):
    with h5py.File(lab / "a.h5", "w") as file:
        own = file.create_dataset(
            "d", data=VALUES, compression=compression, compression_opts=options
        )
        assert own.id.get_storage_size() < VALUES.nbytes / 2
    np.testing.assert_array_equal(lab.read("a.h5", VALUES.size), VALUES.ravel())


def test_another_filter_is_named(lab):
    with h5py.File(lab / "a.h5", "w") as file:
        own = file.create_dataset("d", (2, 2), float, compression=32099, allow_unknown_filter=True)
        own.id.write_direct_chunk((0, 0), bytes(9))
    assert "filter 32099" in lab.refusal({**LINEAR, "matrix": "a.h5"})


def test_packed_values(lab):
    packing = {"scale_factor": 0.5, "add_offset": 3, "_FillValue": -1}
    write(lab / "a.h5", {"d": packing, "gap": packing}, d=VALUES.astype("i2"), gap=[1, -1])
    np.testing.assert_array_equal(lab.read("a.h5:/d", VALUES.size), VALUES.ravel() / 2 + 3)
    lab.save(A=np.eye(2))
    assert "index [1]" in lab.refusal({**LINEAR, "rhs": "a.h5:/gap"})


def test_odd_packing_is_applied_or_named(lab):
    lab.save(A=np.eye(2))
    for attributes, words in [
        ({"missing_value": -999.9}, "index [1]"),
        ({"missing_value": [5, 1]}, "index [0]"),
        ({"scale_factor": [2, 3]}, "scale_factor"),
        ({"add_offset": "2"}, "add_offset"),
        ({"_Unsigned": "true"}, "_Unsigned"),
    ]:
        write(lab / "a.h5", {"d": attributes}, d=np.float32([1, -999.9]))
        assert words in lab.refusal({**LINEAR, "rhs": "a.h5"})


def test_a_missing_source_with_a_percent_sign(lab):
    layout = h5py.VirtualLayout((2, 2), float)
    layout[:] = h5py.VirtualSource("at_50%%.h5", "d", (2, 2))
    with h5py.File(lab / "a.h5", "w") as file:
        file.create_virtual_dataset("d", layout)
    assert "at_50%.h5 is missing" in lab.refusal({**LINEAR, "matrix": "a.h5"})


@pytest.mark.parametrize("fault", ["file", "dataset", "rows", "link"])
@pytest.mark.parametrize("name", ["all.h5", "link.h5"])
def test_the_sources_of_a_virtual_dataset(lab, fault, name):
    write_virtual(lab)
    write(lab / "link.h5", d=h5py.ExternalLink("all.h5", "/d"))
    np.testing.assert_array_equal(lab.read(name, VALUES.size), VALUES.ravel())
    (lab / "part1.h5").unlink()
    left = {"dataset": {"e": 1}, "rows": {"d": VALUES[:9]}, "link": {"d": h5py.SoftLink("/e")}}
    if fault in left:
        write(lab / "part1.h5", **left[fault])
    assert "part1.h5" in lab.refusal({**LINEAR, "matrix": name})


def test_a_dataset_beyond_any_memory_is_refused_unread(lab):
    with h5py.File(lab / "a.h5", "w") as file:
        file.create_dataset("d", (10**7, 10**7), float, chunks=(100, 1000))
    lab.save(b=[1.0])
    assert "of memory" in lab.refusal({**LINEAR, "matrix": "a.h5"})


def test_a_short_raw_file(lab):
    with h5py.File(lab / "a.h5", "w") as file:
        file.create_dataset("d", (4, 4), float, external=[("raw.bin", 0, 128)])
    (lab / "raw.bin").write_bytes(bytes(100))
    assert "raw.bin" in lab.refusal({**LINEAR, "matrix": "a.h5"})


@pytest.mark.parametrize("name", ["data", "data_dark", "data_white", "theta"])
def test_a_broken_link_is_named(lab, name):
    gone = {"raw": h5py.ExternalLink("gone.h5", "/")}
    for link in (h5py.ExternalLink("gone.h5", "/d"), h5py.SoftLink("/raw/d")):
        exchange(lab / "s.h5", others=gone, **{**COUNTS, "theta": DEGREES, name: link})
        assert "gone.h5" in lab.refusal(SCAN)


@pytest.mark.parametrize("name", ["all.h5", "link.h5"])
def test_data_that_changed_in_another_file(lab, name):
    write_virtual(lab)
    write(lab / "link.h5", d=h5py.ExternalLink("all.h5", "/d"))
    lab.save(b=np.ones(40))
    lab.solve({**LINEAR, "matrix": name}, expect=None)
    write(lab / "part1.h5", d=VALUES[:20])
    assert "the content of problem.matrix" in lab.call("job.toml", "--out", "out", expect=2)


def test_only_what_is_read_belongs_to_the_run(lab):
    def save(part=None, row=0):
        parts = {**COUNTS, "data_dark": np.full((1, 4, 24), 100.0), "theta": DEGREES}
        if part:
            parts[part] = parts[part].copy()
            parts[part][(0, row) if part != "theta" else 0] += 1
        exchange(lab / "s.h5", **parts)

    save()
    lab.solve({**SCAN, "slices": {"from": 1, "to": 3}}, **SHORT)
    for part in ("data", "data_dark", "data_white"):
        save(part, 3)
        assert "already finished" in lab.run("job.toml", expect=None).text
    for part in ("data", "data_dark", "data_white", "theta"):
        save(part, 2)
        assert "the content of problem.data" in lab.call("job.toml", "--out", "out", expect=2)


@pytest.mark.parametrize("axes", ["theta:y:x", "y:theta:x", "x:y:theta", "Theta:X:Y"])
def test_the_axes_attribute(lab, axes):
    order = [["theta", "y", "x"].index(name) for name in axes.lower().split(":")]
    frames = {**COUNTS, "data_dark": np.full((3, 4, 24), 100.0)}
    turned = {name: values.transpose(order) for name, values in frames.items()}
    attributes = {f"exchange/{name}": {"axes": axes} for name in frames}
    exchange(lab / "s.h5", attributes=attributes, theta=DEGREES, **turned)
    assert_like_the_clean_scan(lab)
    exchange(lab / "s.h5", attributes={"exchange/data": {"axes": "a:b:c"}}, data=VIEWS)
    assert "attribute axes" in lab.refusal(SCAN)


def test_axes_as_a_list_that_names_the_angles(lab):
    attributes = {"exchange/data": {"axes": ["y", "rotation", "x"]}}
    views = VIEWS[::-1].transpose(1, 0, 2)
    exchange(lab / "s.h5", attributes=attributes, data=views, rotation=DEGREES[::-1])
    found = lab.solve(SCAN, **SHORT).x
    exchange(lab / "s.h5", data=VIEWS[::-1], theta=DEGREES[::-1])
    np.testing.assert_array_equal(found, lab.solve(SCAN, **SHORT).x)


@pytest.mark.parametrize("group", ["scan2/exchange", "exchange_2"])
def test_a_second_scan_has_its_own_parts(lab, group):
    first = {"exchange/data": 2 * VIEWS, "exchange/theta": -DEGREES, "exchange/data_white": VIEWS}
    exchange(lab / "s.h5", group, others=first, data=VIEWS, theta=DEGREES)
    assert_like_the_clean_scan(lab, data=f"s.h5:/{group}/data")


def test_without_theta_the_scan_is_a_half_turn(lab):
    exchange(lab / "s.h5", data=VIEWS)
    assert "no theta" in assert_like_the_clean_scan(lab).text


@pytest.mark.parametrize(
    ("frame", "mode", "level"),
    [(None, None, 100), (0, "None", 100), (0, None, 100), (100, "Start", 7)],
)
def test_a_dark_level_in_place_of_frames(lab, frame, mode, level):
    stem = "process/acquisition/dark_fields/dark_field_"
    others = {stem + "value": [level], **({stem + "mode": [np.bytes_(mode)]} if mode else {})}
    darks = {} if frame is None else {"data_dark": np.full((1, 4, 24), frame)}
    exchange(lab / "s.h5", others=others, theta=DEGREES, **COUNTS, **darks)
    assert_like_the_clean_scan(lab)
