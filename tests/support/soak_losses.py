#!/usr/bin/env python3
"""Loses three of seven workers in each of many runs, which must all end as an unbroken one does.

usage: soak_losses.py RUNS [--open-mpi-5]
"""

import numpy as np
import random
import shutil
import signal
import sys
import tempfile
import time
from lab import LINEAR, PHANTOM, ROOT, Lab, Result, plugin
from pathlib import Path
from ranks import Launch, mpirun

NOISY = {"simulate": {"noise": 0.01}}
SCAN = {**PHANTOM, "angles": {"to": 180, "count": 180}}
TABLE = {"kind": "network", "task": "regress", "inputs": "X.npy", "targets": "y.npy"}
# Each takes a few seconds, and has a figure in its summary that is lower the better it went.
JOBS = {
    "stack": ({**SCAN, "size": 256, "truth": "stack.npy"}, NOISY, "error"),
    "network": ({**TABLE, "hidden": [64, 64]}, {"stop": {"epochs": 60}}, "residual"),
    "least_squares": (LINEAR, {"method": {"name": "cg"}}, "residual"),
    "blur": ({"kind": "deblur", "truth": "scene.npy", "psf": {"gaussian": 2}}, NOISY, "error"),
    "plugin": (
        {**plugin("elliptic", size=64), "truth": ROOT / "data/conductivity.npy"},
        NOISY,
        "error",
    ),
    "shared_slice": ({**SCAN, "size": 512}, NOISY, "error"),
    "row_steps": (
        plugin("sleep", equations=700, unknowns=200, seconds=0.002),
        {"method": {"name": "psgd"}, "stop": {"tolerance": 0.01}},
        "residual",
    ),
}


def discs(size):
    v, u = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    places = [(0, 0, 0.8), (0.3, 0.2, 0.2), (-0.3, 0.1, 0.1), (0, -0.4, 0.15)]
    return sum(1.0 * (np.hypot(u - a, v - b) < radius) for a, b, radius in places)


def write_inputs(lab):
    numbers = np.random.default_rng(0)
    inputs = numbers.normal(size=(20000, 20))
    lab.save(X=inputs, y=np.sin(inputs[:, :4]).sum(1) + 0.3 * numbers.normal(size=20000))
    mixing = np.linalg.qr(numbers.normal(size=(500, 500)))[0] * np.logspace(0, -2.5, 500)
    lab.save(A=numbers.normal(size=(6000, 500)) @ mixing.T, b=numbers.normal(size=6000))
    lab.save(stack=np.stack([discs(256)] * 14), scene=discs(768))


def lose_three(launch, chance, may_kill):
    """Returns how many were lost for certain, as the run had steps to take when they were hit."""
    launch.wait_for_start()
    certain = 0
    victims = chance.sample(range(1, 8), 3)
    for count, rank in enumerate(victims):
        # At once, or during the recovery from the last loss, or after it.
        if chance.random() < 0.6:
            launch.wait_for(lambda: launch.text.count("is lost") >= certain)  # noqa: B023
        if count > 0 and chance.random() < 0.3 and f"rank {victims[0]} on" in launch.text:
            launch.signal(victims[0], signal.SIGCONT)
        time.sleep(chance.uniform(0, 0.3))
        launch.signal(
            rank, signal.SIGKILL if may_kill and chance.random() < 0.7 else signal.SIGSTOP
        )
        certain += launch.is_stepping()
    return certain


def soak(lab, runs, version_5=False, first=0):
    """Yields for each run its job, its launcher, the workers that it lost, and its quality."""
    write_inputs(lab)
    unbroken = {}
    for number in range(first, first + runs):
        name = list(JOBS)[number % len(JOBS)]
        problem, sections, figure = JOBS[name]
        job = lab.write_job(problem, parallel={"timeout": "1s"}, **sections)
        if name not in unbroken:
            unbroken[name] = lab.run(job, out=name, ranks=8)
        shutil.rmtree(lab / "out", ignore_errors=True)
        recovers = number % 3 != 2
        launch = Launch(lab, job, ranks=8, command=mpirun(recovers, version_5))
        certain = lose_three(launch, random.Random(number), recovers)
        assert launch.end() == 0 and launch.status["exit"] == "0", launch.text
        result = Result(lab / "out")
        assert certain <= result["lost_workers"] <= 3, launch.text
        assert result["verdict"] == unbroken[name]["verdict"], launch.text
        quality = result[figure] / unbroken[name][figure]
        assert result[figure] <= result.get("goal", 0) or quality < 1.1, launch.text
        assert figure == "residual" or quality < 1.1, launch.text
        yield name, "recovery" if recovers else "plain", result["lost_workers"], quality


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        try:
            for outcome in soak(lab, int(sys.argv[1]), "--open-mpi-5" in sys.argv):
                print("{:14} {:9} lost {}, at {:.3f} of the unbroken figure".format(*outcome))
        finally:
            lab.end_all()
