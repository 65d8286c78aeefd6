import gzip
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
from lab import LINEAR
from PIL import Image

VALUES = np.arange(1, 13).reshape(3, 4) * [1, 0, 2, 3]


def assert_reads(lab, source, expected):
    expected = np.asarray(
        expected.todense() if scipy.sparse.issparse(expected) else expected, float
    )
    np.testing.assert_array_equal(lab.read(source, expected.size), expected.ravel(), str(source))
    if expected.ndim == 2:
        x = np.sin(np.arange(1, expected.shape[1] + 1))
        lab.save(b=expected @ x, x=x)
        result = lab.solve({**LINEAR, "matrix": str(source), "start": "x.npy"}, stop={"steps": 0})
        assert result["residual"] <= 1e-13 * np.abs(expected).sum()


def test_matrix_market_samples(lab, shared):
    for path in sorted((shared / "formats/mtx").iterdir()):
        if "complex" in path.name:
            assert "complex" in lab.refusal({**LINEAR, "matrix": path, "rhs": path})
            continue
        text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())
        (lab / "clean.mtx").write_bytes(b"\n".join(text.splitlines()) + b"\n")
        assert_reads(lab, path, scipy.io.mmread(lab / "clean.mtx"))


def v73_arrays(group, prefix=""):
    for name, item in group.items():
        kind = item.attrs.get("MATLAB_class", b"")
        if "MATLAB_sparse" in item.attrs:
            parts = [
                item[key][:] if key in item else np.zeros(0, int) for key in ("data", "ir", "jc")
            ]
            shape = (int(item.attrs["MATLAB_sparse"]), len(parts[2]) - 1)
            if parts[0].dtype.names is None and min(shape) > 0:
                yield prefix + name, scipy.sparse.csc_matrix(tuple(parts), shape, float)
        elif kind == b"struct":
            yield from v73_arrays(item, f"{prefix}{name}.")
        elif kind == b"double" and "MATLAB_empty" not in item.attrs:
            yield prefix + name, item[:].T


def test_numpy_and_matlab_samples(lab, shared):
    for path in (shared / "formats/npy").iterdir():
        assert_reads(lab, path, np.load(path))
    for path in (shared / "formats/mat").iterdir():
        if path.name.startswith("v73"):
            with h5py.File(path) as file:
                arrays = dict(v73_arrays(file))
        else:
            everything = scipy.io.loadmat(path).items()
            arrays = {k: v for k, v in everything if k[0] != "_" and v.dtype.kind in "fiu"}
        assert arrays, path
        for name, values in arrays.items():
            assert_reads(lab, f"{path}:{name}", values)


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "g", "i1", ">i2", "<u4", ">i8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_numpy_types(lab, dtype, order):
    values = np.array(VALUES, dtype, order=order)
    lab.save(own=values)
    np.savez_compressed(lab / "own.npz", other=[1], own=values)
    for source in ["own.npy", "own.npz:own"]:
        assert_reads(lab, source, values)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipy_sparse(lab, layout):
    matrix = scipy.sparse.csr_matrix(np.kron(VALUES, [[1, 2], [0, 3]])).asformat(layout)
    scipy.sparse.save_npz(lab / "own.npz", matrix)
    assert_reads(lab, "own.npz", matrix)


def test_other_formats(lab):
    with h5py.File(lab / "own.h5", "w") as file:
        file.create_dataset("group/values", data=VALUES, dtype=">i2", compression="gzip")
    scipy.io.savemat(lab / "own.mat", {"s": {"inner": {"v": VALUES}}, "t": 1})
    np.savetxt(lab / "own.txt", VALUES, header="made by a test")
    Image.fromarray(VALUES.astype(np.uint16) * 1000).save(lab / "own.png")
    tifffile.imwrite(
        lab / "own.tif", VALUES.astype(np.float32), tile=(16, 16), photometric="minisblack"
    )
    (lab / "twice.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n2 3 2\n2 1 1.5\n2 1 2\n"
    )
    for source in ["own.h5", "own.h5:/group/values", "own.mat:s.inner.v", "own.txt", "own.tif"]:
        assert_reads(lab, source, VALUES)
    assert_reads(lab, "own.png", VALUES * 1000)
    assert_reads(lab, "twice.mtx", [[0, 0, 0], [3.5, 0, 0]])
    assert "/group/values" in lab.refusal({**LINEAR, "matrix": "own.h5:/nothing"})
    assert "s.inner.v" in lab.refusal({**LINEAR, "matrix": "own.mat:s.nothing"})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("2 2 2\n1 1 1\n3 1 1\n", "A.mtx:4: the row index 3 is out of range"),
        ("2 2 3\n1 1 1\n2 2 1\n", "ends after 2 entries"),
        ("2 2 2\n1 1 nan\n2 2 1\n", "A.mtx:3"),
        ("2 2 99999999999999\n1 1 1\n", "of memory"),
        ("2 900000000000 1\n1 1 1\n", "of memory"),
        ("3 2 1\n1 1 1\n", "b.npy: has the shape 2"),
    ],
)
def test_bad_matrices(lab, body, words):
    (lab / "A.mtx").write_text("%%MatrixMarket matrix coordinate real general\n" + body)
    lab.save(b=[1.0, 2])
    assert words in lab.refusal({**LINEAR, "matrix": "A.mtx"})


def test_a_symmetric_matrix_with_both_triangles(lab):
    head = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n"
    (lab / "A.mtx").write_text(head + "2 1 5\n1 2 5\n")
    lab.save(b=[1.0, 2])
    assert "A.mtx:4: the header says symmetric" in lab.refusal({**LINEAR, "matrix": "A.mtx"})


@pytest.mark.parametrize("part", ["a", '"a,=#"', "'a'", " a "])
@pytest.mark.parametrize("line", ["{} = 1", "[{}]", 'k = {{ t = """\n""", {} = 1 }}'])
def test_a_key_of_very_many_parts(lab, part, line):
    (lab / "deep.toml").write_text("# it's\n" + line.format(".".join([part] * 30000)))
    assert "dotted parts" in lab.call("deep.toml", expect=2)


def test_truncated_files_of_every_format(lab):
    values = np.random.default_rng(0).integers(0, 250, (90, 80)).astype(np.uint8)
    lab.save(b=np.ones(90), own=values)
    np.savez(lab / "own.npz", a=values)
    scipy.io.savemat(lab / "own.mat", {"a": values})
    scipy.io.savemat(lab / "struct.mat", {"s": {"a": values}})
    scipy.io.savemat(lab / "packed.mat", {"s": {"a": values}}, do_compression=True)
    with h5py.File(lab / "own.h5", "w") as file:
        file["a"] = values
    Image.fromarray(values).save(lab / "own.png")
    tifffile.imwrite(lab / "own.tif", values)
    (lab / "own.idx").write_bytes(b"\0\0\x08\x02\0\0\0\x5a\0\0\0\x50" + values.tobytes())
    (lab / "own.gz").write_bytes(gzip.compress((lab / "own.idx").read_bytes()))
    for path in [*lab.folder.glob("own.*"), lab / "struct.mat", lab / "packed.mat"]:
        assert_reads(lab, path.name, values)
        lab.save(b=np.ones(90))
        path.write_bytes(path.read_bytes()[:-700])
        assert path.name in lab.refusal({**LINEAR, "matrix": path.name})


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"stop": {"epoch": 3}}, "job.toml:6: unknown key stop.epoch; did you mean stop.epochs?"),
        ({"stop": {"epochs": "many"}}, "must be a number"),
        ({"method": {"theta": 2.5}}, "< 2"),
        ({"stop": {"discrepancy": 1.1}}, "needs a noise level"),
        ({"noise": {"sigma": 1, "relative": 0.1}}, "keep one"),
        ({"noise": {"estimate": True}, "method": {"name": "sgd"}}, "cannot estimate"),
        ({"prior": {"kind": "relu"}}, "noise level"),
    ],
)
def test_bad_jobs(lab, sections, words):
    lab.save(A=np.eye(2), b=np.ones(2))
    assert words in lab.refusal(LINEAR, **sections)
    assert not (lab / "refused").exists()


def test_unequal_counts_and_missing_files(lab):
    lab.save(images=np.ones((5, 2, 2)), labels=np.arange(4))
    problem = {
        "kind": "network",
        "task": "classify",
        "inputs": "images.npy",
        "targets": "labels.npy",
    }
    assert "has 5 samples" in lab.refusal(problem)
    assert "gone.npy: no such file" in lab.refusal({**problem, "inputs": "gone.npy"})
