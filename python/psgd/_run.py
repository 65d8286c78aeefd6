"""One run, as a Python program expects it: progress, Ctrl-C, exceptions and warnings."""

import contextlib
import numpy as np
import os
import signal
import sys
import threading
import time
from . import _cluster, _core, _unfinished
from ._errors import DoubtfulWarning, Names, exception_for, reworded, warn
from ._model import Model
from ._result import Result, stored
from collections.abc import Callable, Iterator

QUIET_SECONDS = 2  # a shorter run prints nothing
STOPPED_EARLY = 75  # the exit code that asks a batch script to submit again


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
    own: _core.Run | Exception
    try:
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
        _unfinished.forget_ended(waits_for_saved=run.is_saved)
        with _unfinished.awaiting(run):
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
        failed = None
        try:
            # A trial step may overflow, and is then shortened.
            with np.errstate(all="ignore"):
                record = self.run.run_here(cluster, self._show_progress)
        except _core.Failure as failure:
            record, failed = None, failure
        for exception, text in reversed(self.raised):
            # A probe may have passed over any other.
            if not isinstance(exception, Exception) or (failed and text in failed.args[0]):
                raise exception
        if failed:
            raise failed
        return record

    def _aside(self) -> _core.Record:
        """On a thread of its own, so that Ctrl-C need not wait for the end of a long step."""
        self.run.start()
        try:
            while not self.run.wait(0.1):
                self._show_progress()
                if _unfinished.must_leave():
                    raise SystemExit
        except BaseException:
            self.run.interrupt()
            _unfinished.abandoned.append(self.run)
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
