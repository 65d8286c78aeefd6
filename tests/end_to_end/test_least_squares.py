import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from ill_posed import TUNING
from lab import LINEAR
from synthetic import relative_error, with_noise

SPARSE = {**LINEAR, "matrix": "A.npz"}


def sparse_matrix(rows, columns):
    random = np.random.default_rng(0)
    places = (np.repeat(np.arange(rows), 6), random.integers(0, columns, 6 * rows))
    return scipy.sparse.csr_matrix((random.normal(size=6 * rows), places), (rows, columns))


def save_sparse(lab, matrix, rhs):
    scipy.sparse.save_npz(lab / "A.npz", scipy.sparse.csr_matrix(matrix))
    lab.save(b=rhs)


def lsqr(matrix, rhs):
    return scipy.sparse.linalg.lsqr(matrix, rhs, atol=1e-14, btol=1e-14, iter_lim=20000)[0]


@pytest.mark.parametrize("ranks", [1, 8])
@pytest.mark.parametrize("name", ["well1033", "illc1033", "lp_e226_transposed"])
def test_measured_systems_in_any_units(lab, shared, name, ranks):
    matrix = scipy.io.mmread(shared / f"linear/{name}.mtx.gz").toarray()
    stored = shared / f"linear/{name}_rhs1.mtx.gz"
    rhs = np.ravel(scipy.io.mmread(stored)) if stored.exists() else np.arange(len(matrix)) + 1.0
    expected = np.linalg.lstsq(matrix, rhs, rcond=None)[0]
    for units in (1, 10 ** np.random.default_rng(0).uniform(-8, 8, len(expected))):
        save_sparse(lab, matrix * units, rhs)
        result = lab.solve(SPARSE, ranks)
        assert relative_error(result.x * units, expected) < 1e-9 and result["verdict"] == "solved"


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize(
    ("noise", "decades", "method"), [(0, 0, "psgd"), (0.1, 0, "cg"), (0, 8, "cg"), (0.1, 8, "cg")]
)
def test_many_unknowns(lab, noise, decades, method, ranks):
    matrix = sparse_matrix(60000, 3000)
    rhs = with_noise(matrix @ np.ones(3000), noise, 0)
    units = 10 ** np.random.default_rng(1).uniform(-decades, decades, 3000)
    save_sparse(lab, matrix.multiply(units), rhs)
    result = lab.solve(SPARSE, ranks)
    assert result["verdict"] == "solved"
    assert ("method: psgd, because" in result.text) == (decades == 0)
    assert result["method"] == method or ranks > 1
    assert relative_error(result.x * units, lsqr(matrix, rhs)) < 1e-6


def test_a_run_resumes_across_its_handover_on_other_ranks(lab):
    matrix = sparse_matrix(60000, 3000)
    rhs = with_noise(matrix @ np.ones(3000), 0.1, 0)
    save_sparse(lab, matrix, rhs)
    job = lab.write_job(SPARSE)
    stops = [(0.1, 1), (1, 3), (5, 1), (9, 4), (1000, 2)]
    results = [lab.run(job, f"stop.epochs={epochs}", ranks=ranks) for epochs, ranks in stops]
    assert [result["verdict"] for result in results] == 4 * ["unfinished"] + ["solved"]
    assert (results[0]["method"], results[-1]["method"]) == ("psgd", "cg")
    assert relative_error(results[-1].x, lsqr(matrix, rhs)) < 1e-9


@pytest.mark.parametrize("rows", [1500, 9000])
def test_the_least_norm_with_many_unknowns_in_mixed_units(lab, rows):
    matrix = sparse_matrix(rows, 2400)
    units = 10 ** np.random.default_rng(1).uniform(-0.7, 0.7, 2500)
    matrix = scipy.sparse.hstack([matrix, matrix[:, :100]]).multiply(units).tocsr()
    rhs = np.random.default_rng(2).normal(size=rows)
    save_sparse(lab, matrix, rhs)
    result = lab.solve(SPARSE, 3)
    assert relative_error(result.x, lsqr(matrix, rhs)) < 1e-6 and result["verdict"] == "solved"


def test_iterations_give_way_to_a_factor_that_has_become_cheaper(lab):
    matrix = sparse_matrix(16000, 800) @ scipy.sparse.diags([1, -2, 1], [-1, 0, 1], (800, 800))
    rhs = with_noise(matrix @ np.ones(800), 1e-7, 0)
    save_sparse(lab, matrix, rhs)
    result = lab.solve(SPARSE, noise={"delta": 0})
    assert (result["method"], result["verdict"]) == ("qr", "solved")
    expected = np.linalg.lstsq(matrix.toarray(), rhs, rcond=None)[0]
    assert relative_error(result.x, expected) < 1e-6


def test_well_posed_systems_are_never_doubted(lab):
    random = np.random.default_rng(0)
    for size in (2, 5, 12, 40, 150):
        laplacian = 2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1)
        for matrix in (laplacian, *(random.normal(size=(k * size, size)) for k in (1, 3))):
            exact = [matrix @ np.ones(size), matrix @ random.normal(size=size)]
            for rhs in (*exact, np.ones(len(matrix)), random.normal(size=len(matrix))):
                lab.save(A=matrix, b=rhs)
                assert lab.solve(LINEAR)["verdict"] == "solved"


@pytest.mark.parametrize("name", ["heat", "deriv2", "shaw", "phillips"])
@pytest.mark.parametrize("method", ["auto", "cg"])
def test_noise_that_nobody_mentions_is_doubted(lab, name, method):
    matrix, truth = TUNING[name](120)
    lab.save(A=matrix, b=with_noise(matrix @ truth, 0.01, 0))
    result = lab.solve(LINEAR, expect=4, method={"name": method})
    assert result["verdict"] == "doubtful" and (result.folder / "report.html").exists()
    assert "noise.sigma" in result.text and "noise.estimate" in result.text
    assert "no new work" in lab.call("job.toml", "--out", "out", expect=4, ranks=2)


@pytest.mark.parametrize("name", ["heat", "shaw", "gravity"])
def test_a_noise_level_that_is_far_too_low_is_doubted(lab, name):
    matrix, truth = TUNING[name](120)
    lab.save(A=matrix, b=with_noise(matrix @ truth, 0.02, 0))
    result = lab.solve(LINEAR, expect=4, noise={"relative": 0.004})
    assert relative_error(result.x, truth) < 0.5


@pytest.mark.parametrize("method", ["qr", "cg", "lbfgs"])
def test_a_vanishing_column_counts_as_zero(lab, method):
    lab.save(A=[[1, 1e-158], [1, -1e-158], [1, 0]], b=[3.0, 1, 2])
    np.testing.assert_allclose(lab.solve(LINEAR, method={"name": method}).x, [2, 0], atol=1e-12)


def test_levels_for_each_row_weigh_the_fit(lab):
    random = np.random.default_rng(0)
    matrix, levels = random.normal(size=(400, 3)), 10 ** random.uniform(-3, 0, 400)
    rhs = matrix @ [1, 2, 3] + levels * random.normal(size=400)
    lab.save(A=matrix, b=rhs, levels=levels)
    result = lab.solve(LINEAR, 3, noise={"delta": "levels.npy"})
    weighted = matrix / levels[:, None]
    np.testing.assert_allclose(result.x, np.linalg.lstsq(weighted, rhs / levels, None)[0], 1e-10)
    covariance = np.linalg.inv(weighted.T @ weighted)
    np.testing.assert_allclose(result["standard_errors"], np.sqrt(np.diag(covariance)), 1e-8)


def test_no_run_ends_worse_than_its_start(lab):
    lab.save(A=[[1.0], [1e-3]], b=[1.0, 1])
    method = {"name": "plwk"}
    result = lab.solve({**LINEAR, "start": [1]}, expect=4, method=method)
    assert list(result.x) == [1] and "start, which is returned" in result.text
    short = lab.solve({**LINEAR, "start": [1]}, method=method, stop={"epochs": 2})
    assert list(short.x) == [1] and short["verdict"] == "unfinished"


@pytest.mark.parametrize(
    ("keys", "method", "words"),
    [
        ({"start": [1, 2, 3]}, "auto", "3 numbers, but there are 2 unknowns"),
        ({"lower": [0, 5], "upper": 4}, "auto", "unknown 1"),
        ({"lower": 0}, "cg", "no bounds"),
    ],
)
def test_bad_starts_and_bounds(lab, keys, method, words):
    lab.save(A=np.eye(2), b=np.ones(2))
    assert words in lab.refusal({**LINEAR, **keys}, 3, method={"name": method})


@pytest.mark.parametrize("degree", [2, 3, 5])
@pytest.mark.parametrize("noise", [{"sigma": 1}, {"estimate": True}])
def test_a_regression_in_raw_units_stays_least_squares(lab, degree, noise):
    t = np.linspace(0, 1, 40)
    rhs = 50 + 3 * t + 4 * t**2 + np.random.default_rng(0).normal(size=40)
    lab.save(A=np.vander(1000 * t, degree + 1), b=rhs)
    found = lab.solve(LINEAR, noise=noise).x * 1000.0 ** np.arange(degree, -1, -1)
    np.testing.assert_allclose(found, np.polyfit(t, rhs, degree), 1e-6)


@pytest.mark.parametrize("penalty", [1e8, 1e12, 1e30])
def test_heavy_rows_do_not_hide_the_others(lab, penalty):
    line = scipy.sparse.diags([-1, 2, -1], [-1, 0, 1], (50, 50))
    edge = penalty * (np.arange(2500) < 50)
    matrix = (scipy.sparse.kronsum(line, line) + scipy.sparse.diags(edge)).tocsc()
    save_sparse(lab, matrix, 1e-3 + edge)
    expected = scipy.sparse.linalg.spsolve(matrix, 1e-3 + edge)
    assert relative_error(lab.solve(SPARSE).x, expected) < 1e-6


@pytest.mark.parametrize("weight", [1e2, 1e4, 1e6])
def test_single_precision_is_right_or_doubtful(lab, weight):
    matrix = scipy.sparse.diags(np.where(np.arange(5000) < 20, weight, 1)) @ sparse_matrix(
        5000, 2500
    )
    truth = np.random.default_rng(1).normal(size=2500)
    save_sparse(lab, matrix, matrix @ truth)
    result = lab.solve(SPARSE, expect=None, method={"precision": "single"})
    assert result["verdict"] == "doubtful" or relative_error(result.x, truth) < 0.02


def test_many_columns_in_mixed_units(lab):
    random = np.random.default_rng(1)
    matrix, truth = sparse_matrix(12000, 2500), random.normal(size=2500)
    units = 10 ** random.uniform(-3, 3, 2500)
    for sigma, noise in ((0, {}), (0.01, {"noise": {"sigma": 0.01}})):
        rhs = matrix @ truth + random.normal(0, sigma, 12000)
        save_sparse(lab, matrix @ scipy.sparse.diags(units), rhs)
        assert relative_error(lab.solve(SPARSE, **noise).x * units, truth) < 1e-6 + 3 * sigma
