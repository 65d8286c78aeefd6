"""What the end-to-end tests share: a folder to work in, and the program as a user runs it."""

import h5py
import json
import numpy as np
import os
import pytest
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PSGD_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "bin/psgd_mpi"
TOOLS_PYTHON = BUILD / "python-tools/bin/python"
FASHION = Path("/usr/share/datasets/fashion-mnist")

sys.path.insert(0, str(BUILD / "python"))
os.environ.update(
    PYTHONPATH=str(BUILD / "python"),
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_odls_base_sigkill_timeout="0",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
)


def need(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def to_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {to_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Result(dict):
    """summary.json, with the content of result.h5 as attributes."""

    def __init__(self, folder, text=""):
        super().__init__(json.loads((folder / "summary.json").read_text()))
        self.folder, self.text = folder, text
        with h5py.File(folder / "result.h5") as file:
            self.x = file["x"][:]
            self.history = {name: column[:] for name, column in file["history"].items()}
            self.job = tomllib.loads(file.attrs["job"])

    def assert_repeats(self, other):
        assert self.x.tobytes() == other.x.tobytes()
        assert self.history.keys() == other.history.keys()
        for name in self.history.keys() - {"seconds"}:
            np.testing.assert_array_equal(self.history[name], other.history[name], name)


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def __truediv__(self, name):
        return self.folder / name

    def end_all(self):
        for process in self.started:
            process.kill()
            process.wait()

    def save(self, **arrays):
        for name, values in arrays.items():
            np.save(self / name, values)

    def write_job(self, problem, name="job.toml", **sections):
        lines = []
        for section, keys in {"problem": problem, **sections}.items():
            lines += [f"[{section}]", *(f"{key} = {to_toml(item)}" for key, item in keys.items())]
        (self / name).write_text("\n".join(lines) + "\n")
        return name

    def start(self, *arguments, ranks=1, program=PROGRAM, **options):
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
        command = [*launcher, program, *map(str, arguments)]
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, text=True, errors="replace", **options)
        )
        return self.started[-1]

    def call(self, *arguments, expect=0, **options):
        """With `expect` None, any verdict will do."""
        process = self.start(*arguments, **options)
        text = process.communicate(timeout=900)[0]
        assert process.returncode in ((0, 4) if expect is None else (expect,)), text
        assert text.count("psgd_mpi: error:") == (expect in (2, 3)), text
        return text

    def start_script(self, text, ranks=1, python=sys.executable, launcher=("mpirun",)):
        (self / "script.py").write_text(text)
        command = [*launcher, "-n", ranks] if ranks > 1 else []
        command += [python, "script.py"]
        return self.start(*command[1:], program=command[0], stdin=subprocess.DEVNULL)

    def call_script(self, text, **options):
        process = self.start_script(text, **options)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
        return output

    def run(self, job, *assignments, out="out", **options):
        """Goes on with whatever the folder holds."""
        sets = [word for assignment in assignments for word in ("--set", assignment)]
        return Result(self / out, self.call(job, "--out", out, *sets, **options))

    def solve(self, problem, ranks=1, out="out", expect=0, **sections):
        shutil.rmtree(self / out, ignore_errors=True)
        return self.run(self.write_job(problem, **sections), out=out, ranks=ranks, expect=expect)

    def read(self, source, size, **keys):
        """An array as the program reads it: as the start, which a run of no steps returns."""
        self.save(row=np.ones((1, size)), one=[1.0])
        problem = {"kind": "linear", "matrix": "row.npy", "rhs": "one.npy", "start": str(source)}
        return self.solve({**problem, **keys}, stop={"steps": 0}).x

    def refusal(self, problem, ranks=1, expect=2, **sections):
        job = self.write_job(problem, **sections)
        text = self.call(job, "--out", "refused", "--fresh", expect=expect, ranks=ranks)
        return text[text.index("psgd_mpi: error:") :]


def digits_problem(folder):
    return {
        "kind": "network",
        "task": "classify",
        "hidden": [64],
        "inputs": folder / "train-images-idx3-ubyte.gz",
        "targets": folder / "train-labels-idx1-ubyte.gz",
        "test_inputs": folder / "t10k-images-idx3-ubyte.gz",
        "test_targets": folder / "t10k-labels-idx1-ubyte.gz",
    }


def plugin(name, /, **options):
    return {"kind": "plugin", "library": BUILD / f"plugins/lib{name}.so", "options": options}


LINEAR = {"kind": "linear", "matrix": "A.npy", "rhs": "b.npy"}
PLANTS = {
    "kind": "network",
    "task": "regress",
    "table": ROOT / "data/plants.csv",
    "target": "height_cm",
    "ignore": "vigour",
    "hidden": [16],
    "validation_rows": 0.2,
}
PHANTOM = {
    "kind": "tomography",
    "truth": "shepp-logan",
    "size": 128,
    "angles": {"to": 180, "count": 30},
}
