"""Everyday tables with defaults only, against scikit-learn. Only TUNING chose constants."""

import numpy as np
import pandas as pd
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from harness import DATA, ROOT, Table, duration, solve, timed
from sklearn import datasets, ensemble, linear_model, neural_network
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from typing import Any

SEEDS = 3
HIDDEN = 32


@dataclass
class Rows:
    task: str
    frame: pd.DataFrame  # the target is the column "y"


def from_arrays(task: str, inputs: Any, target: Any, *_: object) -> Rows:
    return Rows(task, pd.DataFrame(inputs).add_prefix("x").assign(y=target))


def bundled(task: str, name: str) -> Rows:
    return from_arrays(task, *getattr(datasets, f"load_{name}")(return_X_y=True))


def libsvm(task: str, name: str) -> Rows:
    inputs, target = datasets.load_svmlight_file(DATA / "tables" / name)
    return from_arrays(task, inputs.toarray(), target)


def named(task: str, frame: pd.DataFrame, target: str) -> Rows:
    return Rows(task, frame.rename(columns={target: "y"}).dropna(subset="y"))


def census() -> Rows:
    path = DATA / "tables/adult.data.gz"
    frame = pd.read_csv(path, header=None, skipinitialspace=True, na_values="?")
    return named("classify", frame.add_prefix("x"), "x14")


def air_quality() -> Rows:
    frame = pd.read_csv(DATA / "tables/AirQualityUCI.csv", sep=";", decimal=",")
    return named("regress", frame.iloc[:, 2:15].replace(-200, np.nan), "CO(GT)")


def prices() -> Rows:
    random = np.random.default_rng(0)
    inputs = random.normal(size=(8000, 6))
    logarithm = inputs[:, :3] @ [0.5, 0.3, -0.2] + 0.3 * abs(inputs[:, 3])
    return from_arrays("regress", inputs, np.exp(logarithm + 0.4 * random.normal(size=8000)))


def penguins() -> pd.DataFrame:
    return pd.read_csv(DATA / "tables/penguins.csv")


TUNING: dict[str, Callable[[], Rows]] = {
    "iris": lambda: bundled("classify", "iris"),
    "breast cancer": lambda: bundled("classify", "breast_cancer"),
    "census": census,
    "plants, synthetic": lambda: named("classify", pd.read_csv(ROOT / "data/plants.csv"), "vigour"),
    "diabetes": lambda: bundled("regress", "diabetes"),
    "housing": lambda: libsvm("regress", "housing_scale"),
    "Friedman 1, synthetic": lambda: from_arrays(
        "regress", *datasets.make_friedman1(5000, noise=1, random_state=0)
    ),
}
UNSEEN: dict[str, Callable[[], Rows]] = {
    "wine": lambda: bundled("classify", "wine"),
    "digits": lambda: bundled("classify", "digits"),
    "heart": lambda: libsvm("classify", "heart_scale"),
    "penguins' sex": lambda: named("classify", penguins(), "sex"),
    "clusters, synthetic": lambda: from_arrays(
        "classify",
        *datasets.make_classification(
            30_000, 30, n_informative=10, n_classes=4, flip_y=0.05, random_state=0
        ),
    ),
    "penguins' mass": lambda: named("regress", penguins(), "body_mass_g"),
    "air quality": air_quality,
    "skewed prices, synthetic": prices,
}


def peer_model(task: str, kind: str, seed: int) -> Any:
    if kind == "boosting":
        boosted = {
            "classify": ensemble.HistGradientBoostingClassifier,
            "regress": ensemble.HistGradientBoostingRegressor,
        }
        return boosted[task](random_state=seed)
    if kind == "linear" and task == "classify":
        return linear_model.LogisticRegression(max_iter=1000)
    if kind == "linear":
        return linear_model.LinearRegression()
    keys: dict[str, Any] = {"hidden_layer_sizes": HIDDEN, "early_stopping": True, "max_iter": 2000}
    if kind == "patient":  # by its defaults it gives up on a small table after a few steps
        keys |= {"batch_size": 32, "n_iter_no_change": 30, "learning_rate_init": 0.003}
    if task == "classify":
        return neural_network.MLPClassifier(**keys, random_state=seed)
    network = neural_network.MLPRegressor(**keys, random_state=seed)
    return TransformedTargetRegressor(network, transformer=StandardScaler())


def peer(task: str, kind: str, seed: int) -> tuple[float, float]:
    """The test score, and the seconds from the files to it."""
    scores = []

    def run() -> None:
        train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
        labels, truth = pd.Series(train.pop("y")), test.pop("y").to_numpy()
        if task == "classify":  # early stopping cannot score words
            codes = {label: code for code, label in enumerate(labels.unique())}
            labels, truth = labels.map(codes), np.array([codes[label] for label in truth])
        numbers = list(train.select_dtypes("number"))
        columns = ColumnTransformer(
            [("", make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers)],
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        model = make_pipeline(columns, peer_model(task, kind, seed)).fit(train, labels)
        predicted = model.predict(test)
        scores.append(
            np.mean(predicted == truth)
            if task == "classify"
            else np.sqrt(np.mean((predicted - truth) ** 2))
        )

    with warnings.catch_warnings(action="ignore"):
        seconds = timed(run)
    return float(scores[0]), seconds


def own(task: str, kind: str, seed: int) -> tuple[float, float]:
    problem = {"kind": "network", "task": task, "table": "train.csv", "test_table": "test.csv"}
    problem_keys = problem | {"target": "y", "hidden": [HIDDEN] if kind == "network" else []}
    result = solve({"problem": problem_keys, "method.seed": seed})
    seconds = result["seconds"]["load"] + result["seconds"]["solve"]
    return result["test"]["accuracy" if task == "classify" else "rmse"], seconds


def compare(rows: Rows) -> list[str]:
    runs = [(own, "network"), (peer, "network"), (peer, "patient")]
    runs += [(own, "linear"), (peer, "linear"), (peer, "boosting")]
    figures = []
    for seed in range(SEEDS):
        shuffled = rows.frame.sample(frac=1, random_state=seed)
        cut = int(0.7 * len(shuffled))
        shuffled[:cut].to_csv("train.csv", index=False)
        shuffled[cut:].to_csv("test.csv", index=False)
        figures.append([run(rows.task, kind, seed) for run, kind in runs])
    form = ".1%" if rows.task == "classify" else ".4g"
    return [f"{score:{form}}, {duration(seconds)}" for score, seconds in np.mean(figures, 0)]


def tables() -> Table:
    heading = [f"`hidden = [{HIDDEN}]`", "their MLP", "more patient", "no hidden layer"]
    for title, half in (("used to choose constants", TUNING), ("unseen", UNSEEN)):
        yield [title, *heading, "their linear model", "their boosting"]
        for name, make in half.items():
            rows = make()
            yield [f"{name}, {len(rows.frame):,} rows", *compare(rows)]
        yield []
