"""Sparse systems against LSQR; the cost of checkpoints; growth with the data; the kernels."""

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import subprocess
import synthetic_gas
from bisect import bisect_left
from functools import partial
from gallery import measured_system
from harness import (
    AGAINST_PEER,
    BIN,
    CORES,
    DATA,
    ROOT,
    Job,
    Table,
    duration,
    faster,
    peak_memory,
    result_array,
    seconds_to,
    solve,
    timed,
)
from package import called
from pathlib import Path
from synthetic import Array, relative_error, with_noise
from typing import Any

SPARSE: Job = {"problem.kind": "linear", "problem.matrix": "A.npz", "problem.rhs": "b.npy"}


def save_sparse(rows: int, columns: int) -> tuple[scipy.sparse.csr_matrix, Array]:
    """A consistent system with ten normal entries a row."""
    random = np.random.default_rng(0)
    parts = (
        random.normal(size=10 * rows),
        random.integers(0, columns, 10 * rows),
        10 * np.arange(rows + 1),
    )
    matrix = scipy.sparse.csr_matrix(parts, (rows, columns))
    matrix.sum_duplicates()
    truth = random.normal(size=columns)
    scipy.sparse.save_npz("A.npz", matrix, compressed=False)
    np.save("x", truth)
    np.save("b", matrix @ truth)
    return matrix, truth


def sparse() -> Table:
    yield AGAINST_PEER
    matrix, truth = save_sparse(2_000_000, 100_000)
    peer = lsqr_seconds(matrix, matrix @ truth, truth)
    job = {**SPARSE, "problem.truth": "x.npy", "stop.steps": 8_000_000, "output.history_every": 0.1}
    yield faster(
        "2,000,000 × 100,000 to error 1e-6; LSQR", seconds_to(job, "error", 1e-6, seeds=1), peer
    )


def lsqr_seconds(matrix: scipy.sparse.csr_matrix, rhs: Array, best: Array) -> float:
    """The time of LSQR to an error of 1e-6, with just the iterations that it needs."""

    def lsqr(count: int) -> Array:
        return scipy.sparse.linalg.lsqr(matrix, rhs, atol=0, btol=0, conlim=0, iter_lim=count)[0]

    enough = next(2**k for k in range(3, 20) if relative_error(lsqr(2**k), best) <= 1e-6)
    counts = range(enough // 2, enough + 1)
    needed = counts[bisect_left(counts, True, key=lambda k: relative_error(lsqr(k), best) <= 1e-6)]
    return min(timed(lambda: lsqr(needed)) for _ in range(3))


def seconds_until(error: float, result: dict[str, Any]) -> float:
    history = result["history"]
    return float(history["seconds"][history["error"] <= error][0])


def least_squares() -> Table:
    """Whole runs with defaults, unless a row names an error."""
    yield AGAINST_PEER

    def solving_seconds(job: Job, best: Array) -> float:
        results = [solve(job) for _ in range(3)]
        assert relative_error(result_array("x"), best) <= 1e-6
        return min(result["seconds"]["solve"] for result in results)

    for name in ("well1033", "illc1033", "lp_e226_transposed"):
        matrix, rhs = measured_system(name)
        scipy.sparse.save_npz("A.npz", matrix)
        np.save("b", rhs)
        best = np.linalg.lstsq(matrix.toarray(), rhs)[0]
        ours = solving_seconds(SPARSE, best)
        yield faster(f"`{name}`; LSQR to 1e-6", ours, lsqr_seconds(matrix, rhs, best))

    matrix, truth = save_sparse(2_000_000, 100_000)
    for level in (0.01, 0.5):
        rhs = with_noise(matrix @ truth, level, 0)
        best = scipy.sparse.linalg.lsqr(matrix, rhs, atol=1e-13, btol=1e-13)[0]
        np.save("b", rhs)
        np.save("x", best)
        peer = lsqr_seconds(matrix, rhs, best)
        label = f"2,000,000 × 100,000 with {level:.0%} noise"
        ours = min(
            seconds_until(1e-6, solve({**SPARSE, "problem.truth": "x.npy"})) for _ in range(3)
        )
        yield faster(f"{label}, to 1e-6; LSQR", ours, peer)
        yield faster("the same, to its proof; LSQR to 1e-6", solving_seconds(SPARSE, best), peer)

    dense = np.random.default_rng(0).normal(size=(1_000_000, 100))
    rhs = with_noise(dense @ np.ones(100), 0.1, 0)
    np.save("A", dense)
    np.save("b", rhs)
    peer = min(timed(lambda: np.linalg.lstsq(dense, rhs)) for _ in range(2))
    job = {**SPARSE, "problem.matrix": "A.npy"}
    ours = solving_seconds(job, np.linalg.lstsq(dense, rhs)[0])
    yield faster("dense 1,000,000 × 100; `numpy.linalg.lstsq`", ours, peer)
    yield faster("the same, with our loading", solve(job)["wall"], peer)


def checkpoints() -> Table:
    yield ["10 million unknowns at 2 ranks", "steps a second", "cost"]
    save_sparse(1_000_000, 10_000_000)
    job = {**SPARSE, "stop.epochs": 1e9, "stop.wall_time": "22s", "method.average": False}
    speeds: dict[str, list[float]] = {"1h": [], "10s": []}
    for every in ("1h", "10s", "10s", "1h"):
        history = solve({**job, "output.checkpoint_every": every}, 2)["history"]
        speeds[every].append(history["step"][-2] / history["seconds"][-2])
    without, periodic = np.mean(speeds["1h"]), np.mean(speeds["10s"])
    yield ["no periodic checkpoint", f"{without:,.0f}", ""]
    yield ["one every 10 s", f"{periodic:,.0f}", f"{1 - periodic / without:.1%}"]


def job_of_size(kind: str, size: int) -> Job:
    """The unknowns stay as they are, except in deblurring, where the data is an image too."""
    random = np.random.default_rng(0)
    if kind == "linear":
        save_sparse(300_000 * size, 50_000)
        return SPARSE
    if kind == "network":
        synthetic_gas.write(Path(f"gas{size}.txt"), 200_000 * size, 0)
        return {"problem.table": f"gas{size}.txt", "problem.task": "regress", "problem.target": 19}
    if kind == "tomography":
        np.save("y", random.random((200 * size, 256)))
        return {"problem.data": "y.npy", "problem.values": "attenuation", "problem.angles.to": 180}
    if kind == "deblur":
        np.save("y", random.random((512 * size, 1024)))
        return {"problem.image": "y.npy", "problem.psf.gaussian": 2}
    options = {"problem.options.seconds": 0, "problem.options.equations": 20_000 * size}
    return {"problem.library": ROOT / "build/plugins/libsleep.so", **options}


def growth() -> Table:
    yield [
        "ten times the data",
        "time an epoch ",
        "worker's memory ",
        "server's memory",
    ]
    for kind in ("linear", "network", "tomography", "deblur", "plugin"):
        figures = []
        for size in (1, 10):
            job = {"problem.kind": kind, **job_of_size(kind, size), "stop.epochs": 2}
            job["method.name"] = "psgd"
            if kind in ("tomography", "deblur"):
                job["noise.estimate"] = False
            results = [solve(job, 2) for _ in range(2)]
            seconds = min(result["history"]["seconds"][-1] for result in results)
            figures.append([seconds, *reversed(peak_memory(results[0]))])
        yield [kind, *(f"{large / small:.2f}×" for small, large in zip(*figures, strict=True))]


def kernels() -> Table:
    yield ["kernel", "rate", "against its limit"]
    lines = subprocess.check_output([BIN / "bench_kernels"], text=True).splitlines()
    rows = [line.split("\t") for line in lines]
    limits = {unit: float(rate) for name, rate, unit in rows if name.startswith("limit")}
    for name, rate, unit in rows:
        yield [name, f"{rate} {unit}", f"{float(rate) / limits[unit]:.0%}"]


def python() -> Table:
    yield AGAINST_PEER
    names, digits, their_digits, ours, peer = zip(*called("fits", str(DATA / "nist")), strict=True)
    yield faster(f"NIST's {len(names)} fits, no derivative; `curve_fit`", sum(ours), sum(peer))
    ranked = sorted(zip(ours, peer, names, strict=True), key=lambda row: row[1] / row[0])
    for rank, place in (("best", -1), ("median", len(names) // 2), ("worst", 0)):
        yield faster(f"the {rank} of them, {ranked[place][2]}", *ranked[place][:2])
    yield ["the fewest digits", f"{min(digits):.1f}", f"{min(their_digits):.1f}", ""]
    yield faster("`lstsq` of 100 × 10; NumPy's", *called("small_system"))
    both_cores = ("taskset", "-c", ",".join(map(str, CORES)), "mpirun", "--bind-to", "none", "-n")
    calls: list[float] = []

    def run_script(ranks: str) -> None:
        calls.append(called("sleeping_fit", launcher=(*both_cores, ranks)))

    many, two = (timed(partial(run_script, ranks)) for ranks in ("16", "2"))
    yield faster("a fit of 600 points that each sleep 2 ms: 16 ranks; 2", calls[0], calls[1])
    yield faster("its whole script, with 16 interpreters starting on two cores", many, two)
    yield [
        "the longest wait for Ctrl-C, in six large runs",
        duration(called("longest_wait_for_ctrl_c")),
        "",
        "",
    ]
