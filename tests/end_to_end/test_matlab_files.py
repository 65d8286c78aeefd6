import h5py
import hdf5storage
import io
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import struct
from lab import LINEAR

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(30, 8))


def assert_reads(lab, source, expected):
    np.testing.assert_array_equal(
        lab.read(source, expected.size, shape=list(expected.shape)), expected
    )


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def matrix_element(kind, name, *parts, shape=(1, 1)):
    sizes = element(5, struct.pack("<ii", *shape)) if shape else b""
    head = element(6, struct.pack("<II", kind, 0)) + sizes + element(1, name)
    return element(14, head + b"".join(parts))


@pytest.mark.parametrize("has_numbers", [True, False])
def test_the_hidden_matrix_of_objects_is_no_array(lab, has_numbers):
    """A string is an opaque object, whose content is an unnamed matrix at the end of the file."""
    saved = io.BytesIO()
    scipy.io.savemat(saved, {"A": VALUES} if has_numbers else {})
    handle = matrix_element(13, b"", element(6, bytes(24)), shape=(6, 1))
    note = matrix_element(17, b"note", element(1, b"MCOS"), element(1, b"string"), handle, shape=())
    hidden = matrix_element(9, b"", element(2, bytes(range(240))), shape=(1, 240))
    (lab / "a.mat").write_bytes(saved.getvalue()[:128] + note + saved.getvalue()[128:] + hidden)
    if has_numbers:
        assert_reads(lab, "a.mat", VALUES)
    else:
        assert "the file has: none" in lab.refusal({**LINEAR, "matrix": "a.mat", "rhs": "a.mat"})


@pytest.mark.parametrize(
    "variable", [VALUES, {"A": VALUES}, {"A": scipy.sparse.csc_matrix(VALUES)}]
)
def test_damage_anywhere_in_a_compressed_variable(lab, variable):
    scipy.io.savemat(lab / "a.mat", {"S": variable}, do_compression=True)
    whole = (lab / "a.mat").read_bytes()
    lab.save(b=np.ones(30))
    for place in [*range(400, len(whole), 300), len(whole) - 1]:
        (lab / "a.mat").write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        assert "a.mat" in lab.refusal({**LINEAR, "matrix": "a.mat"})


def test_version_73_from_python_while_it_is_locked(lab):
    cube = VALUES.reshape(5, 6, 8)
    variables = {"A": VALUES, "S": {"cube": cube}, "words": "text", "z": VALUES * 1j}
    hdf5storage.savemat(str(lab / "a.mat"), variables)
    with h5py.File(lab / "a.mat", "r+"):
        assert_reads(lab, "a.mat:A", VALUES)
    assert_reads(lab, "a.mat:S.cube", cube)
    lab.save(b=np.ones(30))
    assert "complex" in lab.refusal({**LINEAR, "matrix": "a.mat:z"})
    assert "the file has: A, S.cube, z" in lab.refusal({**LINEAR, "matrix": "a.mat:words"})


@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 2)])
def test_unknowns_in_the_order_of_columns(lab, shape):
    image, matrix = RANDOM.normal(size=shape), RANDOM.normal(size=(20, 12))
    vector = image.ravel("F")
    scipy.io.savemat(lab / "a.mat", {"A": matrix, "b": matrix @ vector, "v": vector, "X": image})
    problem = {"kind": "linear", "matrix": "a.mat:A", "rhs": "a.mat:b", "shape": list(shape)}
    assert "problem.order" in lab.solve(problem)["warnings"][0]
    for truth in ("a.mat:v", "a.mat:X"):
        bounds = {"lower": list(vector - 0.1), "upper": list(vector + 0.1)}
        result = lab.solve({**problem, **bounds, "order": "columns", "truth": truth}, 3)
        np.testing.assert_allclose(result.x, image)
        assert result["error"] < 1e-12
