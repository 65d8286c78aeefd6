"""Equations as Python functions."""

import copy
import hashlib
import math
import numpy as np
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from numpy.typing import ArrayLike, NDArray
from typing import Any

Floats = NDArray[np.float64]


class Model:
    """The equations `function(t, x) = y`, for the key `problem.model`.

    `t` holds the points, such as times, with one for each row of y. Where there are several
    workers, each calls the functions with its own part of `t`, unless that would change the values.
    `jacobian(t, x)` gives the derivative, as values × unknowns. For many unknowns,
    `adjoint(t, x, w)` gives its transpose times w. Without either, finite differences serve.
    """

    _matrix: tuple[int, ...] = ()
    _may_split = True

    def __init__(
        self,
        function: Callable[[Any, Floats], ArrayLike],
        t: Any = None,
        *,
        jacobian: Callable[[Any, Floats], ArrayLike] | None = None,
        adjoint: Callable[[Any, Floats, Floats], ArrayLike] | None = None,
    ) -> None:
        for name, given in (("model", function), ("jacobian", jacobian), ("adjoint", adjoint)):
            if not callable(given) and (given is not None or name == "model"):
                raise ValueError(f"{name}: {given!r:.60} is no function; give one of (t, x)")
        self.function, self.jacobian, self.adjoint = function, jacobian, adjoint
        self.t = _points_of(t)

    def _rows(self, ids: list[int], data: list[int], unknown: list[int]) -> "Rows | None":
        """No `ids` stand for all."""
        if not ids:
            return Rows(self, self.t, data, unknown)
        shape = getattr(self.t, "shape", ()) if self._may_split else ()
        if shape[:1] == (data[0],):
            part = getattr(self.t, "iloc", self.t)[ids]
        elif isinstance(self.t, np.ndarray) and shape[-1:] == (data[0],):
            part = self.t[..., ids]
        else:
            return None
        return Rows(self, part, [len(ids), *data[1:]], unknown)

    def _unsplit(self) -> "Model":
        own = copy.copy(self)
        own._may_split = False
        return own

    def _digest(self) -> float:
        t = self.t
        if hasattr(t, "iloc"):
            t = t.to_numpy()
        if not isinstance(t, np.ndarray):
            return 0
        content = pickle.dumps(t.astype(str)) if t.dtype.hasobject else t.tobytes()
        return int.from_bytes(hashlib.blake2b(content, digest_size=6).digest())


class Operator(Model):
    """A matrix that is known by its products, like SciPy's LinearOperator."""

    def __init__(self, operator: Any) -> None:
        super().__init__(lambda _, x: operator.matvec(x.ravel()))
        self._matrix = tuple(operator.shape)
        try:
            operator.rmatvec(np.zeros(operator.shape[0]))
        except (NotImplementedError, AttributeError):
            return
        self.adjoint = lambda _, x, w: np.reshape(operator.rmatvec(w), x.shape)


def _points_of(t: Any) -> Any:
    if isinstance(t, list | tuple | range):
        shapes = {np.shape(item) if isinstance(item, np.ndarray | list) else () for item in t}
        is_plain = len(shapes) == 1 and all(np.asarray(item).dtype.kind in "fiu" for item in t)
        kinds = {item.dtype.kind for item in t if isinstance(item, np.ndarray)}
        t = np.asarray(t) if is_plain and len(kinds) < 2 else t
    elif hasattr(t, "iloc") and t.ndim == 1:
        t = t.to_numpy()
    # Or the model would compute in single precision, and differences would lose most digits.
    if isinstance(t, np.ndarray) and t.dtype.kind == "f" and t.itemsize < 8:
        return t.astype(float)
    return t


class Rows:
    """A model at some of its points. The bindings fill `x` and `w`, and hand out copies."""

    def __init__(self, model: Model, t: Any, values: Sequence[int], unknown: Sequence[int]) -> None:
        self.model, self.t = model, t
        self.forward = partial(model.function, t)
        self.x, self.w = np.empty(unknown), np.empty(values)

    def conformed(self, values: Any) -> tuple[Floats, bool]:
        """Also whether they came in single precision."""
        array = _checked(values, "the model", self.w.shape, "its data")
        return np.ascontiguousarray(array, float), array.dtype.kind == "f" and array.itemsize < 8

    def jacobian(self, x: Floats) -> Floats:
        assert self.model.jacobian
        matrix: Any = self.model.jacobian(self.t, x)
        matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
        flat = (self.w.size, x.size)
        shape = self.w.shape + x.shape if np.ndim(matrix) > 2 else flat
        return np.ascontiguousarray(_checked(matrix, "jacobian", shape, "values × unknowns"), float)

    def adjoint(self, x: Floats, w: Floats) -> Floats:
        assert self.model.adjoint
        product = self.model.adjoint(self.t, x, w)
        return np.ascontiguousarray(_checked(product, "adjoint", x.shape, "x"), float)


def _checked(values: Any, giver: str, shape: tuple[int, ...], whose: str) -> NDArray[Any]:
    array = np.asarray(values.filled(np.nan) if np.ma.is_masked(values) else values)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{giver} gave {values!r:.60}, but must give an array of real numbers")
    if array.size != math.prod(shape) or array.squeeze().shape != tuple(n for n in shape if n != 1):
        raise ValueError(f"{giver} gave the shape {array.shape}, but {whose} has {shape}")
    return array
