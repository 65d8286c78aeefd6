"""What scikit-learn asks of any estimator. All of it works without scikit-learn, too."""

import inspect
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    HAS_SKLEARN = False
else:
    import importlib.util

    HAS_SKLEARN = importlib.util.find_spec("sklearn") is not None

if not TYPE_CHECKING and HAS_SKLEARN:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError
else:

    class BaseEstimator: ...

    class ClassifierMixin: ...

    class RegressorMixin: ...

    class DataConversionWarning(UserWarning): ...

    class NotFittedError(ValueError, AttributeError): ...


class Estimator(BaseEstimator):
    """Its parameters are its public attributes, so any key of a job can be one."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = vars(self).items()
        return {key: value for key, value in own if "_" not in (key[0], key[-1])}

    def set_params(self, **params: Any) -> Self:
        """`stop__epochs` stands for the key `epochs` of the dictionary `stop`."""
        for key, value in params.items():
            section, _, inner = key.partition("__")
            if inner:
                key, value = section, {**(getattr(self, section, None) or {}), inner: value}
            setattr(self, key, value)
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        usual = {key: own.default for key, own in inspect.signature(type(self)).parameters.items()}
        shown = {key: repr(value) for key, value in self.get_params().items()}
        changed = [
            f"{k}={text}" for k, text in shown.items() if k not in usual or text != repr(usual[k])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


__all__ = [
    "ClassifierMixin",
    "DataConversionWarning",
    "Estimator",
    "NotFittedError",
    "RegressorMixin",
]
