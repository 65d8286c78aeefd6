"""Synthetic problems with known answers, for the samples, the tests and the benchmarks."""

import numpy as np
from collections.abc import Sequence
from numpy.typing import NDArray
from typing import Any

Array = NDArray[Any]
# Value, half axes, centre and angle in degrees, within the square from -1 to 1.
Ellipses = Sequence[tuple[float, float, float, float, float, float]]

SHEPP_LOGAN: Ellipses = [
    (1, 0.69, 0.92, 0, 0, 0),
    (-0.8, 0.6624, 0.874, 0, -0.0184, 0),
    (-0.2, 0.11, 0.31, 0.22, 0, -18),
    (-0.2, 0.16, 0.41, -0.22, 0, 18),
    (0.1, 0.21, 0.25, 0, 0.35, 0),
    (0.1, 0.046, 0.046, 0, 0.1, 0),
    (0.1, 0.046, 0.046, 0, -0.1, 0),
    (0.1, 0.046, 0.023, -0.08, -0.605, 0),
    (0.1, 0.023, 0.023, 0, -0.606, 0),
    (0.1, 0.023, 0.046, 0.06, -0.605, 0),
]


def with_noise(exact: Array, relative: float, seed: int) -> Array:
    noise = np.random.default_rng(seed).normal(size=exact.shape)
    return exact + relative * np.linalg.norm(exact) / np.linalg.norm(noise) * noise


def relative_error(found: Array, truth: Array) -> float:
    return float(np.linalg.norm(np.ravel(found) - np.ravel(truth)) / np.linalg.norm(truth))


def scattered_ellipses(count: int, largest: float, reach: float, seed: int) -> Ellipses:
    """Within `reach` of the middle. They may overlap."""
    low, high = [0.2, 0.3, 0.5, 0, 0, 0], [1.5, 1, 1, 1, 2 * np.pi, 180]
    found = []
    for value, a, ratio, area, angle, turn in np.random.default_rng(seed).uniform(
        low, high, (count, 6)
    ):
        at = (reach - largest * a) * np.sqrt(area) * np.exp(1j * angle)
        found.append((value, largest * a, largest * a * ratio, at.real, at.imag, turn))
    return found


def ellipse_image(size: int, ellipses: Ellipses = SHEPP_LOGAN) -> Array:
    """The mean over each pixel, with row 0 on top."""
    steps = (np.arange(4 * size) + 0.5) / (2 * size) - 1
    x, y = np.meshgrid(steps, -steps)
    image = np.zeros_like(x)
    for value, a, b, x0, y0, degrees in ellipses:
        turned = (x - x0 + 1j * (y - y0)) * np.exp(-1j * np.radians(degrees))
        image += value * ((turned.real / a) ** 2 + (turned.imag / b) ** 2 <= 1)
    return image.reshape(size, 4, size, 4).mean(axis=(1, 3))


def ellipse_sinogram(
    size: int,
    angles: Array,
    ellipses: Ellipses = SHEPP_LOGAN,
    detectors: int | None = None,
    center: float | None = None,
    spacing: float = 1,
    fan: tuple[float, float] | None = None,
) -> Array:
    """Line integrals in closed form, in pixels; `fan` is source to origin and to detector."""
    detectors = detectors or size
    t = spacing * (np.arange(detectors) - ((detectors - 1) / 2 if center is None else center))
    tilt = np.arctan(t / fan[1]) if fan else 0 * t
    normal = angles[:, None] - tilt
    distance = (fan[0] * np.sin(tilt) if fan else t) / (size / 2)
    sinogram = np.zeros_like(normal)
    for value, a, b, x0, y0, degrees in ellipses:
        own = normal - np.radians(degrees)
        reach = (a * np.cos(own)) ** 2 + (b * np.sin(own)) ** 2
        offset = distance - x0 * np.cos(normal) - y0 * np.sin(normal)
        sinogram += size * value * a * b * np.sqrt(np.maximum(reach - offset**2, 0)) / reach
    return sinogram


def first_kind_problem(name: str, size: int) -> tuple[Array, Array]:
    """Matrix and solution of "gravity", "shaw" or "phillips", by the midpoint rule."""
    low, high = {"gravity": (0, 1), "shaw": (-np.pi / 2, np.pi / 2), "phillips": (-6, 6)}[name]
    width = (high - low) / size
    t = low + (np.arange(size) + 0.5) * width
    s = t[:, None]
    if name == "gravity":
        kernel = 0.25 * (0.25**2 + (s - t) ** 2) ** -1.5
        return width * kernel, np.sin(np.pi * t) + 0.5 * np.sin(2 * np.pi * t)
    if name == "shaw":
        kernel = ((np.cos(s) + np.cos(t)) * np.sinc(np.sin(s) + np.sin(t))) ** 2
        return width * kernel, 2 * np.exp(-6 * (t - 0.8) ** 2) + np.exp(-2 * (t + 0.5) ** 2)

    def bump(u: Array) -> Array:
        return (1 + np.cos(np.pi * u / 3)) * (np.abs(u) < 3)

    return width * bump(s - t), bump(t)


def aligned_problem(smoothness: int, size: int = 400) -> tuple[Array, Array, Array]:
    """A matrix, a solution, and noise levels at which `size` does not yet limit the error.

    The matrix shares its singular vectors with the relu prior's Sigma(U), and its singular values
    fall like 1 / i. The solution only just has the smoothness, which makes the rate sharp.
    """
    taps = np.exp(-0.5 * np.arange(-3, 4) ** 2)
    inner = np.pad(np.correlate(taps, taps, "full")[6:], (0, size - 7))
    row = 0.5 * (1 - np.arccos(inner / inner[0]) / np.pi) * inner
    vectors = np.linalg.eigh(row[abs(np.arange(size)[:, None] - np.arange(size))])[1][:, ::-1]
    values = 1 / np.arange(1, size + 1)
    levels = np.logspace(-2, -3 - smoothness, 5)
    return values[:, None] * vectors.T, vectors @ values ** (smoothness + 0.5), levels
