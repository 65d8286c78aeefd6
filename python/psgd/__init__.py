"""Large, ill-posed systems of equations: least squares, fits, scans, deblurring and networks."""

# First, since a conda environment's C++ library must be loaded before the system's older one.
import numpy  # noqa: F401

# isort: split
from ._cluster import is_server
from ._core import version as __version__
from ._errors import DoubtfulWarning, SolverError, SolverWarning
from ._functions import deblur, fit, lstsq, reconstruct, solve
from ._model import Model
from ._result import Result, load
from typing import TYPE_CHECKING

__all__ = [
    "Classifier",
    "DoubtfulWarning",
    "Model",
    "Regressor",
    "Result",
    "SolverError",
    "SolverWarning",
    "__version__",
    "deblur",
    "fit",
    "is_server",
    "load",
    "lstsq",
    "reconstruct",
    "solve",
]

if TYPE_CHECKING:
    from ._estimators import Classifier, Regressor
else:

    def __getattr__(name: str) -> type:
        # They import scikit-learn, which takes a second.
        if name not in ("Classifier", "Regressor"):
            raise AttributeError(f"module 'psgd' has no attribute {name!r}")
        from . import _estimators

        return getattr(_estimators, name)

    def __dir__() -> list[str]:
        return __all__
