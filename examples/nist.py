"""Reads the files of NIST's Statistical Reference Datasets for nonlinear regression."""

import numpy as np
import re
from dataclasses import dataclass
from pathlib import Path
from synthetic import Array


@dataclass
class Certified:
    name: str
    t: Array
    y: Array
    starts: Array
    values: Array
    deviations: Array


def read(path: Path) -> Certified:
    rows = re.findall(r"^ +b\d+ += +(.*)", path.read_text(), re.MULTILINE)
    table = np.array([row.split() for row in rows], float).T
    y, t = np.loadtxt(path, skiprows=60).T
    return Certified(path.stem, t, y, table[:2], table[2], table[3])


def digits(found: Array, certified: Array) -> float:
    """Of the entry that agrees least."""
    return float(-np.log10(max(np.abs(found / certified - 1).max(), 1e-11)))
