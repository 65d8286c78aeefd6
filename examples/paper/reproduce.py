#!/usr/bin/env python3
"""Runs the jobs in jobs/paper/, and prints the tables of docs/paper.md.

Without --gas it writes a synthetic file in the real one's layout, and uses that.
"""

import argparse
import json
import subprocess
import synthetic_gas
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
MNIST_FILES = {
    "inputs": "train-images-idx3-ubyte.gz",
    "targets": "train-labels-idx1-ubyte.gz",
    "test_inputs": "t10k-images-idx3-ubyte.gz",
    "test_targets": "t10k-labels-idx1-ubyte.gz",
}


def test_figures(job: Path, files: dict[str, Path], folder: Path) -> Any:
    out = folder / f"{job.stem}.out"
    changes = [word for key, path in files.items() for word in ("--set", f"problem.{key}={path}")]
    command = [str(ROOT / "build/bin/psgd_mpi"), str(job), "--out", str(out), *changes]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads((out / "summary.json").read_text())["test"]


def main(mnist: Path, gas: Path | None, folder: Path) -> None:
    print("| job | test accuracy |\n| --- | --- |")
    for job in sorted((ROOT / "jobs/paper").glob("mnist_*.toml")):
        files = {key: mnist / name for key, name in MNIST_FILES.items()}
        print(f"| `{job.name}` | {test_figures(job, files, folder)['accuracy']:.2%} |", flush=True)
    print(f"\n| job | test performance{'' if gas else ', synthetic data'} |\n| --- | --- |")
    if gas is None:
        gas = folder / "synthetic_gas.txt"
        if not gas.exists():
            synthetic_gas.write(gas, synthetic_gas.ROWS, 0)
    for job in sorted((ROOT / "jobs/paper").glob("gas_*.toml")):
        figures = test_figures(job, {"table": gas}, folder)
        print(f"| `{job.name}` | {figures['performance']:.2%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, default=ROOT / "data/mnist", help="its four files")
    parser.add_argument("--gas", type=Path, help="the real ethylene_CO.txt")
    parser.add_argument("--keep", type=Path, help="a folder for the runs and their reports")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.mnist, arguments.gas, arguments.keep or Path(scratch))
