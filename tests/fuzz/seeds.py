"""Writes a folder of small valid files for each reader, below the folder that is named."""

import gzip
import io
import numpy as np
import scipy.io
import scipy.sparse
import sys
import tifffile
from pathlib import Path
from PIL import Image

GREY = np.arange(30, dtype="u1").reshape(5, 6)
SPARSE = scipy.sparse.csr_matrix(GREY % 3)


def saved(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


TIFF_OPTIONS = [
    {},
    {"imagej": True, "truncate": True, "metadata": {"cf": 0, "c0": 1, "c1": 2}},
    {"ome": True},
    {"tile": (16, 16), "byteorder": ">"},
    {"photometric": "miniswhite", "extratags": [(274, "H", 1, 6, False)], "bigtiff": True},
    {"planarconfig": "contig", "photometric": "rgb", "extrasamples": [0, 2, 0]},
]
SEEDS = {
    "table": [
        b'Title\n\na;b;y\nm;s;\n1,5;"2";x\n3;NA;"y\nz"\n1.234,5;5;x\n;;\n',
        b"# a b y\n1 2.5e3 3\n# 1 2 3\n4 5 6\n",
        b",0,1,2\r\n0,1.5,2,3\r\n1,4,5,6\r\n2,7,8,9\r\n",
        b'"V1" "V2"\n"1" 5 6\n"2" 7 8\n"3" 1 1\n',
        "id\t2019\t2020\t2021\ns1\t1\t2\t1\n# s2\t1\t2\t1\né\t\u22121\t1 000\t1\n".encode(),
    ],
    "libsvm": [b"+1 1:0.5 3:2 # note\n-1 qid:2 2:1\n1\n", b"# a\n1,2 1:1e3 0:2\n"],
    "mtx": [saved(scipy.io.mmwrite, own) for own in (SPARSE, GREY * 0.5, SPARSE @ SPARSE.T)],
    "numpy": [
        *(saved(np.save, own) for own in (GREY, GREY.T.astype(">f2"), np.float64(1))),
        *(
            saved(scipy.sparse.save_npz, SPARSE.asformat(layout), compressed=False)
            for layout in ("csr", "csc", "coo", "bsr", "dia")
        ),
    ],
    "idx": [
        pack(b"\0\0\x08\x02\0\0\0\5\0\0\0\6" + GREY.tobytes()) for pack in (bytes, gzip.compress)
    ],
    "image": [
        *(saved(tifffile.imwrite, np.stack([GREY, GREY]), **own) for own in TIFF_OPTIONS),
        *(
            saved(Image.fromarray(GREY).convert(mode).save, kind)
            for mode in ("1", "P", "LA", "RGB")
            for kind in ("PNG", "TIFF")
        ),
    ],
    "job": [
        path.read_bytes()[path.read_bytes().index(b"[") :]
        for path in (Path(__file__).parents[2] / "jobs").glob("*.toml")
    ],
}

for reader, seeds in SEEDS.items():
    folder = Path(sys.argv[1]) / reader
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
