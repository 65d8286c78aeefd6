#!/usr/bin/env python3
"""Makes the small synthetic samples in data/, or in the folder given as the argument."""

import h5py
import numpy as np
import sys
from pathlib import Path
from PIL import Image
from scipy import ndimage
from synthetic import Array, ellipse_image, ellipse_sinogram, first_kind_problem, with_noise
from synthetic_volumes import PEBBLES, Cone, slice_of


def write_plants(path: Path, random: np.random.Generator) -> None:
    light, water, warmth = random.uniform([2, 50, 8], [14, 400, 32], (600, 3)).T
    height = 6 * np.sqrt(light) * np.tanh(water / 150) * np.exp(-(((warmth - 21) / 9) ** 2))
    height += random.normal(0, 0.3, 600)
    vigour = np.array(["weak", "fair", "strong"])[np.digitize(height, [7, 13])]
    rows = zip(light, water, warmth, height, vigour, strict=True)
    lines = [f"{a:.1f},{b:.0f},{c:.1f},{d:.2f},{e}\n" for a, b, c, d, e in rows]
    path.write_text("light_hours,water_ml,temperature,height_cm,vigour\n" + "".join(lines))


def write_scan(path: Path, degrees: Array, attenuation: Array, random: np.random.Generator) -> None:
    """`attenuation` is view x row x detector."""
    beam = random.uniform(18000, 22000, attenuation.shape[1:])

    def frames(transmission: Array) -> Array:
        return random.poisson(100 + beam * transmission).astype(np.uint16)

    with h5py.File(path, "w") as file:
        file["exchange/data"] = frames(np.exp(-attenuation))
        file["exchange/data_white"] = frames(np.ones((20, 1, 1)))
        file["exchange/data_dark"] = frames(np.zeros((5, 1, 1)))
        file["exchange/theta"] = degrees
        file["exchange/theta"].attrs["units"] = "degrees"


def write_volumes(folder: Path, random: np.random.Generator) -> None:
    cone = Cone(40, 10, np.arange(45) * 8.0, center_shift=0.75)
    write_scan(folder / "cone.h5", cone.degrees, 0.05 * cone.views(), random)
    degrees = np.arange(36) * 5.0
    cuts = [slice_of(PEBBLES, z) for z in np.linspace(0.8, -0.8, 48)]
    sinograms = [ellipse_sinogram(40, np.radians(degrees), cut) for cut in cuts]
    write_scan(folder / "stack.h5", degrees, 0.05 * np.stack(sinograms, 1), random)


def main(folder: Path) -> None:
    random = np.random.default_rng(1)
    write_plants(folder / "plants.csv", random)
    degrees = np.arange(120) * 1.5
    sinogram = ellipse_sinogram(128, np.radians(degrees), detectors=144, center=74.25)
    write_scan(folder / "scan.h5", degrees, 0.05 * sinogram[:, None], random)
    write_volumes(folder, np.random.default_rng(2))

    matrix, solution = first_kind_problem("gravity", 64)
    np.savez(folder / "gravity.npz", A=matrix, x=solution, b=with_noise(matrix @ solution, 0.01, 1))

    blurred = ndimage.gaussian_filter(20 + 220 * ellipse_image(192), 2)
    pixels = np.clip(np.round(with_noise(blurred, 0.02, 1)), 0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(folder / "blurred.png")

    times = np.linspace(0, 5, 60)
    readings = 2 * np.exp(-1.5 * times) + 0.5 + random.normal(0, 0.01, 60)
    np.savetxt(folder / "decay.txt", np.column_stack([times, readings]), "%.4f")

    y, x = (np.mgrid[0:64, 0:64] + 0.5) / 64
    bumps = [(0.9, 0.33, 0.35, 0.13), (-0.8, 0.68, 0.62, 0.11)]
    field = sum(a * np.exp(-((x - u) ** 2 + (y - v) ** 2) / (2 * s * s)) for a, u, v, s in bumps)
    np.save(folder / "conductivity.npy", np.float32(field))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "data")
