"""Launches under mpirun whose ranks a test can find, freeze and kill."""

import contextlib
import h5py
import os
import subprocess
from lab import BUILD, PROGRAM, need, wait_until
from pathlib import Path

OPEN_MPI_5 = BUILD / "open-mpi-5"


def mpirun(recovers=False, version_5=False):
    """The command, up to the rank count. Open MPI 5 runs programs that were built with 4."""
    command = ["mpirun"]
    if version_5:
        need((OPEN_MPI_5 / "bin/mpirun").exists(), "Open MPI 5, which scripts/test installs")
        library = OPEN_MPI_5 / "lib/libmpi.so"
        command = [OPEN_MPI_5 / "bin/mpirun", "-x", f"LD_PRELOAD={library}"]
        command += ["--mca", "pml", "ob1", "--mca", "btl", "self,sm"]
    if not recovers:
        return command
    is_4 = ") 4." in subprocess.check_output([command[0], "--version"], text=True)
    return command + (["--enable-recovery"] if is_4 else ["--with-ft", "ulfm"])


def descendants(pid):
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def ranks_under(pid):
    """The process of each rank, by its number."""
    ranks = {}
    for process in descendants(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for entry in Path(f"/proc/{process}/environ").read_bytes().split(b"\0"):
                if entry.startswith(b"OMPI_COMM_WORLD_RANK="):
                    ranks.setdefault(int(entry.split(b"=")[1]), process)
    return ranks


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class Launch:
    """It has reported to its status file by the time that this returns."""

    def __init__(self, lab, job, *options, ranks=4, command=("mpirun",), out="out"):
        self.folder, self.log, self.status_file = lab / out, lab / "log", lab / "status"
        self.status_file.unlink(missing_ok=True)
        words = ["-n", ranks, PROGRAM, job, "--out", out, "--status-file", "status", *options]
        with self.log.open("w") as log:
            self.launcher = lab.start(
                *command[1:], *words, program=command[0], stdout=log, stdin=subprocess.DEVNULL
            )
        self.wait_for(lambda: "ranks" in self.status)
        self.ranks = ranks_under(self.launcher.pid)

    @property
    def text(self):
        return self.log.read_text(errors="replace")

    @property
    def status(self):
        lines = self.status_file.read_text().split() if self.status_file.exists() else []
        return dict(line.split("=") for line in lines)

    def wait_for(self, condition):
        wait_until(lambda: self.launcher.poll() is not None or condition())
        assert condition(), self.text

    def wait_for_start(self):
        self.wait_for(lambda: "first_step" in self.status)

    def signal(self, rank, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.ranks[rank], number)

    def is_stepping(self):
        with h5py.File(self.folder / "checkpoint.h5", locking=False) as file:
            return not file.attrs["stop_reason"]

    def end(self):
        """Waits for the launcher and every rank, and returns the launcher's exit code."""
        code = self.launcher.wait(120)
        wait_until(lambda: all(map(is_gone, self.ranks.values())))
        return code
