"""Runs psgd_mpi as a user would. This process, and so each peer, has one core."""

import h5py
import json
import numpy as np
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build/bin"
DATA = Path(os.environ.get("PSGD_DATA", ROOT.parent / "shared/data")).resolve()
CORES = sorted(os.sched_getaffinity(0))[:2]

Job = dict[str, Any]  # by dotted key
Table = Iterator[Sequence[str]]  # the heading, and then the rows; an empty one ends the table
AGAINST_PEER = ("measure", "psgd_mpi", "peer", "ratio")


def write_job(job: Job) -> str:
    """Arrays among the values are saved beside it."""
    arrays = {key: value for key, value in job.items() if isinstance(value, np.ndarray)}
    for key, array in arrays.items():
        np.save(f"{key}.npy", array)
    job = {**job, **{key: f"{key}.npy" for key in arrays}}
    tables = {key: value for key, value in job.items() if isinstance(value, dict)}
    job |= {f"{key}.{inner}": item for key in tables for inner, item in tables[key].items()}
    lines = [f"{key} = {json.dumps(job[key], default=str)}\n" for key in job if key not in tables]
    Path("job.toml").write_text("".join(lines))
    return "job.toml"


def solve(job: Job, ranks: int = 1, launcher: Sequence[str] = ()) -> dict[str, Any]:
    """The summary, with "history" and "wall". One worker gets one core, and more get two."""
    shutil.rmtree("out", ignore_errors=True)
    command = [str(BIN / "psgd_mpi"), write_job(job), "--out", "out"]
    if ranks > 1:
        launcher = launcher or ["mpirun", "--bind-to", "none", "-n", str(ranks)]
        command = ["taskset", "-c", ",".join(map(str, CORES)), *launcher, *command]
    elif job.get("parallel.threads", 1) > 1:
        command = ["taskset", "-c", ",".join(map(str, CORES)), *command]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    wall = time.perf_counter() - began
    if done.returncode not in (0, 4, 75):
        raise SystemExit(done.stdout + done.stderr)
    with h5py.File("out/result.h5") as file:
        history = {name: column[:] for name, column in file["history"].items()}
    return {**json.loads(Path("out/summary.json").read_text()), "history": history, "wall": wall}


def result_array(name: str) -> Any:
    """From the result of the last `solve`."""
    with h5py.File("out/result.h5") as file:
        return file[name][:]


def first_reaching(result: dict[str, Any], column: str, level: float) -> int:
    values = result["history"][column]
    reached = values >= level if "accuracy" in column else values <= level
    if not reached.any():
        raise SystemExit(f"{column} never reached {level}: {values}")
    return int(result["history"]["step"][reached.argmax()])


def stepping_seconds(job: Job, steps: int, ranks: int = 1) -> float:
    """Until the iterate of this step exists, with no evaluation but that of the start."""
    result = solve({**job, "stop.steps": steps, "output.history_every": 1e9}, ranks)
    return float(result["history"]["seconds"][-1])


def seconds_to(job: Job, column: str, level: float, ranks: int = 1, seeds: int = 3) -> float:
    """The median over seeds. One run finds the step, and a second times it, as for the peers."""
    times = []
    for seed in range(seeds):
        seeded = {**job, "method.seed": seed}
        steps = first_reaching(solve(seeded, ranks), column, level)
        times.append(min(stepping_seconds(seeded, steps, ranks) for _ in range(2)))
    return float(np.median(times))


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def duration(seconds: float) -> str:
    scale, unit = next(p for p in [(1, "s"), (1e-3, "ms"), (0, "µs")] if seconds >= p[0])
    return f"{seconds / (scale or 1e-6):.3g} {unit}"


def faster(measure: str, ours: float, peer: float) -> list[str]:
    return [measure, duration(ours), duration(peer), f"{peer / ours:.3g}×"]


def peak_memory(result: dict[str, Any]) -> list[float]:
    """Of each rank."""
    workers = result["workers"] if result["ranks"] > 1 else []
    return [rank["peak_memory"] for rank in [result["server"], *workers]]


MNIST: Job = {
    "problem.kind": "network",
    "problem.task": "classify",
    "problem.hidden": [64],
    "problem.inputs": DATA / "mnist/train-images-idx3-ubyte.gz",
    "problem.targets": DATA / "mnist/train-labels-idx1-ubyte.gz",
    "problem.test_inputs": DATA / "mnist/t10k-images-idx3-ubyte.gz",
    "problem.test_targets": DATA / "mnist/t10k-labels-idx1-ubyte.gz",
}
MNIST_SEARCH: Job = {**MNIST, "stop.steps": 210_000, "output.history_every": 0.1}
