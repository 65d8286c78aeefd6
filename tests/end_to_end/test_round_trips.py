"""Random data, written by the usual libraries under their common options. Each file reads back to
the same values or is refused with its cause, and none under default options is refused."""

import csv
import h5py
import numpy as np
import os
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import tifffile
from lab import Result
from PIL import Image

ROUNDS = int(os.environ.get("PSGD_ROUNDS", "60"))


def pick(random, choices):
    return choices[random.integers(len(choices))]


def some_options(random, choices):
    """None at all in one round of four."""
    share = pick(random, [0, 0.2, 0.4, 0.6])
    return {name: pick(random, own) for name, own in choices.items() if random.random() < share}


def random_table(random):
    rows = pick(random, [5, 12, 40, 600])
    columns = [
        lambda: random.normal(size=rows),
        lambda: random.normal(size=rows) * 10.0 ** random.integers(-9, 9),
        lambda: np.round(random.uniform(1, 999, rows), 3),
        lambda: np.round(random.uniform(-9, 9, rows), 1),
        lambda: random.integers(0, 4, rows),
        lambda: random.integers(-3000, 3000, rows),
        lambda: np.arange(rows) + 1950,
    ]
    kinds = [pick(random, columns) for _ in range(pick(random, [1, 3]))]
    return pd.DataFrame({k: pick(random, kinds)() for k in range(pick(random, [1, 2, 3, 5, 12]))})


def by_pandas(random, path):
    frame = random_table(random)
    count = frame.shape[1]
    words = [f"größe {k}" for k in range(count)]
    frame.columns = pick(
        random, [frame.columns, words, range(2000, 2000 + count), list("abcdefghijkl")[:count]]
    )
    options = some_options(
        random,
        {
            "sep": [";", "\t", "|", " "],
            "index": [False],
            "header": [False],
            "decimal": [","],
            "float_format": ["%.3f", "%.17g", "%.8e"],
            "quoting": [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC],
            "lineterminator": ["\r\n"],
            "encoding": ["utf-8-sig"],
            "compression": ["gzip"],
        },
    )
    # Nothing tells row numbers without a header from data, or a lone numbered name from a value.
    if "header" in options or (count == 1 and not isinstance(frame.columns[0], str)):
        options.update({"index": False, "header": False} if options else {})
    frame.to_csv(path, **options)
    text = options.get("float_format", "%r")
    return frame.applymap(
        lambda value: float(text % value) if isinstance(value, float) else value
    ).to_numpy(float), options


def by_numpy(random, path):
    values = random_table(random).to_numpy(float)
    options = some_options(
        random,
        {
            "fmt": ["%g", "%.3f", "%d", "%12.5f", "%+.4e"],
            "delimiter": [",", "\t", ", ", ";"],
            "header": ["a b c", "x,y", "run 7\nof 2024"],
            "footer": ["the end"],
            "newline": ["\r\n"],
        },
    )
    np.savetxt(path, values, **options)
    return np.vectorize(lambda value: float(options.get("fmt", "%r") % value))(values), options


def random_array(random, types, shape=None):
    shape = shape or tuple(random.integers(5, 40, random.integers(1, 4)))
    kind = np.dtype(pick(random, types))
    if kind.kind in "fb":
        return (random.normal(size=shape) * (random.random(shape) < 0.5)).astype(kind)
    return random.integers(
        max(np.iinfo(kind).min, -(2**31)), min(np.iinfo(kind).max, 2**31), shape
    ).astype(kind)


TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"]


def by_tifffile(random, path):
    image = tuple(random.integers(5, 40, 2))
    shape = pick(
        random, [image, (*image, 3), (3, *image), (7, *image), (2, 5, *image), (2, *image, 3)]
    )
    values = random_array(random, TYPES if shape == image else TYPES[1:], shape)
    options = some_options(
        random,
        {
            "byteorder": [">"],
            "bigtiff": [True],
            "compression": ["zlib", "lzma"],
            "rowsperstrip": [3],
            "metadata": [None],
        },
    )
    if options and random.random() < 0.3:
        options["tile"] = (16, 32)
    if values.dtype == bool:
        options.pop("compression", None)
    tifffile.imwrite(path, values, **options)
    return values, options


def by_pillow(random, path):
    image = tuple(random.integers(5, 40, 2))
    kind = pick(random, ["PNG", "TIFF"])
    types = ["?", "u1", "u2", *(["i4", "f4"] if kind == "TIFF" else [])]
    values = pick(
        random, [random_array(random, types, image), random_array(random, ["u1"], (*image, 3))]
    )
    compressions = ["tiff_lzw", "tiff_adobe_deflate", "packbits"]
    options = some_options(
        random, {"compression": compressions, "optimize": [True], "dpi": [(300, 300)]}
    )
    Image.fromarray(values).save(path, kind, **options)
    return values, options


def by_h5py(random, path):
    values = random_array(random, [*TYPES, ">i2", ">f8"])
    options = some_options(
        random,
        {
            "compression": ["gzip", "lzf"],
            "shuffle": [True],
            "fletcher32": [True],
            "fillvalue": [1],
            "chunks": [True],
        },
    )
    with h5py.File(path, "w", libver=pick(random, ["earliest", "latest"])) as file:
        file.create_dataset("group/values", data=values, **options)
    return values, options


def by_scipy(random, path):
    values = random_array(random, ["i4", "f4", "f8"], (9, 9))
    values = pick(random, [values, np.tril(values) + np.tril(values, -1).T, values[:5]])
    layout = pick(random, ["csr", "csc", "coo", "bsr", "dia"])
    sparse = scipy.sparse.csr_matrix(values).asformat(layout)
    options = some_options(random, {"do_compression": [True], "long_field_names": [True]})
    saved = pick(random, [values, sparse.astype(float)])
    with path.open("wb") as file:
        pick(
            random,
            [
                lambda: scipy.io.savemat(file, {"A": saved}, **options),
                lambda: scipy.io.savemat(file, {"S": {"A": saved, "note": "text"}}, **options),
                lambda: scipy.io.mmwrite(file, saved.astype(float), precision=17),
                lambda: scipy.sparse.save_npz(file, sparse),
            ],
        )()
    return values, options


@pytest.mark.parametrize("writer", [by_pandas, by_numpy, by_tifffile, by_pillow, by_h5py, by_scipy])
def test_round_trip(lab, writer):
    refused = 0
    for seed in range(ROUNDS):
        values, options = writer(np.random.default_rng(seed), lab / "data")
        lab.save(row=np.ones((1, values.size)), one=[1.0])
        problem = {"kind": "linear", "matrix": "row.npy", "rhs": "one.npy", "start": "data"}
        job = lab.write_job(problem, stop={"steps": 0}, method={"name": "sgd"})
        process = lab.start(job, "--out", f"out{seed}")
        text = process.communicate()[0]
        about = f"seed {seed}, {options}: {text}"
        if process.returncode == 2:
            assert options and "problem." in text, about
            refused += 1
            continue
        assert process.returncode == 0, about
        found = Result(lab / f"out{seed}").x
        np.testing.assert_array_equal(found, values.astype(float).ravel(), about)
    assert refused < ROUNDS / 5
