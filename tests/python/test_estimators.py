"""scikit-learn's conventions, by its own checks and tools."""

import numpy as np
import pandas as pd
import pickle
import psgd
import pytest
import sys
from lab import ROOT, TOOLS_PYTHON, need
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@pytest.mark.parametrize("python", [sys.executable, TOOLS_PYTHON], ids=["packaged", "newest"])
def test_check_estimator(lab, python):
    need(
        python == sys.executable or TOOLS_PYTHON.exists(), "conda-forge's Python; see scripts/test"
    )
    script = """
import psgd
from sklearn.utils.estimator_checks import check_estimator
for kind in (psgd.Regressor, psgd.Classifier):
    for hidden in ((), [8]):
        check_estimator(kind(hidden))
"""
    lab.call_script(script, python=python)


def test_linear_models_agree_with_scikit_learn():
    X, y = load_diabetes(return_X_y=True)
    for targets in (y, y[:, None], np.c_[y, y**2]):
        own = psgd.Regressor().fit(X, targets)
        np.testing.assert_allclose(own.predict(X), LinearRegression().fit(X, targets).predict(X))
        peer = LinearRegression().fit(X, targets)
        for name in ("coef_", "intercept_"):
            assert np.shape(getattr(own, name)) == np.shape(getattr(peer, name))
            np.testing.assert_allclose(getattr(own, name), getattr(peer, name))
        weights = X[:, 0] ** 2
        assert own.score(X, targets, weights) == pytest.approx(
            r2_score(targets, own.predict(X), sample_weight=weights)
        )
    X, y = load_wine(return_X_y=True)
    peer = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)).fit(X, y)
    own = psgd.Classifier(scale="standard").fit(X, y)
    np.testing.assert_allclose(own.predict_proba(X), peer.predict_proba(X), atol=5e-3)


def test_a_search_over_any_key_in_a_pipeline():
    X, y = load_wine(return_X_y=True)
    grid = {
        "classifier__hidden": [[8]],
        "classifier__stop__steps": [1, 3000],
        "classifier__init": ["auto"],
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), psgd.Classifier()), grid, n_jobs=2)
    assert search.fit(X, y).best_params_["classifier__stop__steps"] == 3000
    assert search.best_score_ > 0.93
    own = search.best_estimator_
    assert clone(own)[-1].get_params()["stop"] == {"steps": 3000}
    copy = pickle.loads(pickle.dumps(own))
    np.testing.assert_array_equal(copy.predict_proba(X), own.predict_proba(X))
    with pytest.raises(ValueError, match="did you mean hidden"):
        psgd.Classifier(hiden=[3]).fit(X, y)


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "01", "1.0"],
        ["NA", "None", ""],
        ["b", "B", " b"],
        [10, 9, -1],
        [2**60, 2**60 + 1, 0],
        [True, False],
    ],
    ids=str,
)
def test_labels_come_back_as_they_went_in(labels):
    places = np.arange(90) % len(labels)
    X, y = np.eye(3)[places], np.array(labels)[places]
    own = psgd.Classifier().fit(X, y)
    assert own.predict(X).dtype == y.dtype and own.score(X, y) == 1
    np.testing.assert_array_equal(own.classes_[own.predict_proba(X).argmax(1)], y)


@pytest.mark.parametrize("words", [["Co", "CO", "Fe"], ["01", "1", "x"], ["AA", "Aa", "aa", "b"]])
def test_categories_that_are_spelt_alike(words):
    y = np.arange(120) % len(words)
    X = pd.DataFrame({"kind": np.array(words)[y], "other": np.sin(np.arange(120))})
    own = pickle.loads(pickle.dumps(psgd.Regressor().fit(X.astype({"kind": "category"}), y)))
    np.testing.assert_allclose(own.predict(X), y, atol=1e-9)
    if words[0] != "01":  # which is a column of numbers with a stray word
        with pytest.warns(psgd.SolverWarning, match="kind has words .* count as one"):
            psgd.Regressor().fit(X, y)


def test_columns_go_by_name_and_news_is_told():
    frame = pd.read_csv(ROOT / "data/plants.csv")
    X, y = frame.drop(columns="height_cm"), frame["height_cm"]
    assert cross_val_score(psgd.Regressor([32]), X, y).min() > 0.9
    own = psgd.Regressor().fit(X, y)
    assert list(own.feature_names_in_) == list(X.columns)
    for same in (frame[frame.columns[::-1]], X.to_numpy()):
        np.testing.assert_array_equal(own.predict(same), own.predict(X))
    with pytest.warns(psgd.SolverWarning, match='"wilting"'):
        own.predict(X.assign(vigour="wilting"))
    with pytest.raises(ValueError, match='^X: there is no column "vigour"'):
        own.predict(X.rename(columns={"vigour": "vigor"}))
    with pytest.raises(ValueError, match='^X: row 1.*"dry", which is not a number'):
        own.predict(X.assign(water_ml="dry"))
    with pytest.raises(ValueError, match='^y: row 1.*"weak", which is not a number'):
        own.fit(X, frame["vigour"])
