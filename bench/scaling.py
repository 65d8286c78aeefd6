"""More ranks: on two real cores, with equations that sleep, over TCP, and simulated."""

import numpy as np
import os
import subprocess
from functools import cache
from harness import (
    BIN,
    MNIST,
    MNIST_SEARCH,
    ROOT,
    Job,
    Table,
    faster,
    seconds_to,
    solve,
    stepping_seconds,
    write_job,
)
from imaging import SCAN_SEARCH, save_exact_scan, save_noisy_scan
from typing import Any

AGAINST_ITSELF = ("measure", "time", "against", "ratio")
SLEEP: Job = {
    "problem.kind": "plugin",
    "problem.library": ROOT / "build/plugins/libsleep.so",
    "problem.options.equations": 2500,
    "problem.options.unknowns": 1000,
    "method.name": "psgd",
    "stop.tolerance": 0.05,
}


def cores() -> Table:
    yield AGAINST_ITSELF
    _, truth = save_noisy_scan()
    np.save("x", truth)
    scan = {
        **SCAN_SEARCH,
        "stop.discrepancy": False,
        "stop.epochs": 10,
        "output.history_every": 0.25,
    }
    for name, job, column, level, steps in [
        ("512² with 1% noise to error 0.13", scan, "error", 0.13, 1800),
        ("MNIST to 97%", MNIST_SEARCH, "test_accuracy", 0.97, 600_000),
    ]:
        one, two = (seconds_to(job, column, level, ranks) for ranks in (2, 3))
        yield faster(f"{name}: two workers against one", two, one)
        one, two = (seconds_to({**job, "parallel.threads": n}, column, level) for n in (1, 2))
        yield faster(f"{name}: two threads against one", two, one)
        job = {key: value for key, value in job.items() if key != "stop.epochs"}
        times = {n: min(stepping_seconds(job, steps, n) for _ in range(3)) for n in (1, 2, 3, 16)}
        yield faster(f"{steps:,} steps: 2 ranks against one process", times[2], times[1])
        yield faster(f"{steps:,} steps: 16 ranks against 3", times[16], times[3])


def time_to_stop(result: dict[str, Any]) -> float:
    assert result["stop_reason"] == "tolerance"
    return float(result["seconds"]["solve"])


@cache
def serial_seconds() -> float:
    """Measured once: it takes a minute."""
    return time_to_stop(solve(SLEEP, 2))


def sleep() -> Table:
    yield AGAINST_ITSELF
    for ranks in (16, 64):
        ours = time_to_stop(solve(SLEEP, ranks))
        yield faster(f"to a residual of 5%: {ranks} ranks against 2", ours, serial_seconds())
    job = {**SLEEP, "stop.tolerance": 1e-4}
    even, uneven = (solve({**job, "problem.options.slow_shard": shard}, 16) for shard in (-1, 3))
    step_seconds = [time_to_stop(result) / result["steps"] for result in (uneven, even)]
    yield faster("a step with one of 15 workers ten times slower", step_seconds[0], step_seconds[1])
    yield faster("the same, to a residual of 0.01%", time_to_stop(uneven), time_to_stop(even))


def tcp() -> Table:
    yield AGAINST_ITSELF
    if os.geteuid() != 0:
        yield ["skipped: network namespaces need root", "", "", ""]
        return
    ours = time_to_stop(solve(SLEEP, 16, [str(ROOT / "bench/two_hosts.sh"), "16"]))
    yield faster("to a residual of 5%: 16 ranks over TCP against 2 without", ours, serial_seconds())


@cache
def server_costs() -> tuple[float, float]:
    """The seconds for a message, and for a byte."""
    free = {"problem.options.seconds": 0}

    def server_seconds(job: Job, steps: int) -> float:
        """For one update, with its three messages."""
        result = solve(
            {**job, "stop.steps": steps, "parallel.local_steps": 1, "output.history_every": 1e9}, 3
        )
        return float(result["server"]["busy"] * result["seconds"]["solve"] / steps)

    message = (
        server_seconds(
            {**SLEEP, **free, "problem.options.unknowns": 8, "stop.tolerance": False}, 20000
        )
        / 3
    )
    byte = server_seconds({**MNIST, "parallel.at_once": 2}, 3000) / (2 * 4 * 50890)
    return message, byte


def simulated(job: Job, workers: int, step: float) -> list[float]:
    """The seconds, the server's busy share, and the epochs."""
    costs = [str(value) for value in (workers, step, 5e-6, *server_costs())]
    line = subprocess.check_output([BIN / "bench_simulate", write_job(job), *costs], text=True)
    return [float(word) for word in line.split()]


def simulation() -> Table:
    yield ["simulated workers", "job", "time to its stop", "gain", "epochs", "server busy"]
    save_exact_scan()
    scan = {**SCAN_SEARCH, "noise.estimate": False, "stop.tolerance": 0.003}
    del scan["stop.epochs"], scan["problem.truth"], scan["output.history_every"]
    wide = {**SLEEP, "problem.options.equations": 40_000, "problem.options.unknowns": 4000}
    for name, job, step, counts in [
        (
            "5 ms equations, 4,000 unknowns",
            {**wide, "problem.options.seconds": 0},
            0.005,
            (1, 16, 64, 256, 1024),
        ),
        ("a 512² slice", scan, stepping_seconds(scan, 360) / 360, (1, 16, 64)),
    ]:
        times = []
        for workers in counts:
            seconds, busy, epochs = simulated(job, workers, step)
            times.append(seconds)
            yield [
                str(workers),
                name,
                f"{seconds:.3g} s",
                f"{times[0] / seconds:.3g}×",
                f"{epochs:.1f}",
                f"{busy:.0%}",
            ]
