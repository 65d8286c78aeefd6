"""Categories, gaps, probabilities and the defaults of training, against closed forms and NumPy."""

import csv
import h5py
import io
import numpy as np
import pytest
import subprocess
from lab import PLANTS

REGRESS = {"kind": "network", "task": "regress", "table": "table.csv", "target": "y"}
CLASSIFY = {**REGRESS, "task": "classify"}


def write(path, **columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def predicted(lab, *arguments, **options):
    text = lab.call("predict", "out", *arguments, stderr=subprocess.DEVNULL, **options)
    heading, *rows = csv.reader(io.StringIO(text))
    return dict(zip(heading, np.transpose(rows), strict=True))


@pytest.mark.parametrize("ranks", [1, 4])
def test_categories_and_gaps_mean_the_same_in_training_and_in_predict(lab, ranks):
    random = np.random.default_rng(1)
    soil, wet = random.choice(["clay", "sand", "loam"], 300), random.random(300) < 0.5
    size, is_missing = random.normal(size=300), random.random(300) < 0.2
    y = np.where(is_missing, 10, 2 * size) + 3 * (soil == "sand") - (soil == "loam") + 5 * wet
    sizes, targets = (np.where(gap, "", v) for gap, v in [(is_missing, size), (y > 17.5, y)])
    write(lab / "table.csv", soil=soil, wet=wet, size=sizes, y=targets)
    result = lab.solve(REGRESS, ranks)
    assert result["rows"]["dropped"] == np.sum(y > 17.5) > 0
    write(lab / "new.csv", size=[1, "NA", 0], wet=["TRUE", 0, 0], soil=["Sand", "loam", "peat"])
    sand, loam, unseen = predicted(lab, "new.csv")["y"].astype(float)
    assert (sand, loam) == pytest.approx((10, 9), abs=1e-4)
    assert -1.001 < unseen < 3.001


def test_a_linear_regression_has_the_textbook_coefficients_and_errors(lab):
    random = np.random.default_rng(2)
    year = random.uniform(1950, 2020, 200)
    y = 1e-4 * (year - 1980) ** 3 + 0.1 * random.normal(size=200)
    write(lab / "table.csv", a=year, b=year**2, c=year**3, y=y)
    result = lab.solve(REGRESS)
    design = np.column_stack([year, year**2, year**3, np.ones(200)])
    norms = np.linalg.norm(design, axis=0)
    inverse = np.linalg.pinv(design / norms) / norms[:, None]
    sigma = np.linalg.norm(design @ (inverse @ y) - y) / np.sqrt(196)
    np.testing.assert_allclose(result.x, inverse @ y, rtol=1e-5)
    with h5py.File(lab / "out/result.h5") as file:
        errors = file["standard_errors"][:]
    np.testing.assert_allclose(errors, sigma * np.linalg.norm(inverse, axis=1), rtol=1e-4)


def test_a_linear_classifier_is_logistic_regression_and_reports_its_figures(lab):
    random = np.random.default_rng(3)
    u, group = random.normal(size=3000), random.choice(3, 3000, p=[0.9, 0.09, 0.01])
    labels = random.random(3000) < 1 / (1 + np.exp(2 - 1.5 * u - group))
    words = np.array(["one", "two", "three"])[group]
    write(lab / "table.csv", u=1e4 * u, group=words, y=np.where(labels, "yes", "no"))
    figures = lab.solve({**CLASSIFY, "penalty": 0})["train"]
    design, weights = np.column_stack([u, np.eye(3)[group]]), np.zeros(4)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-design @ weights))
        curvature = design.T * (chance * (1 - chance)) @ design
        weights -= np.linalg.solve(curvature, design.T @ (chance - labels))
    with (lab / "table.csv").open() as file:
        columns = predicted(lab, "-", "--probabilities", stdin=file)
    own = columns["yes"].astype(float)
    np.testing.assert_allclose(own, chance, atol=3e-3)
    assert figures["log_loss"] == pytest.approx(-np.mean(np.log(np.where(labels, own, 1 - own))))
    assert figures["auc"] == pytest.approx(np.mean(own[labels, None] > own[~labels]), abs=1e-3)
    assert figures["recall"]["yes"] == pytest.approx(np.mean(own[labels] > 0.5))


def test_a_network_predicts_the_mean_of_a_skewed_target(lab):
    random = np.random.default_rng(4)
    inputs = random.normal(size=(6000, 3))
    y = np.exp(0.6 * inputs[:, 0] + 0.6 * random.normal(size=6000))
    write(lab / "table.csv", a=inputs[:, 0], b=inputs[:, 1], c=inputs[:, 2], y=y)
    lab.solve({**REGRESS, "hidden": [32]})
    assert predicted(lab, "table.csv")["y"].astype(float).mean() == pytest.approx(y.mean(), 0.04)


def test_a_small_noisy_table_is_not_learnt_by_heart(lab):
    random = np.random.default_rng(5)
    inputs = random.normal(size=(2200, 8))
    lab.save(table=np.column_stack([inputs, inputs[:, 0] + random.normal(size=2200)]))
    problem = {**REGRESS, "table": "table.npy", "target": 9, "test_rows": 2000}
    linear = lab.solve(problem)["test"]["rmse"]
    assert lab.solve({**problem, "hidden": [64]})["test"]["rmse"] < 1.2 * linear


@pytest.mark.parametrize("hidden", [[], [8]])
@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_values_beyond_single_precision(lab, hidden, unit):
    a = np.random.default_rng(6).normal(size=500)
    write(lab / "table.csv", a=a * unit, y=(3 * a + 1) * unit)
    lab.solve({**REGRESS, "hidden": hidden})
    np.testing.assert_allclose(
        predicted(lab, "table.csv")["y"].astype(float) / unit, 3 * a + 1, atol=0.3
    )


@pytest.mark.parametrize("hidden", [[], [4]])
@pytest.mark.parametrize("name", ["one row", "constant", "empty sparse rows"])
def test_tables_with_next_to_nothing_in_them(lab, name, hidden):
    lines = {
        "one row": [",".join(map(str, range(1, 201)))],
        "constant": [f"{k % 2}" + ",7" * 200 for k in range(30)],
        "empty sparse rows": ["1 500:1", *(f"{k % 2}" for k in range(9))],
    }[name]
    (lab / "table.csv").write_text("\n".join(lines) + "\n")
    problem = {**REGRESS, "target": 1, "hidden": hidden, "header": False}
    result = lab.solve(problem, expect=None, parallel={"workers": 5})
    assert result["train"]["rmse"] < 0.6


def test_more_workers_are_no_worse(lab):
    def accuracy(workers):
        problem = {**PLANTS, "task": "classify", "target": "vigour", "ignore": "height_cm"}
        problem["test_rows"] = 0.3
        keys = [{"parallel": {"workers": workers}, "method": {"seed": k}} for k in range(3)]
        return np.mean([lab.solve(problem, **own)["test"]["accuracy"] for own in keys])

    assert min(accuracy(15), accuracy(63)) > accuracy(1) - 0.01 > 0.9


def test_workers_that_step_at_once_lose_little(lab):
    random = np.random.default_rng(7)
    inputs = random.normal(size=(60_000, 40)).astype("f4")
    lab.save(table=np.column_stack([inputs, inputs[:, 0] * inputs[:, 1] > inputs[:, 2]]))
    problem = {**CLASSIFY, "table": "table.npy", "target": 41, "hidden": [64], "test_rows": 10_000}
    one = lab.solve(problem)
    many = lab.solve(problem, parallel={"workers": 8, "at_once": 8})
    assert many.job["parallel"]["momentum"] > 0
    assert many["test"]["accuracy"] > one["test"]["accuracy"] - 0.005 > 0.97


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_small_budget_still_gives_a_linear_model_and_a_resume_keeps_its_way(lab, task):
    inputs = np.random.default_rng(8).normal(size=(3000, 2))
    write(lab / "table.csv", a=inputs[:, 0], b=inputs[:, 1], y=1 * (inputs.sum(1) > 0))
    problem = {**REGRESS, "task": task}
    brief = lab.solve(problem, stop={"epochs": 1})
    assert brief["verdict"] == "approximate" and brief["train"]["rmse"] < 0.33
    assert lab.run("job.toml", "stop.epochs=60")["method"] == "psgd"
    exact = lab.solve(problem)
    assert lab.run("job.toml", "stop.steps=1000000")["method"] == exact["method"] != "psgd"


@pytest.mark.parametrize("hidden", [[], [16]])
@pytest.mark.parametrize("far", [-999, 1e5])
def test_one_far_cell_does_not_hide_its_column(lab, hidden, far):
    a, b = np.random.default_rng(9).normal(size=(2, 3000))
    b[7] = 3 * np.sign(far)  # its label is on the side of the far value
    write(lab / "table.csv", a=a, b=[*b[:7], far, *b[8:]], y=1 * (a + 2 * b > 0))
    result = lab.solve({**CLASSIFY, "hidden": hidden, "split": "tail", "test_rows": 1000})
    assert "far outside the rest in b;" in result["warnings"][0]
    assert result["test"]["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("problem", "y", "words"),
    [
        (CLASSIFY, ["Yes", "yes", "No"] * 100, "only in letter case"),
        (
            {**CLASSIFY, "split": "tail", "test_rows": 9},
            [1, 2] * 149 + [3, 3],
            "never predicted: 3",
        ),
        (CLASSIFY, list(range(100)) * 3, "if it is a quantity"),
        ({**REGRESS, "hidden": [4]}, [1, 2, 3] * 99 + [1, 2, 1e5], "they decide the fit"),
    ],
)
def test_odd_targets_are_pointed_out(lab, problem, y, words):
    write(lab / "table.csv", a=range(300), y=y)
    assert words in " ".join(lab.solve(problem, expect=None)["warnings"])


@pytest.mark.parametrize("is_true", [False, True])
def test_a_far_feature_is_clipped_unless_the_target_follows_it(lab, is_true):
    a, b = np.random.default_rng(10).normal(size=(2, 2000))
    far = np.where(np.arange(2000) % 500 == 7, 300, b)
    y = a + (far if is_true else b)
    write(lab / "table.csv", a=a, b=far, y=y)
    rmse = lab.solve({**REGRESS, "hidden": [16]})["train"]["rmse"]
    assert rmse < 0.15 * y.std()
    errors = predicted(lab, "table.csv")["y"].astype(float) - y
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(rmse, 1e-2)
