"""Systems and fits from many fields, with defaults only, beside SciPy and Tikhonov's method."""

import nist
import numpy as np
import scipy.interpolate
import scipy.io
import scipy.linalg
import scipy.optimize
import scipy.sparse
import scipy.sparse.linalg
import warnings
from collections.abc import Iterator
from harness import DATA, ROOT, Job, Table, result_array, solve
from ill_posed import TUNING, UNSEEN, System, best_tikhonov_error
from synthetic import Array, relative_error, with_noise

LINEAR: Job = {"problem.kind": "linear", "problem.matrix": "A.npy", "problem.rhs": "b.npy"}
LEVELS = (0.001, 0.01, 0.05)
WAYS = ("known noise", "15 workers", "estimated noise", "`psgd` by name", "SciPy's LSQR")


def measured_system(name: str) -> tuple[scipy.sparse.csr_matrix, Array]:
    matrix = scipy.sparse.csr_matrix(scipy.io.mmread(DATA / f"linear/{name}.mtx.gz"))
    stored = DATA / f"linear/{name}_rhs1.mtx.gz"
    if stored.exists():
        return matrix, np.ravel(scipy.io.mmread(stored))
    return matrix, np.arange(matrix.shape[0]) + 1.0


def over_best_tikhonov(system: System, level: float) -> Array:
    """For each of the WAYS, the median over five draws of the noise."""
    matrix, truth = system
    ratios = []
    for seed in range(5):
        rhs = with_noise(matrix @ truth, level, seed)
        delta = level * float(np.linalg.norm(matrix @ truth))
        np.save("A", matrix)
        np.save("b", rhs)
        known: Job = {**LINEAR, "noise.delta": delta}
        found = []
        for job in (
            known,
            {**known, "parallel.workers": 15},
            {**LINEAR, "noise.estimate": True},
            {**known, "method.name": "psgd"},
        ):
            solve(job)
            found.append(result_array("x"))
        share = delta / np.linalg.norm(rhs)
        found.append(scipy.sparse.linalg.lsqr(matrix, rhs, atol=0, btol=share, conlim=0)[0])
        best = best_tikhonov_error(matrix, rhs, truth)
        ratios.append([relative_error(x, truth) / best for x in found])
    return np.median(ratios, axis=0)


def ill_posed() -> Table:
    yield ["error over the best Tikhonov's: geometric mean (worst)", *WAYS]
    for half, problems in [("used to choose constants", TUNING), ("unseen", UNSEEN)]:
        rows = {
            name: np.array([over_best_tikhonov(make(200), level) for level in LEVELS])
            for name, make in problems.items()
        }
        rows[f"**all {len(problems)} {half}**"] = np.concatenate(list(rows.values()))
        for name, ratios in rows.items():
            means = np.exp(np.log(ratios).mean(axis=0))
            pairs = zip(means, ratios.max(axis=0), strict=True)
            yield [name, *(f"{mean:.2f} ({worst:.2f})" for mean, worst in pairs)]


def well_posed_systems() -> Iterator[tuple[str, Array, Array]]:
    random = np.random.default_rng(0)
    years = np.linspace(1950, 2020, 300)
    trend = 0.002 * (years - 1970) ** 2 + random.normal(0, 0.1, 300)
    yield "a parabola in years", np.vander(years, 3), trend
    t = np.sort(random.random(2000))
    knots = np.r_[0, 0, 0, np.linspace(0, 1, 30), 1, 1, 1]
    basis = scipy.interpolate.BSpline.design_matrix(t, knots, 3).toarray()
    yield "a spline", basis, with_noise(np.sin(9 * t), 0.1, 0)
    groups = np.hstack([np.eye(count)[random.integers(0, count, 900)] for count in (4, 9, 30)])
    yield "three factors, rank-deficient", groups, with_noise(groups @ random.random(43), 0.1, 0)
    ends = np.eye(150)[random.integers(0, 150, (2, 600))]
    heights = with_noise((ends[0] - ends[1]) @ random.normal(size=150), 0.01, 0)
    yield "a levelling network", ends[0] - ends[1], heights
    line = 2 * np.eye(25) - np.eye(25, k=1) - np.eye(25, k=-1)
    yield "Poisson's equation", np.kron(line, np.eye(25)) + np.kron(np.eye(25), line), np.ones(625)
    yield "underdetermined", random.normal(size=(60, 400)), random.normal(size=60)
    for name in ("well1033", "well1850", "illc1033", "lp_e226_transposed"):
        matrix, rhs = measured_system(name)
        yield f"`{name}`, measured", matrix.toarray(), rhs


def least_squares() -> Table:
    yield [
        "system",
        "method",
        "verdict",
        "from SciPy's `lstsq`",
        "LSQR's distance, by its defaults",
    ]
    for name, matrix, rhs in well_posed_systems():
        np.save("A", matrix)
        np.save("b", rhs)
        result = solve(LINEAR)
        best = scipy.linalg.lstsq(matrix, rhs, cond=1e-13)[0]
        found = (result_array("x"), scipy.sparse.linalg.lsqr(matrix, rhs)[0])
        distances = (f"{relative_error(x, best):.0e}" for x in found)
        yield [name, result["method"], result["verdict"], *distances]


def scipy_digits(problem: nist.Certified, start: Array) -> float:
    """MINPACK, with exact derivatives and its tolerances as tight as they go."""

    def residual(b: Array) -> Array:
        return nist.MODELS[problem.name](b, problem.t) - problem.y

    def jacobian(b: Array) -> Array:
        return np.transpose([residual(b + 1e-30j * unit).imag * 1e30 for unit in np.eye(len(b))])

    with warnings.catch_warnings(action="ignore"):
        tight = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 100_000}
        fit = scipy.optimize.least_squares(
            residual, start, jacobian, method="lm", x_scale="jac", **tight
        )
    return nist.digits(fit.x, problem.values)


def fits() -> Table:
    yield ["digits from NIST's two starts", "x", "standard errors", "verdicts", "SciPy's x"]
    for path in sorted((DATA / "nist").glob("*.dat")):
        problem = nist.read(path)
        job: Job = {
            "problem.kind": "plugin",
            "problem.library": ROOT / "build/plugins/libnist.so",
            "problem.options.name": problem.name,
            "problem.options.t": list(problem.t),
            "problem.options.y": list(problem.y),
        }
        cells = []
        for start in problem.starts:
            verdict = solve({**job, "problem.start": list(start)})["verdict"]
            x = nist.digits(result_array("x"), problem.values)
            errors = nist.digits(result_array("standard_errors"), problem.deviations)
            peer = scipy_digits(problem, start)
            cells.append([f"{x:.1f}", f"{errors:.1f}", verdict, f"{max(0, peer):.1f}"])
        yield [problem.name, *(", ".join(pair) for pair in zip(*cells, strict=True))]


def gallery() -> Table:
    for table in (ill_posed, least_squares, fits):
        yield from table()
        yield []
