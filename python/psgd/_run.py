"""One run, as a Python program expects it: progress, Ctrl-C, exceptions and warnings."""

import atexit
import contextlib
import numpy as np
import os
import signal
import sys
import threading
import time
from . import _cluster, _core
from ._errors import DoubtfulWarning, Names, exception_for, reworded, warn
from ._model import Model
from ._result import Result, stored
from collections.abc import Callable, Iterator

QUIET_SECONDS = 2  # a shorter run prints nothing
STOPPED_EARLY = 75  # the exit code that asks a batch script to submit again

# Interrupted runs that are still on their way to a point where they can stop.
_ending: list[_core.Run] = []
_live: set["_Call"] = set()
_exiting = threading.Event()


def run(
    name: str,
    make_keys: Callable[[], dict[str, object]],
    names: Names,
    reads_file: bool = False,
    out: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    progress: bool | None = None,
    mpi: bool = True,
) -> Result:
    raised: list[tuple[BaseException, str]] = []
    keys: dict[str, object] = {}
    call = _Call(raised, names, progress)
    try:
        own: _core.Run | Exception
        try:
            keys = make_keys()
            own = _core.Run(name, reads_file, keys, os.fsdecode(out or ""), bool(fresh), raised)
        except Exception as refusal:  # of which the other ranks must hear
            own = refusal
        result = call.finish(own, any(isinstance(value, Model) for value in keys.values()), mpi)
    except _core.Failure as failure:
        if not failure.args[0].endswith(_core.not_separable):
            raise exception_for(failure, names) from None
        unsplit = {key: value._unsplit() for key, value in keys.items() if isinstance(value, Model)}
        return run(name, lambda: keys | unsplit, names, reads_file, out, False, progress, mpi)
    finally:
        raised.clear()  # their frames lead back to the run, and no collector sees into that
        _live.discard(call)
        _park_at_exit()
    if _cluster.is_server() or not call.is_shared:
        for warning in result._record.warnings():
            warn(reworded(warning, names))
        if result.verdict == "doubtful":
            warn(reworded(result.summary["outcome"], names), DoubtfulWarning)
    return result


class _Call:
    run: _core.Run

    def __init__(
        self, raised: list[tuple[BaseException, str]], names: Names, progress: bool | None
    ) -> None:
        self.raised, self.names = raised, names
        self.has_functions = self.is_shared = False
        quiet = QUIET_SECONDS if progress is None else 0 if progress else np.inf
        self.speaks_from = time.monotonic() + quiet

    def finish(self, run: _core.Run | Exception, has_functions: bool, mpi: bool) -> Result:
        if not (mpi and _cluster.IS_LAUNCHED):
            return self._finish_on(None, run, has_functions)
        with _cluster.ranks_for(run if isinstance(run, _core.Run) else None) as cluster:
            return self._finish_on(cluster, run, has_functions)

    def _finish_on(
        self, cluster: _core.Cluster | None, run: _core.Run | Exception, has_functions: bool
    ) -> Result:
        if cluster:
            _cluster.agree(cluster, run, self.raised)
        if isinstance(run, Exception):
            raise run
        self.run, self.has_functions, self.is_shared = run, has_functions, cluster is not None
        _forget_ended(waits_for_saved=run.is_saved)
        _park_at_exit()
        _live.add(self)
        outcome = self._outcome(cluster)
        if cluster:
            outcome = _cluster.shared(cluster, outcome, self.raised)
        if isinstance(outcome, BaseException):
            raise outcome
        assert outcome
        return outcome

    def _outcome(self, cluster: _core.Cluster | None) -> Result | BaseException | None:
        """None on a worker's rank, if all went well there."""
        try:
            with self._stopping_on_signals() if self.run.is_saved else contextlib.nullcontext():
                record = self._here(cluster) if cluster or self.has_functions else self._aside()
            self._show_progress()
        except BaseException as exception:
            return exception
        if record is None:
            return None
        return stored(record) if self.run.is_saved else Result(record)

    def _show_progress(self) -> None:
        if time.monotonic() >= self.speaks_from and sys.stderr:
            for line in self.run.take_lines():
                print(reworded(line.rstrip(), self.names), file=sys.stderr, flush=True)

    def _here(self, cluster: _core.Cluster | None) -> _core.Record | None:
        """A model runs on the caller's thread, where a debugger and Ctrl-C reach it."""
        try:
            # A trial step may overflow, and is then shortened.
            with np.errstate(all="ignore"):
                record = self.run.run_here(cluster, self._show_progress)
        except _core.Failure as failure:
            # A probe may have passed over the others.
            if not any(text in failure.args[0] or is_interruption(e) for e, text in self.raised):
                raise
            causes = [e for e, text in self.raised if text in failure.args[0]]
            record = None
        else:
            causes = []
        for exception in [e for e, _ in self.raised if is_interruption(e)] + causes:
            raise exception
        return record

    def _aside(self) -> _core.Record:
        """On a thread of its own, so that Ctrl-C need not wait for the end of a long step."""
        self.run.start()
        try:
            while not self.run.wait(0.1):
                self._show_progress()
                if _exiting.is_set() and threading.current_thread().daemon:
                    raise SystemExit
        except BaseException:
            self.run.interrupt()
            _ending.append(self.run)
            self.run.wait(0.5)
            raise
        return self.run.outcome()

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """A batch system's warning ends the script, with a checkpoint."""
        taken, received = [], []

        def note(number: int, _: object) -> None:
            received.append(number)
            self.run.interrupt()

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, note)
                    taken.append(number)
        try:
            yield
        finally:
            for number in taken:
                signal.signal(number, signal.SIG_IGN if received else signal.SIG_DFL)
            if received:
                raise SystemExit(STOPPED_EARLY)


def is_interruption(exception: BaseException) -> bool:
    return not isinstance(exception, Exception)


def _forget_ended(waits_for_saved: bool) -> None:
    for own in list(_ending):
        while waits_for_saved and own.is_saved and not own.wait(0.1):
            pass
        if own.wait(0):
            _ending.remove(own)


def _park_at_exit() -> None:
    """The interpreter ends a daemon thread by means that abort the process if it is in C++."""
    if _exiting.is_set() and threading.current_thread().daemon:
        threading.Event().wait()


@atexit.register
def _end_runs() -> None:
    _exiting.set()
    for call in list(_live):
        call.run.interrupt()
    deadline = time.monotonic() + 10  # a model may never return
    try:
        while _live and time.monotonic() < deadline:
            time.sleep(0.01)
        _forget_ended(waits_for_saved=True)
    finally:
        if _ending:
            _core.exit_without(_ending.copy())
