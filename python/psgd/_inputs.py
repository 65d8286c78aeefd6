"""From what a user has to the few forms that the bindings read. Numbers are copied only if they
are not already an array."""

import numpy as np
import os
from . import _core
from ._model import Model, Operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from numpy.typing import NDArray
from typing import Any, NamedTuple

TAKES_ARRAY = _core.declared_keys()

Scalar = bool | int | float | str


@dataclass
class Scalars:
    scalars: list[Scalar]


class Sparse(NamedTuple):
    shape: tuple[int, int]
    format: str
    outer: NDArray[Any]
    inner: NDArray[Any]
    values: NDArray[Any]


class Column(NamedTuple):
    name: str
    values: NDArray[Any]
    words: list[str] | None = None  # which the values then point into
    is_categorical: bool = False


Table = list[Column]
Data = NDArray[Any] | Sparse | Table


def add_keys(keys: dict[str, object], key: str, value: Any) -> None:
    """By their dotted names. None stands for a key that is left out."""
    if isinstance(value, np.ndarray) and TAKES_ARRAY.get(key) and value.ndim > 0:
        keys[key] = data_of(value, key)
    elif (scalar := _scalar_of(value)) is not None:
        keys[key] = scalar
    elif isinstance(value, Mapping) and hasattr(value, "filename"):  # an open HDF5 file
        keys[key] = value.filename
    elif isinstance(value, Mapping) and not hasattr(value, "tocsr"):
        for name, item in value.items():
            add_keys(keys, f"{key}.{name}" if key else str(name), item)
    elif isinstance(value, Model):
        keys[key] = value
    elif hasattr(value, "matvec") and hasattr(value, "shape"):
        keys[key] = Operator(value)
    elif callable(value):
        raise ValueError(f"{key}: a function goes in as psgd.Model(function, t)")
    elif value is not None:
        is_listed = TAKES_ARRAY.get(key.lower()) is False or key.startswith("problem.options.")
        keys[key] = Scalars(_scalars_in(value, key)) if is_listed else data_of(value, key)


def _scalar_of(value: Any) -> Scalar | None:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = float(value) if value.dtype.kind == "f" else value.item()
    if isinstance(value, int) and abs(value) >= 2**63:
        return float(value)
    if isinstance(value, Scalar):
        return value
    return os.fsdecode(value) if isinstance(value, os.PathLike) else None


def _scalars_in(value: Any, key: str) -> list[Scalar]:
    if (scalar := _scalar_of(value)) is not None:
        return [scalar]
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes):
        raise ValueError(f"{key}: {value!r:.60} is no number, text or list of those; correct it")
    return [scalar for item in value for scalar in _scalars_in(item, key)]


def data_of(value: Any, name: str) -> Data:
    if type(value) is np.ndarray and value.dtype.kind in "fiubc":
        return value
    if isinstance(value, list) and value and isinstance(value[0], Column):
        return value
    if isinstance(value, Sparse):
        return value
    if hasattr(value, "tocsr"):
        return _sparse_of(value) if value.ndim == 2 else value.toarray()
    if hasattr(value, "getpalette") and value.mode in ("P", "PA"):  # its array would be of indices
        colours = np.asarray(value.convert("RGB"))
        return colours[..., 0] if (colours == colours[..., :1]).all() else colours
    if hasattr(value, "to_pandas") and hasattr(value, "schema"):  # Arrow and Polars
        value = value.to_pandas()
    if hasattr(value, "iloc") and value.ndim == 2:
        return [column_of(str(label), values) for label, values in value.items()]
    if fields := getattr(getattr(value, "dtype", None), "names", None):
        return [column_of(field, value[field]) for field in fields]
    array = value if hasattr(value, "iloc") else _array_of(value, name)
    if array.ndim == 1:
        column = column_of(str(getattr(value, "name", None) or "target"), array)
        return column.values if column.words is None else [column]
    if array.dtype.kind in "fiubc":
        return array
    if array.ndim != 2:
        raise ValueError(f"{name}: {value!r:.60} is no array of numbers, and no table; convert it")
    return [column_of("", values) for values in array.T]


def _array_of(value: Any, name: str) -> NDArray[Any]:
    if np.ma.is_masked(value):
        kind = value.dtype.kind
        wide = value if kind in "fc" else value.astype(float if kind in "iub" else object)
        return np.asarray(wide.filled(np.nan))
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple):
        if len({len(row) if isinstance(row, list | tuple) else -1 for row in value}) > 1:
            raise ValueError(f"{name}: its rows differ in length; correct them")
    return np.asarray(value)


def _sparse_of(matrix: Any) -> Sparse:
    if matrix.format == "coo":
        return Sparse(matrix.shape, "coo", matrix.row, matrix.col, matrix.data)
    if matrix.format != "csc":
        matrix = matrix.tocsr()
    used = slice(matrix.indptr[-1])
    return Sparse(
        matrix.shape, matrix.format, matrix.indptr, matrix.indices[used], matrix.data[used]
    )


def column_of(name: str, values: Any) -> Column:
    """From a pandas Series, or an array of one axis."""
    is_series, is_categorical = hasattr(values, "iloc"), hasattr(values, "cat")
    if not is_series:
        values = _array_of(values, name)
    if values.dtype.kind in "fiubc" and not is_categorical:
        if isinstance(values.dtype, np.dtype):
            return Column(name, np.asarray(values))
        return Column(name, values.to_numpy(float, na_value=np.nan))
    if values.dtype.kind in "Mm" and not is_categorical:
        times = np.asarray(values, f"{values.dtype.kind}8[us]")
        return Column(name, (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s"))
    if is_series and values.dtype != object:
        codes, distinct = values.factorize()
    else:
        places: dict[Any, int] = {}
        cells = values.tolist()
        try:
            codes = np.array([places.setdefault(cell, len(places)) for cell in cells], np.int64)
        except TypeError:
            return Column(name, values.astype(float))  # which says what is wrong with the cell
        distinct = places
    present = [cell for cell in distinct if not is_missing(cell)]
    if not is_categorical and all(isinstance(cell, Number | np.bool_) for cell in present):
        numbers = [np.nan if is_missing(cell) else float(cell) for cell in distinct]
        return Column(name, np.array([*numbers, np.nan])[codes])
    return Column(name, codes, [_word_for(cell) for cell in distinct], is_categorical)


def is_missing(cell: object) -> bool:
    return not isinstance(cell, str | bytes) and str(cell) in ("None", "nan", "<NA>", "NaT")


def _word_for(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if is_missing(cell) else str(cell)


def shape_of(data: Data) -> tuple[int, ...]:
    if isinstance(data, list):
        return (len(data[0].values) if data else 0, len(data))
    return data.shape
