"""Under mpirun every rank runs the script, and all solve each job together."""

import atexit
import contextlib
import multiprocessing
import os
import pickle
import sys
import threading
import traceback
from . import _core
from ._errors import SolverError
from ._result import Result
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

IS_LAUNCHED = _core.is_one_of_several()

_PROCESS = os.getpid()
_cluster: _core.Cluster | None = None
_is_busy = False


def is_server() -> bool:
    """False on all ranks but one, so that a script can print and save once."""
    return _core.is_first_process()


@contextlib.contextmanager
def ranks_for(run: _core.Run | None) -> Iterator[_core.Cluster | None]:
    """None where the other ranks will not make the same call: in a model, a thread or a child."""
    global _cluster, _is_busy
    is_aside = threading.current_thread() is not threading.main_thread()
    if _is_busy or is_aside or multiprocessing.parent_process() or os.getpid() != _PROCESS:
        yield None
        return
    if _cluster is None:
        _cluster = _core.Cluster(run)
        atexit.register(_leave, _cluster)
    _join(_cluster)
    _is_busy = True
    try:
        yield _cluster if _cluster.has_workers else None
    finally:
        _is_busy = False


@cache
def _join(cluster: _core.Cluster) -> None:
    cluster.join()


def _leave(cluster: _core.Cluster) -> None:
    if os.getpid() == _PROCESS:
        sys.stdout.flush()
        cluster.leave(hasattr(sys, "last_value"))


def _gathered(cluster: _core.Cluster, own: object) -> dict[int, Any]:
    parts = cluster.gather(pickle.dumps(own))
    if not parts and not is_server():
        raise SystemExit  # the others have given this rank up, and go on without it
    for rank, part in parts.items():
        if not part:
            raise SolverError(
                f"the script has ended on rank {rank}, but every rank must make the same calls;"
                " see its error, or pass mpi=False to solve on one rank alone"
            )
    return {rank: pickle.loads(part) for rank, part in parts.items()}


class _Opening(NamedTuple):
    """What a rank brings to a run."""

    identity: dict[str, str] | None  # none if it has refused the job
    is_saved: bool
    exception: tuple[BaseException, str] | None  # that refusal, or the model's last


def agree(
    cluster: _core.Cluster, run: _core.Run | Exception, raised: list[tuple[BaseException, str]]
) -> None:
    """Raises on every rank, unless all have the same valid job."""
    refusal = run if isinstance(run, Exception) else None
    if isinstance(run, _core.Run):
        try:
            own = _Opening(
                run.identity(), run.is_saved, _portable(raised[-1][0]) if raised else None
            )
        except _core.Failure as failure:
            refusal = failure
    if refusal:
        own = _Opening(None, False, _portable(refusal))
    openings: dict[int, _Opening] = _gathered(cluster, own)
    if refusal:
        raise refusal
    if not openings:
        raise SolverError("no worker is left; start the script again")
    failures = {rank: own.exception for rank, own in openings.items() if own.exception}
    for rank, other in openings.items():
        if other.identity is None:
            raise _from_rank(rank, *failures[rank])
    for rank, other in openings.items():
        differences = sorted((openings[0].identity or {}).items() ^ (other.identity or {}).items())
        # A model that fails on some ranks only has no values to compare.
        if differences and 0 < len(failures) < len(openings):
            raise _from_rank(min(failures), *failures[min(failures)])
        if differences:
            raise _core.Failure(
                f"{differences[0][0]} differs between ranks 0 and {rank}, which solve one job"
                " together; seed random data, or pass mpi=False to solve a job on each rank",
                True,
            )
    if isinstance(run, _core.Run) and not is_server():
        run.is_saved = openings[0].is_saved


class _Ending(NamedTuple):
    """How a run ended on one rank."""

    parts: tuple[Any, ...] | None  # of the result
    exception: tuple[BaseException, str] | None
    # The model's last exception, and its name in a failure. A worker never hears what came of it.
    suspect: tuple[tuple[BaseException, str], str] | None


def shared(
    cluster: _core.Cluster,
    outcome: Result | BaseException | None,
    raised: list[tuple[BaseException, str]],
) -> Result | BaseException:
    """The server's result on every rank, or else one exception on all."""
    own = _Ending(
        outcome._parts(with_x=outcome._is_modest()) if isinstance(outcome, Result) else None,
        _portable(outcome) if isinstance(outcome, BaseException) else None,
        (_portable(raised[-1][0]), raised[-1][1]) if raised else None,
    )
    endings: dict[int, _Ending] = _gathered(cluster, own)
    if isinstance(outcome, BaseException) and not isinstance(outcome, _core.Failure):
        return outcome
    exceptions = {rank: own.exception for rank, own in endings.items() if own.exception}
    for rank, (exception, trace) in exceptions.items():
        if not isinstance(exception, _core.Failure):
            return _from_rank(rank, exception, trace)
    for failure, _ in exceptions.values():
        for rank, ending in endings.items():
            if ending.suspect and ending.suspect[1] in failure.args[0]:
                return _from_rank(rank, *ending.suspect[0])
        return failure
    if outcome is not None:
        return outcome
    assert endings[0].parts
    return Result(_core.Record(*endings[0].parts))


def _from_rank(rank: int, exception: BaseException, trace: str) -> BaseException:
    exception.add_note(f"It was raised on rank {rank}:\n{trace}")
    return exception


def _portable(exception: BaseException) -> tuple[BaseException, str]:
    trace = "".join(traceback.format_exception(exception))
    try:
        return pickle.loads(pickle.dumps(exception)), trace
    except Exception:
        return SolverError(repr(exception)), trace
