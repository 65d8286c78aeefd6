#!/usr/bin/env python3
"""Writes a synthetic file in the layout of ethylene_CO.txt from the UCI gas sensor data.

The readings are made up: sixteen sensors that follow two gases with a lag, a power law, drift and
noise. They serve for timing and for trying the jobs, and say nothing about the real data.
"""

import argparse
import numpy as np
from numpy.typing import NDArray
from pathlib import Path

TITLE = "Time (seconds), CO conc (ppm), Ethylene conc (ppm), sensor readings (16 channels)\n"
ROWS = 4_208_261
RATE = 100  # rows a second
HOLD = 100 * RATE  # rows between changes of the mixture


def readings(first: int, count: int, periods: int, seed: int) -> NDArray[np.float64]:
    model = np.random.default_rng(seed)
    base = model.uniform(300, 2500, 16)
    gains = model.uniform(500, 4000, (2, 16))
    powers = model.uniform(0.45, 0.9, (2, 16))
    lags = model.uniform(4, 25, 16) * RATE
    drifts = model.uniform(-0.08, 0.08, 16)
    levels = model.uniform(0.15, 1, (periods, 2)) * (model.random((periods, 2)) < 0.6)
    steady = (levels[:, :, None] ** powers * gains).sum(axis=1)

    row = np.arange(first, first + count)
    period = row // HOLD
    remaining = np.exp(-(row % HOLD)[:, None] / lags)
    response = steady[period] + (steady[np.maximum(period - 1, 0)] - steady[period]) * remaining
    response *= 1 + drifts * np.sin(row[:, None] / 7e5 + np.arange(16))
    noise = np.random.default_rng([seed, first]).normal(0, 8, (count, 16))
    return np.column_stack([row / RATE, levels[period] * [533.33, 20], base + response + noise])


def write(path: Path, rows: int, seed: int) -> None:
    line = " ".join(["%-7.2f"] * 19) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x") as file:  # never over the real file
        file.write(TITLE)
        for first in range(0, rows, 20_000):
            block = readings(first, min(20_000, rows - first), rows // HOLD + 1, seed)
            file.write(line * len(block) % tuple(block.ravel().tolist()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.file.exists():
        parser.error(f"{arguments.file} exists already")
    write(arguments.file, arguments.rows, arguments.seed)
