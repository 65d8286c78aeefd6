"""Slurm, other launchers, and the limits of a node."""

import os
import pytest
import signal
import subprocess
from lab import PLANTS, PROGRAM, ROOT, Result, plugin, wait_until
from ranks import ranks_under
from soak import stored_step

SHORT = {"stop": {"epochs": 3}}
ENDLESS = {"stop": {"epochs": 1e9}}


class Slurm:
    """Runs the batch script as Slurm would, with the real mpirun on three ranks."""

    def __init__(self, lab):
        self.lab, self.restarts = lab, 0
        (lab / "bin").mkdir()
        self.command("scontrol", 'echo "$@" > requeued')
        (lab / "hosts").write_text("localhost slots=3\n")

    def command(self, name, body):
        (self.lab / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.lab / "bin" / name).chmod(0o755)

    def start(self, *arguments):
        (self.lab / "requeued").unlink(missing_ok=True)
        environment = {
            **os.environ,
            "PATH": f"{self.lab / 'bin'}:{PROGRAM.parent}:{os.environ['PATH']}",
            "SLURM_JOB_ID": "5",
            "OMPI_MCA_orte_default_hostfile": str(self.lab / "hosts"),
            "PRTE_MCA_prte_default_hostfile": str(self.lab / "hosts"),
            **({"SLURM_RESTART_COUNT": str(self.restarts)} if self.restarts else {}),
        }
        self.restarts += 1
        script = ROOT / "jobs/requeue.slurm"
        self.script = self.lab.start(script, *arguments, program="bash", env=environment)
        return self

    def wait_for_step(self):
        status = self.lab / ".psgd_mpi.job5/status"
        wait_until(lambda: ranks_under(self.script.pid) and "first_step" in status.read_text())

    def end(self):
        """The script's exit code, and whether it has requeued."""
        self.text = self.script.communicate(timeout=200)[0]
        return self.script.returncode, (self.lab / "requeued").exists()


@pytest.fixture
def slurm(lab):
    return Slurm(lab)


@pytest.mark.parametrize(
    ("arguments", "folder"),
    [([], "mine"), (["--quiet"], "mine"), (["my out", "--quiet"], "my out"), (["--out", "o"], "o")],
)
def test_the_script_leaves_the_folder_to_the_job(lab, slurm, arguments, folder):
    job = lab.write_job(PLANTS, output={"dir": "mine"}, **SHORT)
    assert slurm.start(job, *arguments).end() == (0, False), slurm.text
    assert Result(lab / folder)["ranks"] == 3
    assert [path.parent.name for path in lab.folder.glob("*/summary.json")] == [folder]
    assert not list(lab.folder.glob(".psgd_mpi.job*"))


def test_the_script_starts_fresh_only_once(lab, slurm):
    lab.run(lab.write_job(PLANTS, **SHORT))
    job = lab.write_job(PLANTS, stop={"epochs": 1e9, "wall_time": "2s"})
    for _ in range(2):
        assert slurm.start(job, "out", "--fresh").end() == (75, True), slurm.text
    assert "resuming from step" in slurm.text
    assert [path.name for path in lab.folder.glob("out.*")] == ["out.1"]


def test_the_script_starts_fresh_again_if_the_first_launch_never_began(lab, slurm):
    lab.run(lab.write_job(PLANTS, **SHORT))
    job = lab.write_job(plugin("faulty", fault="slow_open"))
    slurm.start(job, "out", "--fresh")
    wait_until(lambda: 0 in ranks_under(slurm.script.pid))
    wait_until(lambda: "ranks" in (lab / ".psgd_mpi.job5/status").read_text())
    os.kill(ranks_under(slurm.script.pid)[0], signal.SIGKILL)
    assert slurm.end() == (75, True), slurm.text
    assert slurm.start(job, "out", "--fresh").end() == (0, False), slurm.text


def test_the_script_does_not_requeue_without_progress(lab, slurm):
    job = lab.write_job(plugin("faulty", fault="slow_open"), stop={"wall_time": "1s"})
    assert slurm.start(job).end() == (75, False)
    assert "before a step was taken" in slurm.text


def test_the_script_goes_by_its_own_launch_and_not_by_an_older_summary(lab, slurm):
    job = lab.write_job(PLANTS, stop={"epochs": 1e9, "wall_time": "0.2s"})
    lab.run(job, expect=75)
    assert slurm.start(job, "out", "--set", "method.theta=0.5").end() == (2, False)
    assert slurm.start(job, "out", "--no-such-option").end() == (2, False)
    slurm.command("psgd_mpi", "exit 0")
    assert slurm.start(job, "out").end() == (3, False)


def test_the_script_does_not_requeue_after_a_request_to_stop(lab, slurm):
    slurm.start(lab.write_job(PLANTS, **ENDLESS), "out").wait_for_step()
    lab.call("stop", "out")
    assert slurm.end() == (75, False)


def test_the_script_outlives_a_worker_and_a_few_servers(lab, slurm):
    job = lab.write_job(PLANTS, **ENDLESS)
    for expected in [(75, True)] * 3 + [(3, False)]:
        slurm.start(job, "out").wait_for_step()
        ranks = ranks_under(slurm.script.pid)
        os.kill(ranks[2], signal.SIGKILL)
        next(line for line in slurm.script.stdout if "rank 2 on" in line)
        os.kill(ranks[0], signal.SIGKILL)
        assert slurm.end() == expected, slurm.text


def test_a_signal_before_the_ranks_are_up_waits_for_them(lab, slurm):
    # The launch stalls until the script has had the signal.
    slurm.command(
        "psgd_mpi", f'touch up; until [ -e go ]; do sleep 0.01; done; exec {PROGRAM} "$@"'
    )
    slurm.start(lab.write_job(PLANTS, **ENDLESS), "out")
    wait_until((lab / "up").exists)
    slurm.script.send_signal(signal.SIGUSR1)
    (lab / "go").touch()
    assert slurm.end() == (75, True), slurm.text
    assert Result(lab / "out")["stop_reason"] == "signal"
    assert Result(lab / "out")["steps"] == stored_step(lab)


def test_the_script_ends_a_launch_with_a_dead_server_and_a_frozen_worker(lab, slurm):
    slurm.start(lab.write_job(PLANTS, **ENDLESS), "out").wait_for_step()
    ranks = ranks_under(slurm.script.pid)
    os.kill(ranks[1], signal.SIGSTOP)
    os.kill(ranks[0], signal.SIGKILL)
    assert slurm.end() == (75, True), slurm.text


def test_a_status_file_is_cleared_at_once_and_overwrites_nothing_else(lab):
    job = lab.write_job(PLANTS, **ENDLESS)
    before = (lab / job).read_text()
    assert "no status file" in lab.call(job, "--status-file", job, expect=2)
    assert (lab / job).read_text() == before

    (lab / "status").write_text("server=old\npid=1\nexit=0\n")
    # The other rank never joins.
    words = ["-n", 1, PROGRAM, job, "--status-file", "status", ":", "-n", 1, "sleep", 100]
    launcher = lab.start(*words, program="mpirun")
    wait_until(lambda: "pid=" in (text := (lab / "status").read_text()) and "exit" not in text)
    live = (lab / "status").read_text()
    assert "that is running" in lab.call(job, "--status-file", "status", expect=2)
    assert (lab / "status").read_text() == live
    launcher.terminate()
    launcher.wait(120)


@pytest.mark.parametrize(
    "names", [("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"), ("PMI_SIZE", "PMI_RANK")]
)
def test_lone_copies_are_refused_with_one_message(lab, names):
    job = lab.write_job(PLANTS, **SHORT)
    texts = []
    for index in range(2):
        process = lab.start(job, env={**os.environ, names[0]: "2", names[1]: str(index)})
        texts.append(process.communicate()[0])
        assert process.returncode == 2
    assert "".join(texts).count("error:") == 1 and "srun --mpi=pmix" in texts[0]
    assert not (lab / "job.out").exists()


def test_one_process_within_an_allocation_is_no_lone_copy(lab):
    job = lab.write_job(PLANTS, **SHORT)
    batch = {**os.environ, "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
    step = {**batch, "SLURM_STEP_NUM_TASKS": "4"}
    lab.call(job, "--fresh", env=batch)
    lab.call(job, "--fresh", env={**step, "SLURM_PTY_PORT": "1"})
    lab.call("-n", 1, PROGRAM, job, "--fresh", program="mpirun", env=step)
    lab.call(job, "--fresh", ranks=2, env=step)


def test_the_workers_of_a_node_share_its_memory(lab):
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # At 24 bytes an equation, one of 16 shards would fit. The address space guards the machine.
    job = lab.write_job(plugin("faulty", fault="none", equations=memory // 12))
    limited = ["-c", f'ulimit -v {memory // 4096}; exec "$@"', "-"]
    command = [*limited, "mpirun", "-n", "17", PROGRAM, job]
    process = subprocess.run(["bash", *command], cwd=lab.folder, capture_output=True, text=True)
    assert process.returncode == 2
    assert "for the 16 workers on" in process.stderr and "more nodes" in process.stderr
    text = lab.call(job, "--set", "parallel.threads=16", expect=2)
    assert "for the 16 workers on" in text
