"""Synthetic scans with the defects of real ones, and the preview's speed."""

import astra
import numpy as np
import subprocess
from harness import AGAINST_PEER, BIN, Job, Table, faster, result_array, solve, timed, write_job
from imaging import SCAN, astra_algorithm, save_noisy_scan
from skimage.io import imread
from synthetic import (
    SHEPP_LOGAN,
    Array,
    Ellipses,
    ellipse_image,
    ellipse_sinogram,
    relative_error,
    scattered_ellipses,
)

BODY = (1, 0.78, 0.66, 0.04, -0.06, 25)
# None of these was used to choose a constant of the corrections.
OBJECTS: dict[str, tuple[Ellipses, int, int, float]] = {
    "inclusions": ([BODY, *scattered_ellipses(10, 0.16, 0.55, 11)], 128, 180, 180),
    "inclusions, full turn": ([BODY, *scattered_ellipses(6, 0.2, 0.55, 12)], 160, 320, 360),
    "inclusions, large": ([BODY, *scattered_ellipses(20, 0.12, 0.55, 13)], 384, 400, 180),
    "loose grains": (scattered_ellipses(40, 0.08, 0.8, 14), 192, 200, 180),
    "many small inclusions": ([BODY, *scattered_ellipses(90, 0.04, 0.6, 15)], 256, 300, 180),
    "Shepp-Logan": (SHEPP_LOGAN, 256, 240, 180),
    "cylinder on the axis": (
        [(1, 0.6, 0.6, 0, 0, 0), (0.5, 0.15, 0.1, 0.2, 0.2, 0)],
        160,
        180,
        180,
    ),
    "tube and wire on the axis": (
        [(1, 0.7, 0.7, 0, 0, 0), (-1, 0.66, 0.66, 0, 0, 0), (3, 0.02, 0.02, 0, 0, 0)],
        200,
        180,
        180,
    ),
    "cylinder a pixel off the axis": ([(1, 0.7, 0.7, 0.01, -0.008, 0)], 160, 180, 180),
}


def defects() -> Table:
    yield ["object", "clean: error", "corrected", "defects: uncorrected", "corrected"]
    off: Job = {f"problem.{key}": False for key in ("rings", "zingers", "drift")}
    for name, (ellipses, size, views, span) in OBJECTS.items():
        degrees = np.arange(views) * span / views
        rays = [
            ellipse_sinogram(size, np.radians(degrees), ellipses, center=size / 2 + 1.3 + part)
            for part in (-1 / 3, 0, 1 / 3)
        ]
        density = 2 / np.max(rays)
        truth = density * ellipse_image(size, ellipses)
        means = 1e4 * np.exp(-density * np.mean(rays, axis=0))

        def error(
            counts: Array, keys: Job, degrees: Array = degrees, truth: Array = truth
        ) -> float:
            scan = {"problem.data": counts, "problem.flat": 1e4, "problem.angles": degrees}
            solve({"problem.kind": "tomography", **scan, **keys})
            return relative_error(result_array("x"), truth)

        ratios = []
        for seed in range(3):
            random = np.random.default_rng(seed)
            clean = random.poisson(means).astype(float)
            beam = np.linspace(1.05, 0.85, views)[:, None] * random.normal(1, 0.02, size)
            damaged = np.where(
                random.random(means.shape) < 1e-3, 65535, random.poisson(beam * means)
            )
            base = error(clean, off)
            ratios.append(
                [
                    base,
                    *np.divide([error(clean, {}), error(damaged, off), error(damaged, {})], base),
                ]
            )
        base, *rest = np.mean(ratios, axis=0)
        yield [f"{name}, {size}²", f"{base:.3f}", *(f"{ratio:.2f}×" for ratio in rest)]


def preview() -> Table:
    """Ours from file to file, with its corrections and its search for the centre."""
    yield AGAINST_PEER
    sinogram, truth = save_noisy_scan()
    command = [str(BIN / "psgd_mpi"), "preview", write_job(SCAN), "-o"]
    ours = min(
        timed(lambda: subprocess.run([*command, "p.png"], check=True, capture_output=True))
        for _ in range(5)
    )
    subprocess.run([*command, "p.tif"], check=True, capture_output=True)
    algorithm, image = astra_algorithm(sinogram, 512, type="FBP", FilterType="shepp-logan")
    yield faster(
        "the preview; FBP",
        ours,
        min(timed(lambda: astra.algorithm.run(algorithm)) for _ in range(5)),
    )
    seen = np.hypot(*(np.mgrid[:512, :512] - 255.5)) < 255
    errors = [
        relative_error(x[seen], truth[seen]) for x in (imread("p.tif"), astra.data2d.get(image))
    ]
    yield ["their errors", *(f"{error:.3f}" for error in errors), ""]
