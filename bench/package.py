"""The Python package against SciPy, under the interpreter that it was built for."""

import json
import nist
import numpy as np
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from synthetic import Array, ellipse_sinogram, with_noise
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def least_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(30):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def fits(folder: str) -> list[tuple[str, float, float, float, float]]:
    """The digits and the seconds, ours and SciPy's, for each problem."""
    return [one_fit(nist.read(path)) for path in sorted(Path(folder).glob("*.dat"))]


def one_fit(own: nist.Certified) -> tuple[str, float, float, float, float]:
    import psgd
    from scipy.optimize import curve_fit

    model, data = nist.MODELS[own.name], (own.t, own.y, own.starts[1])
    ours = partial(psgd.fit, lambda t, x: model(x, t), *data)
    peer = partial(curve_fit, lambda t, *x: model(np.array(x), t), *data, maxfev=9999)
    digits = nist.digits(ours().x, own.values), nist.digits(peer()[0], own.values)
    return own.name, *digits, least_seconds(ours), least_seconds(peer)


def small_system() -> tuple[float, float]:
    import psgd

    matrix, rhs = np.random.default_rng(0).normal(size=(100, 10)), np.arange(100.0)
    ours, peer = partial(psgd.lstsq, matrix, rhs), partial(np.linalg.lstsq, matrix, rhs, None)
    return least_seconds(ours), least_seconds(peer)


def sleeping_fit() -> float:
    """The seconds of the call, in which MPI starts."""
    import psgd

    def model(t: Array, x: Array) -> Array:
        time.sleep(0.002 * len(t))
        return x[0] * np.exp(-x[1] * t) + x[2]

    t = np.linspace(0, 4, 600)
    y = with_noise(2 * np.exp(-1.5 * t) + 0.5, 0.01, 0)
    began = time.perf_counter()
    assert psgd.fit(model, t, y, [1, 1, 0], progress=False).verdict == "solved"
    return time.perf_counter() - began


def longest_wait_for_ctrl_c() -> float:
    import psgd

    random = np.random.default_rng(0)
    matrix = random.normal(size=(40000, 2000))
    degrees = np.arange(720) / 4
    stack = with_noise(ellipse_sinogram(512, np.radians(degrees)), 0.01, 0)[:, None].repeat(20, 1)
    jobs: list[Callable[[], object]] = [
        lambda: psgd.lstsq(matrix, matrix[:, 0], method="qr"),
        lambda: psgd.reconstruct(stack, degrees),
        lambda: psgd.Regressor([256], stop={"epochs": 999}).fit(matrix, matrix[:, 0]),
    ]
    waits = []
    for job in jobs:
        for delay in (0.1, 1.5):
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            sent = time.perf_counter() + delay
            try:
                job()
            except KeyboardInterrupt:
                waits.append(time.perf_counter() - sent)
    assert len(waits) == 6
    return max(waits)


def called(name: str, *arguments: str, launcher: tuple[str, ...] = ()) -> Any:
    """One of the functions above."""
    command = [*launcher, os.environ["PSGD_SCIPY_PYTHON"], __file__, name, *arguments]
    environment = {**os.environ, "PYTHONPATH": f"{ROOT}/build/python:{ROOT}/examples"}
    lines = subprocess.check_output(command, text=True, env=environment).splitlines()
    return json.loads(lines[0])


if __name__ == "__main__":
    sys.stdout.write(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])) + "\n")
