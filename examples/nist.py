"""The models and the files of NIST's Statistical Reference Datasets for nonlinear regression."""

import numpy as np
import re
from collections.abc import Callable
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


def rational(b: Array, t: Array) -> Array:
    above, below = np.split(b, [len(b) // 2 + 1])
    return np.polyval(above[::-1], t) / (1 + t * np.polyval(below[::-1], t))


def cycles(b: Array, t: Array) -> Array:
    phases = 2 * np.pi * t[:, None] / np.array([12, b[3], b[6]])
    return b[0] + np.cos(phases) @ b[1::3] + np.sin(phases) @ b[2::3]


def peaks(b: Array, t: Array) -> Array:
    return b[0] * np.exp(-b[1] * t) + np.exp(-(((t[:, None] - b[3::3]) / b[4::3]) ** 2)) @ b[2::3]


MODELS: dict[str, Callable[[Array, Array], Array]] = {
    **dict.fromkeys(["BoxBOD", "Misra1a"], lambda b, t: b[0] * (1 - np.exp(-b[1] * t))),
    **dict.fromkeys(["Hahn1", "Thurber", "Kirby2"], rational),
    "ENSO": cycles,
    "Gauss1": peaks,
    "Chwirut1": lambda b, t: np.exp(-b[0] * t) / (b[1] + b[2] * t),
    "DanWood": lambda b, t: b[0] * t ** b[1],
    "Lanczos3": lambda b, t: np.exp(-t[:, None] * b[1::2]) @ b[::2],
    "MGH10": lambda b, t: b[0] * np.exp(b[1] / (t + b[2])),
    "MGH17": lambda b, t: b[0] + np.exp(-t[:, None] * b[3:]) @ b[1:3],
    "Rat42": lambda b, t: b[0] / (1 + np.exp(b[1] - b[2] * t)),
}
