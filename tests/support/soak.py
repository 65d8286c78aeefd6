#!/usr/bin/env python3
"""Kills a run at random moments, and checks that the same command always goes on with it.

usage: soak.py KILLS
"""

import h5py
import os
import random
import re
import signal
import sys
import tempfile
import time
from lab import PLANTS, Lab, wait_until
from pathlib import Path
from ranks import ranks_under


def stored_step(lab):
    with h5py.File(lab / "out/checkpoint.h5", locking=False) as file:
        return int(file.attrs["steps"])


def read_through(launcher, words):
    text = ""
    for line in launcher.stdout:
        text += line
        if words in line or "epoch " in line:
            break
    return text


def soak(lab, kills):
    """Returns the result, and that of a run that was never killed."""
    chance = random.Random(1)
    # Checkpoints follow each other at once, so that many kills land inside a write.
    job = lab.write_job(
        {**PLANTS, "hidden": [96, 96]},
        parallel={"deterministic": True, "at_once": 2},
        output={"checkpoint_every": "1ms"},
    )
    command = [job, "--out", "out", "--set", "stop.epochs=1e9"]
    step = None
    for _ in range(kills):
        launcher = lab.start(*command, ranks=3)
        wait_until(lambda: (lab / "out/checkpoint.h5").exists())
        wait_until(lambda: stored_step(lab) > (step or 0))  # noqa: B023
        # mpirun passes output on with a delay, so the kill must wait for it.
        text = "" if step is None else read_through(launcher, "resuming from")
        time.sleep(chance.uniform(0, 0.05))
        seen = stored_step(lab)
        os.kill(chance.choice([launcher.pid, *ranks_under(launcher.pid).values()]), signal.SIGKILL)
        text += launcher.stdout.read()
        launcher.wait()
        assert launcher.returncode != 0 and "damaged" not in text, text
        resumed = re.findall(r"resuming from step (\d+)", text)
        assert resumed == ([] if step is None else [str(step)]), text
        wait_until(lambda: "is running" not in lab.call("status", "out"))
        step = stored_step(lab)
        assert step >= seen, "a checkpoint that was complete is lost"
    budget = f"stop.epochs={step // 480 + 2}"
    return lab.run(job, budget, ranks=3), lab.run(job, budget, out="unbroken", ranks=3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        killed, unbroken = soak(Lab(Path(folder)), int(sys.argv[1]))
        killed.assert_repeats(unbroken)
        print(
            f"{sys.argv[1]} kills, {killed['steps']} steps: the result is that of an unbroken run"
        )
