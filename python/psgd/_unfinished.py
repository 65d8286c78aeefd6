"""Runs that are still under way when their caller has gone, or the interpreter ends."""

import atexit
import contextlib
import threading
import time
from . import _core
from collections.abc import Iterator

# Interrupted runs, on their own threads, on their way to a point where they can stop.
abandoned: list[_core.Run] = []
_awaited: set[_core.Run] = set()
_exiting = threading.Event()


def forget_ended(waits_for_saved: bool) -> None:
    for run in list(abandoned):
        while waits_for_saved and run.is_saved and not run.wait(0.1):
            pass
        if run.wait(0):
            abandoned.remove(run)


def must_leave() -> bool:
    """The interpreter ends a daemon thread by means that abort the process if it is in C++."""
    return _exiting.is_set() and threading.current_thread().daemon


@contextlib.contextmanager
def awaiting(run: _core.Run) -> Iterator[None]:
    _awaited.add(run)
    try:
        if not must_leave():
            yield
    finally:
        _awaited.discard(run)
        if must_leave():
            threading.Event().wait()


@atexit.register
def _end_runs() -> None:
    _exiting.set()
    for run in list(_awaited):
        run.interrupt()
    deadline = time.monotonic() + 10  # a model may never return
    try:
        while _awaited and time.monotonic() < deadline:
            time.sleep(0.01)
        forget_ended(waits_for_saved=True)
    finally:
        if abandoned:
            _core.exit_without(abandoned.copy())
