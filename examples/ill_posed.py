"""Synthetic linear ill-posed problems: integral equations of the first kind, by the midpoint rule.

The constants of the solver were chosen on TUNING, and UNSEEN only checks them.
"""

import numpy as np
from collections.abc import Callable
from synthetic import Array, first_kind_problem

System = tuple[Array, Array]  # the matrix and the solution


def midpoints(size: int, low: float = 0, high: float = 1) -> Array:
    return low + (np.arange(size) + 0.5) * (high - low) / size


def bump(t: Array, centre: float | Array, width: float) -> Array:
    return np.exp(-(((t - centre) / width) ** 2))


def heat(size: int, diffusivity: float = 1) -> System:
    """A surface's temperature from one inside. The first rows are almost zero."""
    t = midpoints(size)
    lag = np.maximum(t[:, None] - t + 0.5 / size, 1e-9)
    kernel = lag**-1.5 * np.exp(-1 / (4 * diffusivity * lag)) / np.sqrt(4 * np.pi * diffusivity)
    return kernel / size, bump(t, 0.2, 0.07)


def deriv2(size: int) -> System:
    """The load on a string from its sag."""
    t = midpoints(size)
    return np.minimum(t[:, None], t) * (np.maximum(t[:, None], t) - 1) / size, t


def baart(size: int) -> System:
    t = midpoints(size, 0, np.pi)
    return np.exp(midpoints(size, 0, np.pi / 2)[:, None] * np.cos(t)) * np.pi / size, np.sin(t)


def foxgood(size: int) -> System:
    t = midpoints(size)
    return np.hypot(t[:, None], t) / size, t


def abel(size: int) -> System:
    """A half-order integral, with the singular kernel integrated over each cell."""
    lag = np.arange(size)[:, None] - np.arange(size)
    t = midpoints(size)
    matrix = 2 * (np.sqrt(np.maximum(lag + 1, 0)) - np.sqrt(np.maximum(lag, 0))) / np.sqrt(size)
    return matrix, np.sin(np.pi * t) ** 2 + 0.5 * t


def wing(size: int) -> System:
    t = midpoints(size)
    return t * np.exp(-t[:, None] * t**2) / size, 1.0 * (abs(t - 0.5) < 1 / 6)


def laplace(size: int) -> System:
    t = midpoints(size, 0, 20)
    return np.exp(-midpoints(size, 0, 10)[:, None] * t) * 20 / size, t * np.exp(-t / 2)


def relaxation(size: int) -> System:
    """Relaxation times from a decay in magnetic resonance, with three times as many readings."""
    exponents = midpoints(size, -3, 1)
    matrix = np.exp(-midpoints(3 * size, 0, 3)[:, None] / 10**exponents)
    return matrix, bump(exponents, -1.5, 0.3) + 0.6 * bump(exponents, -0.2, 0.25)


def spectrum(size: int) -> System:
    """Lines behind a spectrometer's Gaussian slit."""
    t = midpoints(size)
    lines = bump(t, 0.3, 0.015) + 0.7 * bump(t, 0.36, 0.02) + 0.4 * bump(t, 0.7, 0.03)
    return bump(t[:, None], t, 0.03), lines


def motion(size: int) -> System:
    """A moving average of steps."""
    t = midpoints(size)
    return 1.0 * (abs(t[:, None] - t) < 0.04), 1.0 * (t > 0.3) - 0.6 * (t > 0.55)


def velocity(size: int) -> System:
    """Numerical differentiation."""
    t = midpoints(size)
    return np.tril(np.ones((size, size))) / size, np.cos(3 * np.pi * t) * (1 - t)


def moments(size: int) -> System:
    """A density from its first 30 moments."""
    t = midpoints(size)
    return t ** np.arange(30)[:, None] / size, 30 * t**2 * (1 - t) ** 2


def continuation(size: int) -> System:
    """A magnetic field at the ground from that at a height."""
    t = midpoints(size, -5, 5)
    kernel = 0.5 / (np.pi * (0.25 + (t[:, None] - t) ** 2))
    return kernel * 10 / size, t * bump(t, 0, 1) + 0.5 * bump(t, 2.5, 0.4)


def seismic(size: int) -> System:
    """Reflectivity under a Ricker wavelet."""
    t = midpoints(size)
    phase = (np.pi * 12 * (t[:, None] - t)) ** 2
    layers = np.gradient(bump(t, 0.35, 0.03) - 0.7 * bump(t, 0.6, 0.02))
    return (1 - 2 * phase) * np.exp(-phase), layers


def flame(size: int) -> System:
    """A radial profile from chords through it."""
    edges = np.linspace(0, 1, size + 1)
    chords = 2 * np.sqrt(np.maximum(edges**2 - edges[:-1, None] ** 2, 0))
    return np.diff(chords), bump(midpoints(size), 0.5, 0.15) + 0.3 * bump(midpoints(size), 0, 0.4)


def afterglow(size: int) -> System:
    """A light pulse behind a detector that decays slowly."""
    t = midpoints(size)
    return np.tril(np.exp(-abs(t[:, None] - t) / 0.05)), bump(t, 0.25, 0.04) + 0.3 * (t > 0.6)


def sounding(size: int) -> System:
    """A temperature profile from 24 channels of a radiometer."""
    t = midpoints(size, 0, 6)
    depth = np.exp(midpoints(24, 0, 6)[:, None] - t)
    return depth * np.exp(-depth) * 6 / size, 1 + 0.3 * np.cos(1.5 * t)


Problems = dict[str, Callable[[int], System]]
TUNING: Problems = {
    **{make.__name__: make for make in (deriv2, baart, foxgood, abel)},
    "heat": heat,
    "gravity": lambda size: first_kind_problem("gravity", size),
    "shaw": lambda size: first_kind_problem("shaw", size),
    "phillips": lambda size: first_kind_problem("phillips", size),
    **{make.__name__: make for make in (spectrum, velocity, flame)},
}
UNSEEN: Problems = {
    **{make.__name__: make for make in (wing, laplace, relaxation, motion, moments)},
    **{make.__name__: make for make in (continuation, seismic, afterglow, sounding)},
    "fast heat": lambda size: heat(size, 9),
}


def best_tikhonov_error(matrix: Array, rhs: Array, truth: Array) -> float:
    """Over all weights, chosen with the truth."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    weights = values[0] ** 2 * np.logspace(-14, 0, 141)[:, None]
    solutions = (values / (values**2 + weights) * (left.T @ rhs)) @ right
    return float(np.linalg.norm(solutions - truth, axis=1).min() / np.linalg.norm(truth))
