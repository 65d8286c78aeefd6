"""Networks and linear models, as scikit-learn's estimators."""

import numpy as np
import os
from ._conventions import (
    ClassifierMixin,
    DataConversionWarning,
    Estimator,
    NotFittedError,
    RegressorMixin,
)
from ._errors import warn
from ._functions import run_job
from ._inputs import Column, Data, data_of, is_missing, shape_of
from ._result import Floats, Result
from collections.abc import Sequence
from numpy.typing import ArrayLike, NDArray
from typing import Any, Self

_NAMES = {
    "problem.": "",
    "problem.inputs": "X",
    "problem.targets": "y",
    "problem.task": "y",
    "method.seed": "random_state",
}


class _Network(Estimator):
    result_: Result

    def __init__(
        self,
        hidden: int | Sequence[int] = (),
        *,
        activation: str | None = None,
        random_state: int | np.random.RandomState | None = None,
        threads: int | str | None = None,
        out: str | os.PathLike[str] | None = None,
        **keywords: Any,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.random_state = random_state
        self.threads = threads
        self.out = out
        vars(self).update(keywords)

    def _train(self, task: str, X: Any, targets: Data) -> None:
        inputs = self._table_of(X)
        keywords = self.get_params()
        seed = keywords.pop("random_state")
        problem = {
            "problem.kind": "network",
            "problem.task": task,
            "problem.inputs": inputs,
            "problem.targets": targets,
            "method.seed": seed.randint(2**31) if hasattr(seed, "randint") else seed,
        }
        self.result_ = run_job(type(self).__name__, problem, keywords, _NAMES)
        self.n_features_in_ = shape_of(inputs)[1]
        vars(self).pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(list(X.columns), object)

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )

    def _table_of(self, X: Any) -> Data:
        data = data_of(X, "X")
        shape = shape_of(data) if getattr(X, "ndim", 2) != 1 else (len(X),)
        if len(shape) < 2:
            raise ValueError(
                f"X has the shape {shape}, but needs a row for each sample. Reshape your data,"
                " by X.reshape(-1, 1) for one feature or X.reshape(1, -1) for one sample"
            )
        if 0 in shape:
            what = "sample" if shape[0] == 0 else "feature"
            raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
        if isinstance(data, np.ndarray) and data.dtype.kind == "c":
            raise ValueError("Complex data not supported; give X's real and imaginary parts")
        return data

    def _rows_to_predict(self, X: Any) -> Data:
        name = type(self).__name__
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {name} is not fitted yet; call fit first")
        data = self._table_of(X)
        goes_by_name = hasattr(self, "feature_names_in_") and hasattr(X, "columns")
        if not goes_by_name and (width := shape_of(data)[1]) != self.n_features_in_:
            raise ValueError(
                f"X has {width} features, but {name} is expecting {self.n_features_in_} features"
                " as input"
            )
        return data

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _more_tags(self) -> dict[str, Any]:  # before scikit-learn 1.6
        return {"allow_nan": True, "multioutput": isinstance(self, RegressorMixin)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = isinstance(self, RegressorMixin)
        return tags


class Regressor(RegressorMixin, _Network):
    """A network that predicts quantities; with no `hidden` layer, exact linear regression.

    X is an array, a sparse matrix or a frame, which may have text and gaps. Further keywords are as
    for `psgd.solve`. `result_` has the verdict and the report.
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        self._require_target(y)
        targets = data_of(y, "y")
        columns = [own.values for own in targets] if isinstance(targets, list) else [targets]
        if not all(np.isfinite(own).all() for own in columns if isinstance(own, np.ndarray)):
            raise ValueError("Input y contains NaN or infinity; leave those rows out")
        self._train("regress", X, targets)
        self._has_target_axis = np.ndim(y) > 1 if hasattr(y, "ndim") else len(shape_of(targets)) > 1
        return self

    @property
    def coef_(self) -> Floats:
        """Without hidden layers: a weight for each of `result_.input_names`, in your units."""
        return self._linear_part("weights")

    @property
    def intercept_(self) -> Floats:
        return self._linear_part("bias")

    def _linear_part(self, name: str) -> Floats:
        arrays = self.result_.arrays
        if "model/layer2/bias" in arrays:
            raise AttributeError("only a model without hidden layers has coefficients")
        values = arrays[f"model/layer1/{name}"] * arrays["model/output_scale"]
        values = values + arrays["model/output_offset"] if name == "bias" else values.T
        return values if self._has_target_axis else values[0]

    def predict(self, X: Any) -> Floats:
        data = self._rows_to_predict(X)
        values = self.result_.predict(data)
        return values.reshape(len(values), -1) if self._has_target_axis else values

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², as a mean over the targets."""
        predicted = self.predict(X)
        true = np.asarray(y, float).reshape(predicted.shape)

        def mean(values: Floats) -> Floats:
            return np.atleast_1d(np.average(values, 0, sample_weight))  # type: ignore[arg-type]

        missed, spread = mean((true - predicted) ** 2), mean((true - mean(true)) ** 2)
        return float(
            np.mean([1 - m / s if s else m == 0 for m, s in zip(missed, spread, strict=True)])
        )


class Classifier(ClassifierMixin, _Network):
    """A network that predicts labels; with no `hidden` layer, logistic regression.

    X is an array, a sparse matrix or a frame, which may have text and gaps. Further keywords are as
    for `psgd.solve`. `result_` has the verdict and the report.
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        self._require_target(y)
        classes, codes = np.unique(_labels_of(y), return_inverse=True)
        words = [_word_for(label) for label in classes.tolist()]
        self._train("classify", X, [Column("label", codes, words, is_categorical=True)])
        self.classes_ = classes
        # The solver sorts them in its own way.
        places = {word: place for place, word in enumerate(words)}
        self._places = np.array([places[word] for word in self.result_.classes])
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        data = self._rows_to_predict(X)
        chosen = self.result_._predicted(data, with_probabilities=False)[:, 0]
        if np.isnan(chosen).any():
            raise ValueError("X has rows with gaps, and fill is False; leave those rows out")
        return self.classes_[self._places[chosen.astype(int)]]

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        data = self._rows_to_predict(X)
        found = self.result_.predict_proba(data)
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, self._places] = found
        return probabilities

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy."""
        return float(np.average(self.predict(X) == np.ravel(y), 0, sample_weight))  # type: ignore[arg-type]


def _labels_of(y: Any) -> NDArray[Any]:
    labels = np.asarray(y)
    if labels.shape[1:] == (1,):
        warn("A column-vector y was passed when a 1d array was expected", DataConversionWarning)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y has the shape {labels.shape}, but needs one label for each row")
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if labels.dtype.kind in "fO":
        distinct = set(labels.tolist())
        if any(is_missing(label) or label in (np.inf, -np.inf) for label in distinct):
            raise ValueError("Input y contains NaN or infinity; leave those rows out")
        if any(isinstance(label, float) and not label.is_integer() for label in distinct):
            raise ValueError("Unknown label type: continuous; for a quantity use Regressor")
    return labels


def _word_for(label: Any) -> str:
    """In quotes where the solver would take it for another, as it would "01" for "1"."""
    if not isinstance(label, str):
        return str(label)
    return label if label[:1].isalpha() and label == label.strip() else repr(label)
