"""Synthetic volumes of ellipsoids, their cone-beam views in closed form, and Feldkamp's method."""

import numpy as np
from collections.abc import Sequence
from dataclasses import dataclass
from scipy.ndimage import map_coordinates
from synthetic import Array

# Value, half axes, centre (x, y and upwards) and turn about the vertical in degrees. The volume's
# width goes from -1 to 1.
Ellipsoids = Sequence[tuple[float, float, float, float, float, float, float, float]]

PEBBLES: Ellipsoids = [
    (1, 0.72, 0.6, 0.7, 0.04, -0.05, 0.02, 25),
    (-0.6, 0.3, 0.14, 0.25, 0.25, 0.1, 0.1, -20),
    (0.8, 0.12, 0.2, 0.15, -0.3, 0, -0.2, 10),
    (0.5, 0.1, 0.1, 0.1, 0, -0.3, 0.4, 0),
    (-0.4, 0.15, 0.1, 0.06, -0.1, 0.2, -0.42, 60),
    (0.6, 0.05, 0.05, 0.3, 0.3, -0.3, -0.1, 0),
]


def ellipsoid_volume(size: int, ellipsoids: Ellipsoids = PEBBLES, height: int = 0) -> Array:
    """The mean of 27 points in each voxel, with slice 0 and row 0 on top."""
    height = height or size
    steps = (np.arange(3 * size) + 0.5) / (1.5 * size) - 1
    x, y = np.meshgrid(steps, -steps)
    volume = np.zeros((height, size, size))
    for value, a, b, c, x0, y0, z0, degrees in ellipsoids:
        turned = (x - x0 + 1j * (y - y0)) * np.exp(-1j * np.radians(degrees))
        inside = (turned.real / a) ** 2 + (turned.imag / b) ** 2
        for level in range(3 * height):
            left = 1 - (((1.5 * height - level - 0.5) / (1.5 * size) - z0) / c) ** 2
            if left > 0:
                volume[level // 3] += (
                    value / 27 * (inside <= left).reshape(size, 3, size, 3).sum((1, 3))
                )
    return volume


def slice_of(
    ellipsoids: Ellipsoids, z: float
) -> list[tuple[float, float, float, float, float, float]]:
    """The ellipses at one height."""
    parts = [(own, 1 - ((z - own[6]) / own[3]) ** 2) for own in ellipsoids]
    return [
        (e[0], e[1] * left**0.5, e[2] * left**0.5, e[4], e[5], e[7])
        for e, left in parts
        if left > 0
    ]


@dataclass
class Cone:
    """Lengths are in voxels, and a detector pixel is one voxel wide at the axis."""

    size: int
    half_angle: float  # in degrees, of the middle column
    degrees: Array
    rows: int = 0
    center_shift: float = 0
    row_shift: float = 0

    def __post_init__(self) -> None:
        self.rows = self.rows or self.size
        self.radius = self.size / 2 / np.tan(np.radians(self.half_angle))
        self.across = np.arange(self.size) - (self.size - 1) / 2 - self.center_shift
        self.up = (self.rows - 1) / 2 + self.row_shift - np.arange(self.rows)

    def keys(self) -> dict[str, object]:
        """Those of a job's [problem]."""
        return {
            "kind": "tomography",
            "geometry": "cone",
            "source_to_origin": float(self.radius),
            "source_to_detector": float(1.5 * self.radius),
            "detector_pixel": 1.5,
            "angles": self.degrees.tolist(),
            **({"center_row": (self.rows - 1) / 2 + self.row_shift} if self.row_shift else {}),
        }

    def views(self, ellipsoids: Ellipsoids = PEBBLES) -> Array:
        """The volume's middle faces the detector's."""
        found = np.zeros((len(self.degrees), self.rows, self.size))
        half, up = self.size / 2, self.up[:, None]
        for view, turn in zip(found, np.exp(1j * np.radians(self.degrees)), strict=True):
            source, flat = -1j * self.radius * turn, (1j * self.radius + self.across) * turn
            length = np.hypot(abs(flat), up)
            for value, a, b, c, x0, y0, z0, degrees in ellipsoids:
                back = np.exp(-1j * np.radians(degrees))
                start, ray = (source - half * (x0 + 1j * y0)) * back / half, flat * back / half
                p = (start.real / a, start.imag / b, (-self.row_shift / half - z0) / c)
                d = (ray.real / a, ray.imag / b, up / half / c)
                square, along = sum(v * v for v in d), sum(u * v for u, v in zip(p, d, strict=True))
                spread = along**2 - square * (sum(u * u for u in p) - 1)
                view += 2 * value * length * np.sqrt(np.maximum(spread, 0)) / square
        return found

    def feldkamp(self, views: Array, window: str = "ramp") -> Array:
        """For a full turn. The other windows are "shepp-logan" and "hann"."""
        n = np.fft.fftfreq(2 * self.size, 1 / (2 * self.size))
        taps = np.where(n % 2 == 1, -1 / (np.pi * np.maximum(abs(n), 1)) ** 2, (n == 0) / 4)
        windows: dict[str, Array] = {
            "ramp": np.ones(len(n)),
            "shepp-logan": np.sinc(n / len(n)),
            "hann": np.cos(np.pi * n / len(n)) ** 2,
        }
        gains = np.fft.fft(taps).real * windows[window]
        slant = self.radius / np.sqrt(self.radius**2 + self.across**2 + self.up[:, None] ** 2)
        filtered = np.fft.ifft(np.fft.fft(views * slant, len(n)) * gains).real[..., : self.size]
        steps = np.arange(self.size) - (self.size - 1) / 2
        pixels = steps - 1j * steps[:, None]
        volume = np.zeros((self.rows, self.size, self.size))
        for view, turn in zip(filtered, np.exp(-1j * np.radians(self.degrees)), strict=True):
            nearness = self.radius / (self.radius + (pixels * turn).imag)
            column = (pixels * turn).real * nearness - self.across[0]
            row = self.up[0] - self.up[:, None, None] * nearness
            volume += nearness**2 * map_coordinates(view, np.broadcast_arrays(row, column), order=1)
        return volume * np.pi / len(views) * (abs(pixels) <= self.size / 2)
