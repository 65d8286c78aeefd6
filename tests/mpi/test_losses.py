"""Ranks that freeze, die or only seem to."""

import numpy as np
import os
import pytest
import signal
import subprocess
import time
from lab import LINEAR, PROGRAM, ROOT, Result, need, plugin, wait_until
from ranks import Launch, is_gone, mpirun
from soak import stored_step
from soak_losses import soak

TIMEOUT = {"parallel": {"timeout": "2s"}}
ENDLESS = {"method": {"name": "psgd"}, "stop": {"epochs": 1e9}}
SLEEP = plugin("sleep", equations=60, unknowns=20, seconds=0.001)


def endless(lab, timeout="2s", **options):
    launch = Launch(lab, lab.write_job(SLEEP, parallel={"timeout": timeout}, **ENDLESS), **options)
    launch.wait_for_start()
    return launch


def stop(lab, launch):
    lab.call("stop", "out")
    return launch.end()


@pytest.mark.parametrize(("version_5", "first"), [(False, 0), (True, 4)])
def test_short_soak(lab, version_5, first):
    assert sum(lost for _, _, lost, _ in soak(lab, 4, version_5, first)) > 0


@pytest.mark.parametrize("version_5", [False, True])
def test_a_lost_worker_is_named_and_ignored_when_it_wakes(lab, version_5):
    launch = endless(lab, command=mpirun(version_5=version_5))
    launch.signal(2, signal.SIGSTOP)
    launch.wait_for(lambda: "on 2 workers" in launch.text)
    assert f"rank 2 on {os.uname().nodename} is lost, as it was silent" in launch.text
    launch.signal(2, signal.SIGCONT)
    time.sleep(0.5)
    assert stop(lab, launch) == 75
    result = Result(lab / "out")
    assert (result["lost_workers"], len(result["workers"])) == (1, 2)
    assert "error" not in launch.text.replace("Errorcode", "").replace("errorcode", "")


@pytest.mark.parametrize("version_5", [False, True])
def test_a_death_needs_no_timeout_and_the_last_leaves_a_checkpoint(lab, version_5):
    launch = endless(lab, timeout=False, command=mpirun(True, version_5))
    for rank in (3, 1, 2):
        launch.signal(rank, signal.SIGKILL)
        launch.wait_for(lambda: f"rank {rank} on" in launch.text)  # noqa: B023
    launch.end()
    assert (launch.status["exit"], launch.status["stop_reason"]) == ("75", "workers_lost")
    assert "no worker is left" in lab.call("status", "out")
    lab.call("report", "out")
    step = stored_step(lab)
    assert f"resuming from step {step} " in lab.run("job.toml", f"stop.steps={step + 99}").text


def test_the_only_worker_freezes(lab):
    launch = endless(lab, ranks=2)
    launch.signal(1, signal.SIGSTOP)
    assert launch.end() == 75


@pytest.mark.parametrize("how", ["stop", "signal", "wall_time"])
def test_a_frozen_worker_does_not_delay_a_stop(lab, how):
    job = lab.write_job(SLEEP, parallel={"timeout": False}, **ENDLESS)
    launch = Launch(lab, job, *(["--set", "stop.wall_time=4s"] if how == "wall_time" else []))
    launch.wait_for_start()
    launch.signal(2, signal.SIGSTOP)
    if how == "stop":
        lab.call("stop", "out")
    if how == "signal":
        launch.launcher.send_signal(signal.SIGUSR1)
    assert launch.end() == 75
    assert launch.status["stop_reason"] == how.replace("stop", "requested")
    assert stored_step(lab) == int(launch.status["last_step"])


@pytest.mark.parametrize("fault", ["slow_open", "slow"])
def test_a_busy_worker_is_not_lost(lab, fault):
    assert lab.solve(plugin("faulty", fault=fault), 3, **TIMEOUT)["lost_workers"] == 0


@pytest.mark.parametrize("suspended", [[0], [0, 1, 2, 3]])
def test_a_suspension_of_the_server_does_not_count(lab, suspended):
    launch = endless(lab)
    for number, seconds in [(signal.SIGSTOP, 5), (signal.SIGCONT, 1)]:
        for rank in suspended:
            launch.signal(rank, number)
        time.sleep(seconds)
    assert stop(lab, launch) == 75
    assert Result(lab / "out")["lost_workers"] == 0


@pytest.mark.parametrize("version_5", [False, True])
def test_workers_end_with_their_server(lab, version_5):
    launch = endless(lab, timeout=False, command=mpirun(True, version_5))
    launch.signal(0, signal.SIGKILL)
    launch.end()
    assert "exit" not in launch.status


def test_workers_give_up_a_frozen_server(lab):
    launch = endless(lab, timeout="1s")
    launch.signal(0, signal.SIGSTOP)
    assert launch.end() == 3
    assert "the server on" in launch.text


def test_survivors_refuse_data_that_has_changed(lab):
    matrix = np.random.default_rng(0).normal(size=(60, 5))
    lab.save(A=matrix, b=np.ones(60))
    launch = Launch(lab, lab.write_job(LINEAR, **TIMEOUT, **ENDLESS))
    launch.wait_for_start()
    lab.save(b=np.zeros(60))
    launch.signal(1, signal.SIGSTOP)
    assert launch.end() == 75
    assert "content of problem.rhs" in launch.text


def test_a_failure_after_a_loss_names_the_true_rank(lab):
    problem = plugin("faulty", fault="on_file", equations=8, unknowns=3)
    launch = Launch(lab, lab.write_job(problem, **TIMEOUT, **ENDLESS), ranks=3)
    launch.wait_for_start()
    launch.signal(1, signal.SIGSTOP)
    launch.wait_for(lambda: "on 1 worker" in launch.text)
    (lab / "fail").touch()
    assert launch.end() == 3
    assert "error: rank 2:" in launch.text


def test_a_plugin_that_exits_fails_the_run_under_recovery_too(lab):
    job = lab.write_job(plugin("faulty", fault="exit", after=50), **ENDLESS)
    launch = Launch(lab, job, command=mpirun(recovers=True))
    launch.end()
    assert launch.status["exit"] == "3"
    assert launch.text.count("called exit or STOP") == 1


def test_a_host_that_is_cut_off(lab, monkeypatch):
    need(subprocess.run(["unshare", "-rn", "true"]).returncode == 0, "network namespaces")
    need("--enable-recovery" in mpirun(recovers=True), "Open MPI 4")
    job = lab.write_job(SLEEP, **TIMEOUT, **ENDLESS)
    monkeypatch.setenv("PSGD_MPI", str(PROGRAM))
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("OMPI_MCA_ras", "^slurm")
    monkeypatch.setenv("OMPI_MCA_plm", "rsh")
    with (lab / "log").open("w") as log:
        script = ["bash", ROOT / "jobs/requeue.slurm", job, "out"]
        process = lab.start(*script, program=ROOT / "tests/support/far_host.sh", stdout=log)
    wait_until((lab / "out/progress.json").exists)
    (lab / "cut").touch()
    wait_until(lambda: "on 3 workers" in (lab / "log").read_text())
    lab.call("stop", "out")
    assert process.wait(120) == 75
    assert Result(lab / "out")["lost_workers"] == 2
    assert "rank 5 on far is lost" in (lab / "log").read_text()


def test_sigusr1_spares_the_child_of_a_plugin(lab):
    launch = Launch(lab, lab.write_job(plugin("faulty", fault="child"), **ENDLESS), ranks=3)
    launch.wait_for(lambda: (lab / "child").exists() and (lab / "child").read_text())
    assert not is_gone(int((lab / "child").read_text()))
    launch.launcher.send_signal(signal.SIGUSR1)
    launch.wait_for(lambda: (lab / "out/checkpoint.previous.h5").exists())
    (lab / "go").touch()
    assert launch.end() == 75, launch.text
