"""What a text file's lines are taken for: data, or something that is counted and reported."""

import h5py
import numpy as np
import pytest
import subprocess

VALUES = np.round(np.random.default_rng(0).uniform(0.5, 2, (40, 3)), 3)
LINES = [",".join(map(str, row)) for row in VALUES]
BODY = "\n".join(LINES) + "\n"
TABLE = {"kind": "network", "task": "regress", "table": "t.csv", "target": 3}
SHORT = {"stop": {"epochs": 1}}


def train(lab, text, saved_as="utf-8", **keys):
    (lab / "t.csv").write_bytes(text.encode(saved_as))
    return lab.solve({**TABLE, **keys}, expect=None, **SHORT)


def refusal(lab, text, saved_as="utf-8", **keys):
    (lab / "t.csv").write_bytes(text.encode(saved_as))
    return lab.refusal({**TABLE, **keys})


def named(names):
    return "id,a,b,y\n" + "".join(
        f"{name},{line}\n" for name, line in zip(names, LINES, strict=True)
    )


def classes(result):
    with h5py.File(result.folder / "result.h5") as file:
        return [name.decode() for name in file["model/classes"]]


@pytest.mark.parametrize("head", ["0,1,2", "2019,2020,2021", "1990,2000,2010", "Run,5\na,b,y"])
def test_headers_are_not_trained_on(lab, head):
    result = train(lab, f"{head}\n{BODY}")
    assert result["rows"]["train"] == 40
    assert f"header on line {len(head.splitlines())}" in result.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 3\n4 5 6\n", range(1, 7)),
        ("0,1,2\n3,4,5\n6,7,8\n9,10,11\n", range(12)),
        ("0,1\n1,3\n2,5\n3,7\n", [0, 1, 1, 3, 2, 5, 3, 7]),
        ("2 1.125\n3.375 4\n", [2, 1.125, 3.375, 4]),
        ('"V1" "V2"\n"1" 5 6\n"2" 7 8\n', range(5, 9)),
        ('"x"\n"a" 5\n"b" 6\n', [5, 6]),
        (",0\n0,5\n1,6\n", [5, 6]),
        ("a;b\n1.234,5;2.000\n0,5;900\n", [1234.5, 2000, 0.5, 900]),
        ('a,b\n"1,234",0.5\n7,8\n', [1234, 0.5, 7, 8]),
        ("5 6\n#1 2\n# 3 4\n7 8\n", range(5, 9)),
    ],
)
def test_small_arrays(lab, text, expected):
    (lab / "a.txt").write_text(text)
    assert list(lab.read("a.txt", len(expected))) == list(expected)


@pytest.mark.parametrize(
    ("text", "key", "readings"),
    [
        ("a;b\n1.021;0,63\n", "decimal", {"comma": [1021, 0.63]}),
        ("900\t1\n1.000\t2\n", "decimal", {"comma": [900, 1, 1e3, 2], "point": [900, 1, 1, 2]}),
        ("1,234\t0.5\n", "decimal", {"point": [1234, 0.5]}),
        ("1.5;0,5\n", "decimal", {}),
        ("y\n1,5\n2,25\n", "decimal", {"comma": [1.5, 2.25], "point": [1, 5, 2, 25]}),
        (
            "0,1,2\n" + "1,1,0\n" * 3,
            "header",
            {True: [1, 1, 0] * 3, False: [0, 1, 2] + [1, 1, 0] * 3},
        ),
        ("x\n1 5\n2 6\n3 7\n", "header", {True: [5, 6, 7], False: [1, 5, 2, 6, 3, 7]}),
        ("2 3\n1 5 1\n2 6 1\n", "skip_lines", {1: [1, 5, 1, 2, 6, 1]}),
    ],
)
def test_two_readings_are_refused_and_a_key_decides(lab, text, key, readings):
    (lab / "a.txt").write_text(text)
    assert f"problem.{key}" in lab.refusal({"kind": "linear", "matrix": "a.txt", "rhs": "a.txt"})
    for value, expected in readings.items():
        assert list(lab.read("a.txt", len(expected), **{key: value})) == expected


@pytest.mark.parametrize("head", ["", "a,b,y\n", "A title\n"])
@pytest.mark.parametrize(
    "row",
    ["1,2,oops", "oops,2,3", "1,oops,3", "#DIV/0!,1,2", "<0.1,<0.1,3", "?,?,3", "1,2", "1,2,3,4"],
)
def test_a_faulty_first_row_is_no_title(lab, head, row):
    assert f"t.csv:{2 if head else 1}: " in refusal(lab, f"{head}{row}\n{BODY}")


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("Country,Code,2001,2002,2003", "a,b,{}"),
        ("Country,2003,2002,2001", "a,{}"),
        ("Country,1990,2000,2015", "a,{}"),
        ("0,1,2,label", "{},x"),
        ("id,400,410,420,y", "7,{},1"),
        ("#S 1 ascan th 0 1 30 1", "{}"),
    ],
)
def test_headers_of_numbers_and_words(lab, head, row):
    text = "\n".join([head, *(row.format(line) for line in LINES)])
    assert train(lab, text, features=2 if row[0] != "a" else 4)["rows"]["train"] == 40


@pytest.mark.parametrize(
    "text",
    [
        "400,410,420\n" + BODY,
        "0,1,3\n" + BODY,
        ("0,1,2\n" + BODY).replace(",", " "),
        "0,1,2\n" + "".join(f"{k + 1},0.5,0.25\n" for k in range(9)),
        "0,1\n" + "".join(f"{k % 5 + 1},{k % 2}\n" for k in (0, 0, 2, 3, 4)),
    ],
)
def test_numbers_that_may_be_a_header(lab, text):
    assert "t.csv:1: these numbers may name the columns" in refusal(lab, text)


def test_an_unused_column_has_no_say_in_the_decimal_mark(lab):
    rows = [(f"10.168.100.{100 + k}", str(k), f"{1.001 + k / 8:.3f}") for k in range(30)]
    dotted = "".join(",".join(row) + "\n" for row in rows)
    assert "decimal point" in train(lab, dotted, ignore=1).text
    assert "decimal comma" in train(lab, "1.10;0,5;0,2\n1.11;1,5;0,7\n" * 9, ignore=1).text


def test_every_line_is_accounted_for(lab):
    text = f"3,4\nA title\na,b,y\nm,s,kg\n# {LINES[0]}\n{BODY},,\n\n#{LINES[1]}\n# end\n"
    (lab / "t.csv").write_text(text.replace(",", ";").replace(".", ","))
    told = lab.solve({**TABLE, "target": "y", "skip_lines": 1}, 3, expect=None, **SHORT).text
    assert "t.csv: delimiter semicolon, decimal comma, header on line 3, 40 rows" in told
    assert "skipped: 3 lines above the data, 3 comments, 2 empty rows" in told
    (lab / "b.txt").write_text("# two, or so\n1.5\n2\n")
    lab.save(A=np.eye(2))
    told = lab.solve({"kind": "linear", "matrix": "A.npy", "rhs": "b.txt"}, 2).text
    assert "b.txt: one column, decimal point, no header, 2 rows; skipped: 1 comment" in told


def test_names_that_begin_with_a_hash(lab):
    keys = {"target": "y", "ignore": "id"}
    for names in (
        [f"#{k}" if k % 5 == 1 else k for k in range(40)],
        [f"# {k}" for k in range(40)],
        [f"# {k}" if k % 3 else "no" for k in range(40)],
    ):
        assert "problem.comments" in refusal(lab, named(names), **keys)
        assert train(lab, named(names), comments=False, **keys)["rows"]["train"] == 40
    assert train(lab, named([f"#{k}x" for k in range(40)]), **keys)["rows"]["train"] == 40
    for name in ("s{}", "2024-05-{}"):
        names = [("" if k % 10 else "# ") + name.format(k) for k in range(40)]
        result = train(lab, named(names), **keys)
        assert result["rows"]["train"] == 36 and "4 comments" in result.text


def test_predictions_stay_in_line(lab):
    train(lab, "a,b,y\n" + BODY)
    (lab / "new.csv").write_text("7,7\na,b\n,\n1,1\n,,\n\n# note\n2,2\n")
    arguments = ["predict", "out", "new.csv", "--set", "problem.skip_lines=1"]
    lines = lab.call(*arguments, stderr=subprocess.DEVNULL).splitlines()
    assert [line == '""' for line in lines[1:]] == [True, False, True, False]
    assert "1 comment, 1 empty row" in lab.call(*arguments)


def test_labels(lab):
    def labelled(*labels):
        return "a,b,y\n" + "".join(f"{k},{k % 7},{labels[k % len(labels)]}\n" for k in range(42))

    spellings = ["1", "+1", "1.0", "1.000e+00", "1.1", "1.10", "-2"]
    assert classes(train(lab, labelled(*spellings), task="classify")) == ["-2", "1", "1.1", "1.10"]
    regions = labelled("EU", "NA", "SA")
    dropping = train(lab, regions, task="classify")
    assert classes(dropping) == ["EU", "SA"] and "problem.not_missing" in dropping.text
    assert classes(train(lab, regions, task="classify", not_missing="NA")) == ["EU", "NA", "SA"]
    for task in ("classify", "regress"):
        text = "3 1:1 2:5\n1,2 1:2\n" * 9
        assert 't.csv:2: "1,2" is several labels' in refusal(lab, text, task=task, target=1)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16be", "gb18030"])
def test_encodings(lab, encoding):
    text = "a,b,Größe\n" + BODY * 200
    clean = train(lab, text, target="Größe")
    train(lab, text, encoding, target="Größe", encoding=encoding).assert_repeats(clean)
    assert lab.call("predict", "out", "t.csv").startswith("Größe\n")
    assert "problem.encoding" in refusal(lab, text, encoding)


def test_a_stored_run_may_gain_its_encoding(lab):
    first = train(lab, BODY)
    again = lab.run("job.toml", "problem.encoding=latin1", expect=None)
    assert "already finished" in again.text and again["steps"] == first["steps"]


def test_wrong_encodings(lab):
    late = "a,b,y\n" + "1,2,x\n1,3,z\n" * 400 + "1,2,é\n"
    assert "t.csv:802: this line is not UTF-8" in refusal(lab, late, "latin-1", task="classify")
    assert "not valid ascii" in refusal(lab, late, encoding="ascii")
    assert '"klingon" is unknown' in refusal(lab, late, encoding="klingon")


def test_outputs_are_valid_utf8(lab):
    assert "\ufffd" not in refusal(lab, f"a,b,y\n{BODY}1,2,x{'é' * 50}\n")
    train(lab, BODY)
    folder = "caf\udce9"
    assert "caf\ufffd" in lab.start("job.toml", "--out", folder).stdout.buffer.read().decode()
    for name in ("report.html", "summary.json"):
        assert (lab / folder / name).read_text("utf-8")
