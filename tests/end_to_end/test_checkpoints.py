import h5py
import numpy as np
import os
import pytest
import resource
import shutil
import signal
from lab import LINEAR, PHANTOM, PLANTS, Result, wait_until
from soak import stored_step

ENDLESS = {"stop": {"epochs": 1e9}, "output": {"checkpoint_every": "5ms"}}
NOISY = {"simulate": {"noise": 0.001}}


def start_endless(lab):
    job = lab.write_job(PLANTS, **ENDLESS)
    process = lab.start(job, "--out", "out")
    wait_until(lambda: (lab / "out/checkpoint.previous.h5").exists() and stored_step(lab) > 0)
    return job, process


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize(
    ("problem", "sections"),
    [(PLANTS, {}), (PHANTOM, NOISY), (PHANTOM, {**NOISY, "prior": {"kind": "unet"}})],
)
def test_a_larger_budget_repeats_a_longer_run(lab, problem, sections, workers):
    job = lab.write_job(problem, parallel={"workers": workers, "deterministic": True}, **sections)
    lab.run(job, "stop.epochs=5")
    longer = lab.run(job, "stop.epochs=10")
    assert "resuming" in longer.text
    longer.assert_repeats(lab.run(job, "stop.epochs=10", out="whole"))


@pytest.mark.parametrize("how", ["stop", signal.SIGINT, signal.SIGUSR1, signal.SIGKILL])
def test_an_interrupted_run_goes_on_exactly(lab, how):
    job, process = start_endless(lab)
    assert "is running" in lab.call("status", "out")
    lab.call("stop", "out") if how == "stop" else process.send_signal(how)
    assert process.wait(120) == (-9 if how == signal.SIGKILL else 75)
    word = {"stop": "on request", signal.SIGKILL: "was killed"}.get(how, "on a signal")
    assert word in lab.call("status", "out")
    lab.call("report", "out")
    assert word in (lab / "out/report.html").read_text()
    budget = f"stop.epochs={stored_step(lab) // 480 + 3}"
    lab.run(job, budget).assert_repeats(lab.run(job, budget, out="whole"))


def test_wall_time(lab):
    job = lab.write_job(PLANTS, stop={"epochs": 1e9, "wall_time": "0.2s"})
    assert lab.run(job, expect=75)["stop_reason"] == "wall_time"


def test_a_finished_run_does_no_new_work_wherever_it_moves(lab):
    (lab / "here").mkdir()
    shutil.copy(PLANTS["table"], lab / "here")
    lab.write_job({**PLANTS, "table": "plants.csv"}, "here/job.toml", stop={"epochs": 3})
    lab.run("here/job.toml", out="here/out")
    (lab / "here").rename(lab / "there")
    before = contents(lab / "there/out")
    for change in ["output.checkpoint_every=1h", "stop.epochs=2"]:
        assert "no new work" in lab.run("there/job.toml", change, out="there/out").text
    assert contents(lab / "there/out") == before


def test_a_live_folder_is_refused(lab):
    job, process = start_endless(lab)
    assert "another run is using" in lab.call(job, "--out", "out", "--fresh", expect=2)
    assert process.poll() is None


def test_another_job_or_other_data_is_refused_by_name(lab):
    lab.save(A=np.eye(3), b=np.ones(3))
    job = lab.write_job(LINEAR)
    lab.run(job)
    before = contents(lab / "out")
    assert "method.theta" in lab.call(job, "--out", "out", "--set", "method.theta=0.5", expect=2)
    lab.save(b=np.array([1, 1, 2.0]))
    assert "content of problem.rhs" in lab.call(job, "--out", "out", expect=2)
    assert contents(lab / "out") == before
    lab.call(job, "--out", "out", "--fresh")
    assert contents(lab / "out.1") == before
    assert "no checkpoint" in lab.call(job, "--out", "new", "--resume", expect=2)


def test_foreign_files_are_kept(lab):
    job = lab.write_job(PLANTS, stop={"epochs": 1})
    (lab / "out").mkdir()
    (lab / "out/notes.txt").write_text("mine")
    (lab / "out/report.html").write_text("mine too")
    assert "would overwrite" in lab.call(job, "--out", "out", expect=2)
    lab.call(job, "--out", "out", "--fresh")
    assert (lab / "out/notes.txt").read_text() == "mine"
    assert (lab / "out.1/report.html").read_text() == "mine too"


def test_damage_anywhere_in_a_checkpoint_is_noticed_or_harmless(lab):
    job = lab.write_job(PLANTS)
    whole = lab.run(job, "stop.epochs=6", out="whole")
    lab.run(job, "stop.epochs=3", out="saved")
    good = (lab / "saved/checkpoint.h5").read_bytes()
    noticed = 0
    for place in range(0, len(good), len(good) // 150):
        shutil.rmtree(lab / "out", ignore_errors=True)
        shutil.copytree(lab / "saved", lab / "out")
        (lab / "out/checkpoint.h5").write_bytes(good[:place] + b"\xa5" * 8 + good[place + 8 :])
        result = lab.run(job, "stop.epochs=6")
        result.assert_repeats(whole)
        noticed += "falling back to the previous" in result.text
    assert noticed > 10


def test_all_damaged_or_newer_is_refused(lab):
    job = lab.write_job(PLANTS, stop={"epochs": 1})
    lab.run(job)
    with h5py.File(lab / "out/checkpoint.h5", "r+") as file:
        file.attrs["format_version"] = 3
    assert "format_version 3" in lab.call(job, "--out", "out", expect=2)
    for name in ["checkpoint.h5", "checkpoint.previous.h5"]:
        os.truncate(lab / "out" / name, 500)
    before = contents(lab / "out")
    assert "no checkpoint can be read" in lab.call(job, "--out", "out", expect=2)
    assert contents(lab / "out") == before


def test_an_unwritable_folder_is_refused_before_loading(lab):
    job = lab.write_job({**PLANTS, "target": "not a column"})
    assert "cannot write" in lab.call(job, "--out", "job.toml/out", expect=2)


def test_a_full_disk_leaves_the_last_checkpoint_whole(lab):
    job = lab.write_job(PLANTS)
    lab.run(job, "stop.epochs=2")
    before = (lab / "out/checkpoint.h5").read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    text = lab.call(job, "--out", "out", "--set", "stop.epochs=4", expect=3, preexec_fn=limit)
    assert "cannot be written" in text
    assert (lab / "out/checkpoint.h5").read_bytes() == before
    lab.run(job, "stop.epochs=4").assert_repeats(lab.run(job, "stop.epochs=4", out="whole"))


def test_open_readers_disturb_nothing(lab):
    job = lab.write_job(PLANTS, output={"checkpoint_every": "1ms"})
    first = lab.run(job, "stop.epochs=2")
    with h5py.File(lab / "out/checkpoint.h5") as old, h5py.File(lab / "out/result.h5") as result:
        lab.call(job, "--out", "out", "--set", "stop.epochs=50")
        assert old.attrs["steps"] == 960
        np.testing.assert_array_equal(result["x"], first.x)
    assert Result(lab / "out")["epochs"] == 50


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 900)])
def test_a_result_outlives_the_loss_of_its_checkpoint(lab, damage):
    job = lab.write_job(PLANTS, stop={"epochs": 3})
    lab.run(job)
    before = (lab / "out/result.h5").read_bytes()
    damage(lab / "out/checkpoint.h5")
    assert "falling back" in lab.run(job).text
    assert (lab / "out.1/result.h5").read_bytes() == before


def test_a_resumed_run_takes_the_new_history_spacing(lab):
    job = lab.write_job(PLANTS)
    lab.run(job, "stop.epochs=2", "output.history_every=1000")
    assert list(lab.run(job, "stop.epochs=4").history["step"]) == [0, 960, 1440, 1920]
