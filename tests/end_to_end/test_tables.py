import csv
import gzip
import io
import numpy as np
import pytest
import subprocess
import synthetic_gas
from lab import PLANTS

RANDOM = np.random.default_rng(0)
VALUES = np.round(RANDOM.normal(size=(60, 3)) * [1, 30, 2000], 2)
ROWS = [["a", "b c", "y"], *([f"{value:.2f}" for value in row] for row in VALUES)]
REGRESS = {"kind": "network", "task": "regress", "table": "table.txt", "target": "y"}
SHORT = {"stop": {"epochs": 2}}


def text_of(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def least_squares_rmse(inputs, target):
    design = np.column_stack([inputs - inputs.mean(axis=0), np.ones(len(inputs))])
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    return np.sqrt(np.mean((design @ np.linalg.lstsq(design, target, rcond=None)[0] - target) ** 2))


def read_libsvm(path):
    lines = [line.split() for line in path.read_text().splitlines()]
    inputs = np.zeros((len(lines), 13))
    for row, words in zip(inputs, lines, strict=True):
        for index, value in (word.split(":") for word in words[1:]):
            row[int(index) - 1] = float(value)
    return inputs, np.array([float(words[0]) for words in lines])


def predictions(lab, name):
    return list(
        csv.reader(io.StringIO(lab.call("predict", "out", name, stderr=subprocess.DEVNULL)))
    )


CLEAN = text_of(ROWS)
VARIANTS = {
    "decimal commas": text_of(ROWS, ";").replace(".", ","),
    "quoted decimal commas": text_of([[f'"{cell}"' for cell in row] for row in ROWS]).replace(
        ".", ","
    ),
    "thousands": text_of([ROWS[0], *([f"{value:,.2f}" for value in row] for row in VALUES)], "\t"),
    "CRLF and a byte-order mark": "\ufeff" + text_of(ROWS, end="\r\n"),
    "CR": text_of(ROWS, end="\r"),
    "titles": "Sensor log, May, site 4\nExported 2024-05-01,,\n\n" + CLEAN,
    "units": text_of([ROWS[0], ["m", "s", "kg"], *ROWS[1:]]),
    "empty rows and columns": text_of(ROWS, end=",,\n,,,,\n\n"),
    "letter case": CLEAN.upper().replace("B C", " B_C "),
    "padded": text_of(
        [["a", "b", "y"], *([f"{cell:>12}" for cell in row] for row in ROWS[1:])], " "
    ),
    "comment as header": "# a b y\n" + text_of(ROWS[1:], " "),
    "row numbers": text_of([[str(k - 1) if k else "", *row] for k, row in enumerate(ROWS)]),
    "R's row names": text_of(
        [ROWS[0], *([f'"{k}"', *row] for k, row in enumerate(ROWS[1:]))], "\t"
    ),
    "missing cells": text_of([ROWS[0], ["", "1", "2"], *ROWS[1:9], ["1", "NA", "2"], *ROWS[9:]]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_people_save_it(lab, name):
    (lab / "table.txt").write_text(CLEAN)
    clean = lab.solve(REGRESS, **SHORT)
    (lab / "table.txt").write_bytes(VARIANTS[name].encode())
    result = lab.solve({**REGRESS, "fill": name != "missing cells"}, **SHORT)
    result.assert_repeats(clean)
    assert result["rows"]["dropped"] == (2 if name == "missing cells" else 0)


def test_without_a_header_gzipped_as_libsvm_and_as_an_array(lab):
    (lab / "table.txt").write_text(CLEAN)
    clean = lab.solve(REGRESS, **SHORT)
    (lab / "table.txt").write_bytes(gzip.compress(text_of(ROWS[1:]).encode()))
    lab.solve({**REGRESS, "target": 3}, **SHORT).assert_repeats(clean)
    lab.save(array=VALUES)
    lab.solve({**REGRESS, "table": "array.npy", "target": 3}, **SHORT).assert_repeats(clean)
    for first in (0, 1):
        (lab / "table.txt").write_text(
            "".join(f"{y} {first}:{a} {first + 1}:{b}\n" for a, b, y in ROWS[1:])
        )
        result = lab.solve({**REGRESS, "target": 1}, **SHORT)
        np.testing.assert_allclose(result.x, clean.x, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (text_of([*ROWS[:7], ["1", "2"], *ROWS[7:]]), "table.txt:8: this row has 2 cells"),
        (text_of([ROWS[0], ["1", "2"], *ROWS[1:]]), "table.txt:2: this row has 2 cells"),
        (
            text_of([ROWS[0], ["1", "oops", "3"], *ROWS[1:]]),
            'table.txt:2: column 2 (b c) has "oops"',
        ),
        (text_of([*ROWS, ["1", "inf", "3"]]), "table.txt:62"),
        (
            text_of([[*row, f"id{k}" if k else "site"] for k, row in enumerate(ROWS)]),
            "site has text that differs in nearly every row",
        ),
        ("a\ty\n1,234\t5\n2,500\t7\n", "problem.decimal"),
        ("a\ty\n" + "1\t2\n" * 500 + "1,234\t5\n", "table.txt:502: a number such as 1,234"),
        ("y,when\n" + "1.5,1/1/2020 10:30\n" * 9, "the same text in all training rows"),
        ("a,b,y\n", "no rows"),
        (CLEAN.replace("y", "yy"), 'did you mean "'),
    ],
)
def test_bad_tables(lab, text, words):
    (lab / "table.txt").write_text(text)
    assert words in lab.refusal(REGRESS)


@pytest.mark.parametrize("ranks", [2, 8])
def test_measured_tables(lab, shared, ranks):
    housing = shared / "tables/housing_scale"
    result = lab.solve({"kind": "network", "task": "regress", "table": housing}, ranks)
    assert result["train"]["rmse"] < 1.02 * least_squares_rmse(*read_libsvm(housing))

    air = shared / "tables/AirQualityUCI.csv"
    header, *rows = csv.reader(air.read_text().replace(",", ".").splitlines(), delimiter=";")
    sensors = [name for name in header if name.startswith("PT08")]
    used = np.array(
        [[row[header.index(name)] for name in [*sensors, "C6H6(GT)"]] for row in rows if row[0]],
        float,
    )
    used = used[(used != -200).all(axis=1)]
    best = least_squares_rmse(used[:, :-1], used[:, -1])
    problem = {**REGRESS, "table": air, "target": "C6H6(GT)", "features": sensors, "missing": -200}
    result = lab.solve(problem, ranks)
    assert result["rows"] == {
        "train": len(used),
        "validation": 0,
        "test": 0,
        "dropped": 9357 - len(used),
    }
    assert result["residual"] / np.sqrt(len(used)) < 1.02 * best
    assert lab.solve({**problem, "hidden": [32]}, ranks)["train"]["rmse"] < 0.7 * best

    heart = shared / "tables/heart_scale"
    inputs, labels = read_libsvm(heart)
    design, weights = np.column_stack([inputs, np.ones(270)]), np.zeros(14)
    for _ in range(20):  # logistic regression by Newton's method
        chance = 1 / (1 + np.exp(-design @ weights))
        weights -= np.linalg.solve(
            design.T * (chance * (1 - chance)) @ design, design.T @ (chance - (labels > 0))
        )
    result = lab.solve({"kind": "network", "task": "classify", "table": heart}, ranks)
    assert result["train"]["accuracy"] > np.mean((design @ weights > 0) == (labels > 0)) - 0.02
    predicted = np.array(predictions(lab, heart)[1:], float).ravel()
    assert np.mean(predicted == labels) == pytest.approx(result["train"]["accuracy"])


def test_a_large_file_is_parsed_in_parts(lab):
    synthetic_gas.write(lab / "table.txt", 230_000, 0)
    table = np.loadtxt(lab / "table.txt", skiprows=1)
    problem = {
        **REGRESS,
        "target": 19,
        "features": list(range(4, 19)),
        "split": "tail",
        "test_rows": 5000,
    }
    for ranks in (2, 8):
        result = lab.solve(problem, ranks)
        assert result["rows"]["train"] == 225_000 and "from the tail" in result.text
        assert result["train"]["rmse"] < 1.02 * least_squares_rmse(
            table[:-5000, 3:18], table[:-5000, 18]
        )
    errors = np.array(predictions(lab, "table.txt")[-5000:], float).ravel() - table[-5000:, 18]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(result["test"]["rmse"], 1e-3)
    assert np.mean(1 - abs(errors / table[-5000:, 18])) == pytest.approx(
        result["test"]["performance"], 1e-4
    )
    with (lab / "table.txt").open("a") as file:
        file.write("1 2 3\n")
    assert "table.txt:230002:" in lab.refusal(problem, 8)


@pytest.mark.parametrize("hidden", [[], [16]])
def test_order_units_and_constant_columns_do_not_matter(lab, hidden):
    table = np.genfromtxt(PLANTS["table"], delimiter=",", skip_header=1)[:, :4]
    odd = table[np.argsort(table[:, 3])] * [1e-3, 1e3, 1, 1e6] + [0, 0, 1.7e9, 0]
    # With equal column counts a hidden layer has the same random start in both runs.
    padded = np.column_stack([table, np.zeros(600)]) if hidden else table
    lab.save(usual=padded, odd=np.column_stack([odd, np.full(600, 7)]))
    problem = {**REGRESS, "target": 4, "hidden": hidden}

    def mean_rmse(name):
        """A hidden layer's error varies by a tenth with the start and the order of the rows."""
        sections = [{"parallel": {"workers": 7}, "method": {"seed": seed}} for seed in range(6)]
        results = [lab.solve({**problem, "table": name}, **keys) for keys in sections]
        return np.mean([result["train"]["rmse"] for result in results])

    usual = mean_rmse("usual.npy")
    assert mean_rmse("odd.npy") / 1e6 == pytest.approx(usual, 0.15 if hidden else 0.005)


def test_the_best_validated_iterate_is_kept(lab):
    lab.save(noise=RANDOM.normal(size=(60, 9)))
    problem = {
        **REGRESS,
        "table": "noise.npy",
        "target": [8, 9],
        "hidden": [64],
        "validation_rows": 20,
    }
    result = lab.solve(problem, stop={"epochs": 300})
    history = result.history["validation_rmse"]
    assert result["validation"]["rmse"] == pytest.approx(history.min(), 1e-2)
    assert history[-1] > 1.1 * history.min()
    impatient = lab.solve(problem, expect=None, stop={"patience": 10})
    assert impatient["stop_reason"] == "stalled"
    assert (impatient["verdict"] == "doubtful") == (impatient["best_step"] == 0)


def test_predict_matches_names_keeps_rows_and_keeps_text_text(lab):
    labels = ["=1+1", "<script>", "a,b", "-7"]
    points = RANDOM.normal(size=(200, 2)) + np.tile([[9, 0], [0, 9], [-9, 0], [0, -9]], (50, 1))
    with (lab / "table.txt").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["u", "v", "@kind"], *([*p, labels[k % 4]] for k, p in enumerate(points))]
        )
    lab.solve({**REGRESS, "task": "classify", "target": "@kind", "fill": False})
    (lab / "table.txt").unlink()
    (lab / "new.csv").write_text("note;V;u\nx;0;9\nx;9;0\nx;;1\nx;0;-9\nx;-9,5;0\n")
    assert predictions(lab, "new.csv") == [
        ["'@kind"],
        ["'=1+1"],
        ["<script>"],
        [""],
        ["a,b"],
        ["-7"],
    ]
    assert "<script>" not in (lab / "out/report.html").read_text()
    (lab / "new.csv").write_text("u,w\n1,2\n")
    assert 'no column "v"' in lab.call("predict", "out", "new.csv", expect=2)


@pytest.mark.parametrize(
    "head", [[["", "0", "1", "2"]], [["", "a", "b", "y"], ["", "m", "", "kg"]]]
)
def test_row_numbers_and_units_under_a_numbered_target(lab, head):
    lab.save(array=VALUES)
    clean = lab.solve({**REGRESS, "table": "array.npy", "target": 3}, **SHORT)
    expected = predictions(lab, "array.npy")
    numbered = [[str(k), *row] for k, row in enumerate(ROWS[1:])]
    (lab / "new.csv").write_text(text_of([row[:3] for row in head[:1] + numbered]))
    assert predictions(lab, "new.csv") == expected
    (lab / "table.txt").write_text(text_of(head + numbered))
    lab.solve({**REGRESS, "target": 4}, **SHORT).assert_repeats(clean)


def test_test_arrays_beside_a_table_and_marks_in_single_precision(lab):
    table = np.float32([*VALUES, [1, -999.9, 1]])
    lab.save(table=table, inputs=VALUES[:, 1:], targets=VALUES[:, 0])
    marks = {"missing": -999.9, "fill": False}
    tests = {"test_inputs": "inputs.npy", "test_targets": "targets.npy"}
    result = lab.solve({**REGRESS, "table": "table.npy", "target": 1, **marks, **tests})
    assert result["rows"]["dropped"] == 1
    assert result["test"]["rmse"] == pytest.approx(result["train"]["rmse"], 1e-4)


def test_an_ignored_libsvm_feature_stays_ignored(lab):
    (lab / "table.txt").write_text("".join(f"{a} 1:{a} 2:{b}\n" for a, b, _ in ROWS[1:]))
    result = lab.solve(
        {**REGRESS, "target": 1, "ignore": 2, "scale": "none", "hidden": [8]}, **SHORT
    )
    errors = np.array(predictions(lab, "table.txt")[1:], float).ravel() - VALUES[:, 0]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(result["train"]["rmse"], 1e-3)
