"""What a run gives."""

import html
import json
import math
import numpy as np
import os
import tomllib
from . import _core
from ._errors import SolverError, exception_for, warn
from ._inputs import data_of
from functools import cached_property
from numpy.typing import NDArray
from typing import Any

Floats = NDArray[np.floating[Any]]

# Up to so many unknowns, x is read from a folder at once, and sent to every rank.
MODEST_SIZE = 2**25


class Result:
    """A run's solution, with its verdict and its figures. In a notebook it shows its report."""

    def __init__(self, record: _core.Record) -> None:
        self._record = record

    @cached_property
    def x(self) -> Floats:
        """The solution, in the problem's shape and precision."""
        try:
            numbers = self._record.x()
        except _core.Failure as failure:
            raise exception_for(failure, {}) from None
        if numbers is not None:
            return np.asarray(numbers)
        if "stop_reason" in self.summary and self.summary.get("has_result", True):
            raise SolverError("so large an x stays on the server's rank; see psgd.is_server()")
        raise SolverError(f"this run has no x yet. {self}")

    @property
    def verdict(self) -> str:
        """One of "solved", "approximate", "unfinished" and "doubtful"."""
        return self._record.verdict()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return json.loads(self._record.summary())

    @cached_property
    def history(self) -> dict[str, Floats]:
        """`step`, `seconds`, `residual` and more, with a value for each evaluation."""
        return {name: np.asarray(column) for name, column in self._record.history().items()}

    @cached_property
    def arrays(self) -> dict[str, Floats]:
        """The other arrays of result.h5, by their paths, such as "test/confusion"."""
        return {name: np.asarray(array) for name, array in self._record.arrays().items()}

    @property
    def standard_errors(self) -> Floats | None:
        """Shaped like x; only least squares with few unknowns has them."""
        return self.arrays.get("standard_errors")

    @property
    def job(self) -> dict[str, Any]:
        """The job, with every default filled in."""
        return tomllib.loads(self._record.job)

    @property
    def classes(self) -> list[str]:
        """A classifier's labels, in the order of `predict_proba`."""
        return self._record.words().get("model/classes", [])

    @property
    def input_names(self) -> list[str]:
        """What a table's columns have become, such as "soil = clay"."""
        return self._record.words().get("model/input_names", [])

    def predict(self, X: Any) -> NDArray[Any]:
        """A network's quantities, or its labels as text, for each row."""
        cells = self._predicted(X, with_probabilities=False)
        if classes := self.classes:
            return np.array([*classes, ""])[np.nan_to_num(cells[:, 0], nan=-1).astype(int)]
        return cells[:, 0] if cells.shape[1] == 1 else cells

    def predict_proba(self, X: Any) -> Floats:
        """For each row, a classifier's probability of each of its `classes`."""
        return self._predicted(X, with_probabilities=True)[:, 1:]

    def _predicted(self, X: Any, with_probabilities: bool) -> Floats:
        try:
            cells, notes = self._record.predict(data_of(X, "X"), with_probabilities)
        except _core.Failure as failure:
            raise exception_for(failure, {}) from None
        for note in notes:
            warn(note)
        return np.asarray(cells)

    def report(self) -> str:
        """The page that report.html holds."""
        return self._record.report()

    def __repr__(self) -> str:
        return self._record.text().rstrip()

    def _repr_html_(self) -> str:
        # In a frame, so that its style and the notebook's leave each other alone.
        page = html.escape(self.report())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>'

    def _is_modest(self) -> bool:
        return math.prod(self._record.shape) <= MODEST_SIZE

    def _parts(self, with_x: bool) -> tuple[Any, ...]:
        own = self._record
        x = self.x if with_x and own.shape else None
        return own.name, own.summary(), own.job, self.history, self.arrays, own.words(), x

    def __getstate__(self) -> tuple[Any, ...]:
        return self._parts(with_x=True)

    def __setstate__(self, parts: tuple[Any, ...]) -> None:
        self._record = _core.Record(*parts)


def stored(record: _core.Record) -> Result:
    result = Result(record)
    if record.shape and result._is_modest():
        _ = result.x  # before another run takes the folder
    return result


def load(folder: str | os.PathLike[str]) -> Result:
    """The result in an output folder; of a run that is live or was killed, its last checkpoint."""
    try:
        return stored(_core.load(os.fsdecode(folder)))
    except _core.Failure as failure:
        raise exception_for(failure, {}) from None
