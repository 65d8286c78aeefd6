"""The solver's messages, as Python's exceptions and warnings."""

import re
import sys
import warnings
from . import _core
from collections.abc import Mapping


class SolverError(RuntimeError):
    """The input was valid, but the run failed."""


class SolverWarning(UserWarning):
    """Something may be wrong with the input."""


class DoubtfulWarning(SolverWarning):
    """The verdict is `doubtful`: the result is not to be trusted."""


# A caller's name for each key. Under "problem." stands what is to replace that prefix.
Names = Mapping[str, str]

_COMMAND_LINE = {
    "--fresh": "fresh=True",
    "--out": "out=",
    "--probabilities": "predict_proba",
    " (psgd_mpi check tests it)": "",
    "test the model with psgd_mpi check": "check the model",
    "the same command": "the same call",
    "= true": "= True",
    "= false": "= False",
    "parallel.threads": "threads",
    "must be a file": "must be an array or a file",
    "the file of the": "the",
    "a file of angles, or to { from = 0, to = 180 }": "an array, in degrees",
    "each would run the whole job;": "each would run the whole job; pass mpi=False for that, or",
}


def reworded(message: str, names: Names) -> str:
    for old, new in _COMMAND_LINE.items():
        message = message.replace(old, new)
    prefix = names.get("problem.", "problem.")
    return re.sub(
        r"(?<![\w/.])[a-z]+\.\w+",
        lambda key: names.get(key[0], key[0].replace("problem.", prefix)),
        message,
    )


def exception_for(failure: _core.Failure, names: Names) -> Exception:
    message, is_bad_input = failure.args
    return (ValueError if is_bad_input else SolverError)(reworded(message, names))


def warn(message: str, category: type[Warning] = SolverWarning) -> None:
    """At the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
