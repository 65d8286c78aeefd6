"""Output folders that change under a run, belong to others, or cannot be written."""

import fcntl
import h5py
import json
import pytest
import resource
import shutil
import signal
import subprocess
from lab import PLANTS, PROGRAM, Result, need, wait_until
from soak import stored_step


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def in_own_mounts(lab, script):
    need(subprocess.run(["unshare", "-rm", "true"]).returncode == 0, "mount namespaces")
    process = lab.start("-rm", "sh", "-ec", script, PROGRAM, program="unshare")
    return process.communicate(timeout=120)[0], process.returncode


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(path.parent / "old")])
@pytest.mark.parametrize("every", ["1ms", "1h"])
def test_a_run_whose_folder_was_taken_moves_out(lab, remove, every):
    job = lab.write_job(PLANTS, stop={"epochs": 1e9}, output={"checkpoint_every": every})
    first = lab.start(job, "--out", "out")
    wait_until((lab / "out/progress.json").exists)
    first.send_signal(signal.SIGSTOP)
    remove(lab / "out")
    lab.run(lab.write_job({**PLANTS, "hidden": [3]}, "other.toml", stop={"epochs": 2}))
    theirs = contents(lab / "out")
    first.send_signal(signal.SIGCONT)
    text = first.communicate(timeout=120)[0]
    assert first.returncode == 3 and "out.1; name that with --out" in text, text
    assert contents(lab / "out") == theirs
    assert "was deleted, moved or taken" in lab.call("status", "out.1")
    assert "resuming" in lab.run(job, "stop.wall_time=0.1s", out="out.1", expect=75).text


def test_a_result_stays_until_a_larger_budget_has_made_the_next(lab):
    job = lab.write_job(PLANTS, output={"checkpoint_every": "5ms"})
    first = lab.run(job, "stop.epochs=2")
    before = contents(lab / "out")
    process = lab.start(job, "--out", "out", "--set", "stop.epochs=1e9")
    wait_until(lambda: (lab / "out/progress.json").exists() and stored_step(lab) > first["steps"])
    assert "is running" in lab.call("status", "out")
    process.kill()
    process.wait()
    for name in ["result.h5", "summary.json", "report.html"]:
        assert (lab / "out" / name).read_bytes() == before[name]
    assert "was killed" in lab.call("status", "out")
    epochs = stored_step(lab) // 480 + 2
    assert lab.run(job, f"stop.epochs={epochs}")["epochs"] == epochs


def test_an_earlier_result_is_not_taken_for_that_of_a_finished_checkpoint(lab):
    job = lab.write_job(PLANTS)
    lab.run(job, "stop.epochs=2")
    lab.run(job, "stop.epochs=4", out="longer")
    shutil.copy(lab / "longer/checkpoint.h5", lab / "out")  # as if killed before its result
    assert lab.run(job, "stop.epochs=4")["epochs"] == 4


def test_fresh_on_a_mount_point(lab):
    lab.write_job(PLANTS, stop={"epochs": 1})
    script = """mkdir out; mount -t tmpfs none out; $0 job.toml --out out
        $0 job.toml --out out --fresh --set stop.epochs=2; cp -r out copy"""
    text, code = in_own_mounts(lab, script)
    assert code == 0 and "moved to out/earlier.1" in text, text
    assert (Result(lab / "copy/earlier.1")["epochs"], Result(lab / "copy")["epochs"]) == (1, 2)
    assert not (lab / "out.1").exists()


@pytest.mark.parametrize("command", ["status", "stop", "report"])
def test_a_foreign_folder_is_refused_and_left_alone(lab, command):
    for name in ["summary.json", "progress.json", "checkpoint.h5"]:
        (lab / name[:4]).mkdir()
        (lab / name[:4] / name).write_text(json.dumps({"steps": 5, "stop_reason": 7, "kind": "x"}))
    (lab / "keras").mkdir()
    h5py.File(lab / "keras/checkpoint.h5", "w").close()
    for folder in ["summ", "prog", "chec", "keras"]:
        before = contents(lab / folder)
        assert "no run of psgd_mpi" in lab.call(command, folder, expect=2)
        assert contents(lab / folder) == before


def test_a_lock_that_has_outlived_its_run_gets_a_remedy_that_works(lab):
    job = lab.write_job(PLANTS)
    lab.run(job, "stop.epochs=1")
    with (lab / "out/.psgd_mpi.lock").open("w") as lock:
        print("process 4711 on node7", file=lock, flush=True)
        fcntl.lockf(lock, fcntl.LOCK_EX)
        text = lab.call(job, "--out", "out", expect=2)
        assert "(process 4711 on node7)" in text and "remove out/.psgd_mpi.lock" in text
        (lab / "out/.psgd_mpi.lock").unlink()
        assert "resuming" in lab.run(job, "stop.epochs=2").text


def test_a_failed_write_names_its_cause(lab):
    job = lab.write_job(PLANTS, stop={"epochs": 1})

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    text = lab.call(job, "--out", "small", expect=3, preexec_fn=limit)
    assert "File too large" in text and "ulimit -f" in text and "space" not in text

    lab.run(job)
    (lab / "out/result.h5").unlink()
    (lab / "out/result.h5").mkdir()
    text = lab.call(job, "--out", "out", "--set", "stop.epochs=2", expect=3)
    assert "Is a directory" in text and "space" not in text

    script = "mkdir full; mount -t tmpfs -o size=8k none full; $0 job.toml --out full"
    text, code = in_own_mounts(lab, script)
    assert code == 3 and "No space left on device); free some space" in text, text
