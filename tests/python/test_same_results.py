"""Python gives what the command line gives, however the numbers lie in memory."""

import h5py
import io
import numpy as np
import pandas as pd
import pickle
import psgd
import pytest
import scans
import scipy.io
import scipy.sparse
import tomllib
from lab import LINEAR, PLANTS, ROOT, plugin
from PIL import Image
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from synthetic import first_kind_problem, relative_error, with_noise

RANDOM = np.random.default_rng(0)
A = RANDOM.integers(0, 9, (40, 6)).astype(float)
B = RANDOM.normal(size=40)


def assert_same(own, stored):
    assert (own.x.dtype, own.x.shape) == (stored.x.dtype, stored.x.shape)
    stored.assert_repeats(own)
    assert own.verdict == stored["verdict"] and own.summary["outcome"] == stored["outcome"]


@pytest.mark.parametrize("name", ["table", "scan", "stack", "cone", "deblur", "plugin_curve_fit"])
def test_a_job_by_its_path(lab, monkeypatch, name):
    monkeypatch.chdir(lab.folder)
    own = psgd.solve(ROOT / f"jobs/{name}.toml")
    assert not list(lab.folder.iterdir())
    stored = lab.run(ROOT / f"jobs/{name}.toml")
    assert_same(own, stored)
    assert_same(psgd.load(stored.folder), stored)
    assert_same(pickle.loads(pickle.dumps(own)), stored)


def test_least_squares(lab):
    lab.save(A=A, b=B)
    own = psgd.lstsq(A, B)
    assert_same(own, lab.solve(LINEAR))
    with h5py.File(lab / "out/result.h5") as file:
        np.testing.assert_array_equal(own.standard_errors, file["standard_errors"])
    np.testing.assert_allclose(own.x, np.linalg.lstsq(A, B, rcond=None)[0])


def test_a_raw_scan(lab):
    with h5py.File(ROOT / "data/scan.h5") as file:
        data, flat, dark, angles = (
            file[f"exchange/{name}"][:] for name in ("data", "data_white", "data_dark", "theta")
        )
    lab.save(data=data, flat=flat, dark=dark, angles=angles)
    files = {key: f"{key}.npy" for key in ("data", "flat", "dark", "angles")}
    own = psgd.reconstruct(np.asfortranarray(data), angles=angles, flat=flat, dark=dark)
    assert_same(own, lab.solve({"kind": "tomography", **files}))


def test_a_stack_in_slabs_from_a_view_of_one_slice(lab):
    sinogram = with_noise(scans.lines(degrees=scans.HALF[::3]), 0.01, 0)
    stack = np.broadcast_to(sinogram[:, None], (len(sinogram), 36, scans.SIZE))
    lab.save(data=stack, angles=scans.HALF[::3])
    stored = lab.solve(
        {"kind": "tomography", "data": "data.npy", "angles": "angles.npy"}, expect=None
    )
    assert "pilot" in stored
    assert_same(psgd.reconstruct(stack, scans.HALF[::3]), stored)
    assert_same(psgd.reconstruct(stack, scans.HALF[::3], out=lab / "own"), stored)


def test_a_blurred_image(lab):
    image = np.asarray(Image.open(ROOT / "data/blurred.png"))
    lab.save(image=image)
    stored = lab.solve({"kind": "deblur", "image": "image.npy", "psf": {"gaussian": 2}})
    assert_same(psgd.deblur(image, {"gaussian": 2}), stored)


def test_a_palette_is_looked_through():
    image = Image.open(ROOT / "data/blurred.png").convert("L").quantize(50)
    found, wanted = (
        psgd.deblur(own, np.ones((3, 3)), prior="none", stop={"epochs": 2}).x
        for own in (image, image.convert("L"))
    )
    np.testing.assert_array_equal(found, wanted)


def test_files_that_h5py_has_open(lab):
    with h5py.File(ROOT / "data/scan.h5") as file:
        own = psgd.reconstruct(file, out=lab / "out")
    with h5py.File(lab / "out/result.h5") as file:
        np.testing.assert_array_equal(psgd.load(lab / "out").x, own.x)


def test_a_plugin_in_a_dictionary(lab):
    problem = plugin("curve_fit", points=ROOT / "data/decay.txt")
    assert_same(psgd.solve({"problem": problem}), lab.solve(problem))


def garden():
    frame = pd.read_csv(ROOT / "data/plants.csv")
    frame["soil"] = np.array(["clay", "Sand", "loam"])[RANDOM.integers(0, 3, len(frame))]
    frame.loc[::17, "soil"] = frame.loc[::23, "water_ml"] = np.nan
    return frame


@pytest.mark.parametrize("task, target", [("regress", "height_cm"), ("classify", "vigour")])
@pytest.mark.parametrize("hidden", [[], [8]])
def test_a_frame_with_text_and_gaps(lab, task, target, hidden):
    frame = garden()
    frame.to_csv(lab / "t.csv", index=False)
    problem = {"kind": "network", "task": task, "target": target, "hidden": hidden}
    stored = lab.solve({**problem, "table": "t.csv"})
    printed = pd.read_csv(io.StringIO(lab.call("predict", "out", "t.csv")))[target]
    estimator = (psgd.Regressor if task == "regress" else psgd.Classifier)(hidden)
    for same in (
        frame,
        frame.convert_dtypes(),
        frame.astype({"soil": "category"}),
        frame.astype(object),
    ):
        own = psgd.solve({"problem": {**problem, "table": same}})
        assert_same(own, stored)
        assert_same(estimator.fit(same.drop(columns=target), same[target]).result_, stored)
        for predicted in (
            own.predict(same),
            psgd.load(lab / "out").predict(same),
            estimator.predict(same),
        ):
            pd.testing.assert_series_equal(pd.Series(predicted, name=target), printed, rtol=1e-10)


def test_a_stray_word_among_numbers_is_named():
    frame = garden().astype({"temperature": str})
    frame.loc[4, "temperature"] = "broken"
    problem = {**PLANTS, "table": frame}
    with pytest.raises(ValueError, match=r'row 5, column 3 \("?temperature.*"broken".*missing'):
        psgd.solve({"problem": problem})
    marked = psgd.solve({"problem": problem}, missing="broken")
    frame["temperature"] = pd.to_numeric(frame["temperature"], errors="coerce")
    np.testing.assert_array_equal(marked.x, psgd.solve({"problem": problem}).x)


def test_a_time_is_its_seconds():
    times = pd.Series(pd.date_range("2020-01-01", periods=40, freq="D", tz="Europe/Oslo"))
    own = psgd.Regressor().fit(times.to_frame("day"), np.arange(40))
    np.testing.assert_allclose(own.predict([[times[7].timestamp()]]), 7)


def unaligned(array):
    own = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)
    own[:] = array
    return own


def with_twins(array):
    listed = scipy.sparse.coo_matrix(array / 2)
    return scipy.sparse.coo_matrix(
        (np.tile(listed.data, 2), (np.tile(listed.row, 2), np.tile(listed.col, 2)))
    )


FORMS = {
    **{kind: lambda a, kind=kind: a.astype(kind) for kind in "e f g >f8 >i2 u1 i8 >u4  O".split()},
    "by columns": np.asfortranarray,
    "backwards": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "every third": lambda a: a.repeat(3, 0).repeat(3, 1)[::3, ::3],
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "matrix": np.asmatrix,
    "masked": np.ma.array,
    "frame": pd.DataFrame,
    "records": lambda a: np.rec.fromarrays(a.T),
    "twins": with_twins,
    **{
        kind: lambda a, kind=kind: scipy.sparse.csr_array(a.astype("f4")).asformat(kind)
        for kind in "csr csc coo lil dok bsr dia".split()
    },
}


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_a_matrix(form):
    np.testing.assert_array_equal(psgd.lstsq(FORMS[form](A), pd.Series(B)).x, psgd.lstsq(A, B).x)


def test_boxes_of_any_strides():
    """Tiles on several workers each read a box."""
    image = RANDOM.random((3, 150, 140))
    keys = {"stop": {"epochs": 2}, "noise": {"sigma": 0.01}, "parallel": {"workers": 3}}
    for view in (image.transpose(1, 2, 0), image[:, ::-1, 3:].transpose(2, 1, 0)):
        found, wanted = (psgd.deblur(own, np.ones((3, 3)), **keys).x for own in (view, view.copy()))
        np.testing.assert_array_equal(found, wanted)


def test_a_masked_value_is_a_gap():
    masked = np.ma.masked_equal(A.astype(int), 3)
    with pytest.raises(ValueError, match="^A: .*not finite"):
        psgd.lstsq(masked, B)
    found, wanted = (
        psgd.Regressor().fit(X, B).result_.x for X in (masked, np.where(A == 3, np.nan, A))
    )
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("form", ["csr", "csc", "twins"])
def test_sparse_rows_train_as_their_file_does(lab, form):
    X = A * (A > 5)
    scipy.io.mmwrite(lab / "X.mtx", scipy.sparse.coo_matrix(X))
    lab.save(y=B)
    stored = lab.solve(
        {"kind": "network", "task": "regress", "inputs": "X.mtx", "targets": "y.npy"}
    )
    own = psgd.Regressor().fit(FORMS[form](X), B)
    assert_same(own.result_, stored)
    design = np.c_[X, np.ones(len(X))]
    for rows in (X, FORMS[form](X)):
        np.testing.assert_allclose(own.predict(rows), design @ np.linalg.lstsq(design, B, None)[0])


def test_a_sparse_table_is_never_filled_in():
    """Its 10¹¹ cells would take minutes."""
    rows, width = 200_000, 500_000
    columns = RANDOM.integers(0, width, rows)
    X = scipy.sparse.csr_matrix((np.ones(rows), (np.arange(rows), columns)), (rows, width))
    own = psgd.Classifier(stop={"epochs": 3}).fit(X, columns % 2)
    assert own.score(X, columns % 2) > 0.9


@pytest.mark.parametrize("unknowns, method", [(6, "qr"), (2500, "cg")])
@pytest.mark.parametrize("threads", [1, 2])
def test_an_operator(unknowns, method, threads):
    matrix = scipy.sparse.vstack(
        [
            scipy.sparse.eye(unknowns),
            scipy.sparse.random(unknowns, unknowns, 3 / unknowns, random_state=0),
        ]
    ) @ scipy.sparse.diags(np.geomspace(1e-3, 1e3, unknowns))
    rhs = RANDOM.normal(size=2 * unknowns)
    own = psgd.lstsq(aslinearoperator(matrix), rhs, threads=threads)
    assert (own.verdict, own.summary["method"]) == ("solved", method)
    wanted = scipy.sparse.linalg.spsolve((matrix.T @ matrix).tocsc(), matrix.T @ rhs)
    assert relative_error(own.x, wanted) < 1e-6


def test_an_operator_is_regularised_as_its_matrix_is():
    matrix, truth = first_kind_problem("shaw", 100)
    rhs = with_noise(matrix @ truth, 0.01, 0)
    levels = np.linspace(0.01, 0.04, 100)
    for keys in (
        {"noise": {"relative": 0.01}},
        {"noise": {"estimate": True}},
        {"noise": {"delta": levels}},
        {"noise": {"relative": 0.01}, "lower": 0},
    ):
        found, wanted = (psgd.lstsq(own, rhs, **keys) for own in (aslinearoperator(matrix), matrix))
        assert found.verdict == wanted.verdict
        assert relative_error(found.x, truth) < 1.1 * relative_error(wanted.x, truth)


def test_an_operator_under_total_variation():
    truth = np.zeros((16, 16))
    truth[3:9, 4:12] = 1
    matrix = RANDOM.normal(size=(140, 256))
    rhs = with_noise(matrix @ truth.ravel(), 0.01, 0)
    own = psgd.lstsq(
        aslinearoperator(matrix), rhs, shape=truth.shape, prior="tv", noise={"relative": 0.01}
    )
    assert relative_error(own.x, truth) < 0.05


def test_an_operator_with_no_transpose_or_a_wrong_one():
    own = psgd.lstsq(LinearOperator(A.shape, A.dot), B)
    np.testing.assert_allclose(own.x, psgd.lstsq(A, B).x)
    with pytest.raises(ValueError, match="^A: it has no adjoint"):
        psgd.lstsq(LinearOperator((2000, 2000), lambda x: x), np.ones(2000))
    with pytest.warns(psgd.DoubtfulWarning, match="the derivative of A is wrong"):
        psgd.lstsq(LinearOperator(A.shape, A.dot, A[::-1].T.dot), B)


def test_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert psgd.__version__ == project["version"]
