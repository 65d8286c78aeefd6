"""What a released version stored or was built against must keep working."""

import h5py
import numpy as np
import pytest
import shutil
from lab import BUILD, ROOT, Result, plugin, to_toml

MIDWAY = ROOT / "tests/support/format_1_midway"


def test_format_1_opens_resumes_and_predicts(lab):
    shutil.copytree(ROOT / "tests/support/format_1", lab / "old")
    stored = Result(lab / "old/out")
    lines = lab.call("predict", "old/out", "old/table.csv").split()
    truth = np.loadtxt(lab / "old/table.csv", delimiter=",", skiprows=1)[:, -1]
    errors = np.array(lines[1:], float) - truth
    assert np.sqrt(np.mean(errors[:-8] ** 2)) == pytest.approx(stored["train"]["rmse"], 1e-3)
    lab.call("report", "old/out")
    longer = lab.run("old/job.toml", "stop.epochs=60", out="old/out")
    assert "resuming from step 960" in longer.text
    np.testing.assert_array_equal(longer.history["residual"][:30], stored.history["residual"][:30])
    assert longer["residual"] < stored["residual"]


def adopt_the_plugin(lab):
    """A checkpoint holds a hash of the library, which differs from one compiler to the next."""
    shutil.copy(BUILD / "plugins/libinterface_1.so", lab.folder)
    lab.run("plugin.toml", "stop.steps=0", out="hashed")
    with (
        h5py.File(lab / "hashed/checkpoint.h5") as new,
        h5py.File(lab / "plugin/checkpoint.h5", "r+") as old,
    ):
        del old["fingerprint"]
        new.copy("fingerprint", old)


@pytest.mark.parametrize("name", sorted(path.stem for path in MIDWAY.glob("*.toml")))
def test_a_run_stopped_midway_in_format_1_finishes(lab, name):
    shutil.copytree(MIDWAY, lab.folder, dirs_exist_ok=True)
    if name == "plugin":
        adopt_the_plugin(lab)
    stored = Result(lab / name)
    assert "stopped early at its wall time" in lab.call("status", name)
    lab.call("report", name)
    assert "at its wall time" in (lab / name / "report.html").read_text()

    resumed = lab.run(f"{name}.toml", out=name, expect=None)
    assert f"resuming from step {stored['steps']} " in resumed.text
    assert resumed["steps"] > stored["steps"]
    kept = len(stored.history["step"]) - 1  # the last row is that of the stop
    for column, values in stored.history.items():
        np.testing.assert_array_equal(resumed.history[column][:kept], values[:kept])
    if stored.job["method"].get("average") == "auto":
        assert "no longer has the algorithm" in resumed.text and resumed["verdict"] == "solved"
    else:
        assert stored.job["method"].items() <= resumed.job["method"].items()
    assert stored.job["problem"].items() <= resumed.job["problem"].items()
    begun_with = ["method.name=psgd", "method.safeguard=false"] if name == "linear" else []
    if name == "network":
        begun_with = ["method.anneal=false"]
    if name in ("deblur", "tomography", "prior"):
        # Their defaults have changed since, and the resumed run keeps its own.
        kept_keys = ("name", "max_step", "local_steps", "ramp", "boundary", "lower")
        begun_with = [
            f"{section}.{key}={to_toml(value)}"
            for section in ("problem", "method", "parallel")
            for key, value in stored.job[section].items()
            if key in kept_keys
        ]
    whole = lab.run(f"{name}.toml", *begun_with, out="whole", expect=None)
    assert (resumed["stop_reason"], resumed["verdict"]) == (whole["stop_reason"], whole["verdict"])
    if name == "network":  # its workers are asynchronous, so no two runs take the same steps
        assert resumed["residual"] == pytest.approx(whole["residual"], 0.2)
    else:
        assert np.linalg.norm(resumed.x - whole.x) < 1e-3 * np.linalg.norm(whole.x)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_plugin_of_interface_1_loads(lab, ranks):
    result = lab.solve(plugin("interface_1", scatter=0), ranks)
    np.testing.assert_allclose(result.x, [3, 0.7], 1e-6)
