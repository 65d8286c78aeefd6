"""Images and scans with a known answer, in two halves. Only TUNING was used to choose constants.

The photographs are scikit-image's samples, which its `data` module credits. Their blur, their
scans and their noise are synthetic, and so are the other objects, unless a name says "measured".
"""

import astra
import h5py
import numpy as np
import scipy.io
import scipy.sparse
import skimage.color
import skimage.data
import skimage.io
import skimage.transform
from collections.abc import Callable
from dataclasses import dataclass
from harness import DATA, Job, result_array, solve
from scipy import ndimage, signal
from synthetic import Array, ellipse_image, ellipse_sinogram, with_noise


@dataclass
class Scene:
    job: Job  # arrays among its values are saved as files
    truth: Array
    data: Array  # what `forward` predicts
    forward: Callable[[Array], Array]
    adjoint: Callable[[Array], Array]
    slack: int = 0  # the truth may be shifted by so many pixels

    def psnr(self, x: Array) -> float:
        """Of a result, or of an unknown that reaches beyond it."""
        margins = np.subtract(x.shape, self.truth.shape) // 2
        x = x[tuple(map(slice, margins, margins + self.truth.shape))]
        inner = np.s_[20:-20, 20:-20] if self.slack else ...
        shifts = range(-self.slack, self.slack + 1)
        errors = ((np.roll(x, (i, j), (0, 1)) - self.truth)[inner] for i in shifts for j in shifts)
        return float(10 * np.log10(self.truth.max() ** 2 / min(np.mean(e**2) for e in errors)))


def photograph(name: str, size: int = 288, colour: bool = False) -> Array:
    image = skimage.util.img_as_float(getattr(skimage.data, name)())
    if image.ndim == 3 and not colour:
        image = skimage.color.rgb2gray(image)
    side = min(*image.shape[:2], 2 * size)
    top, left = ((own - side) // 2 for own in image.shape[:2])
    return np.array(skimage.transform.resize(image[top:, left:][:side, :side], (size, size)))


def random_field(size: int, width: float, seed: int) -> Array:
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), width)
    return np.array((field - field.min()) / np.ptp(field))


def bumps(size: int, seed: int) -> Array:
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    draws = np.random.default_rng(seed).uniform([-0.45, -0.45, 0.08], [0.45, 0.45, 0.25], (7, 3))
    return np.sum([np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * w * w)) for a, b, w in draws], 0)


def grains(size: int, width: float, seed: int) -> Array:
    return np.digitize(random_field(size, width, seed), [0.42, 0.6]) / 2


def spots(size: int, count: int, seed: int) -> Array:
    image = np.zeros((size, size))
    random = np.random.default_rng(seed)
    image[tuple(random.integers(0, size, (2, count)))] = random.uniform(0.1, 1, count)
    return np.array(ndimage.gaussian_filter(image, 0.9) + 2e-4)


def gaussian(width: float) -> Array:
    taps = signal.windows.gaussian(2 * round(3.5 * width) + 1, width)
    return np.outer(taps, taps)


def disc(radius: float) -> Array:
    reach = int(radius) + 1
    return np.array(
        np.clip(radius + 0.5 - np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]), 0, 1)
    )


def shake(side: int, seed: int) -> Array:
    path = np.cumsum(np.cumsum(np.random.default_rng(seed).normal(size=(300, 2)), 0), 0)
    path = (path - path.min(0)) / np.ptp(path, axis=0) * (side - 1)
    kernel = np.zeros((side, side))
    np.add.at(kernel, tuple(np.round(path).astype(int).T), 1)
    return kernel


def of_image(image: Array, kernel: Array, truth: Array, slack: int = 0) -> Scene:
    own = (kernel / kernel.sum()).reshape(kernel.shape + (1,) * (image.ndim - 2))
    return Scene(
        {"problem.kind": "deblur", "problem.image": image, "problem.psf": kernel},
        truth,
        image.astype(float),
        lambda x: signal.fftconvolve(x, own, "valid", axes=(0, 1)),
        lambda y: signal.fftconvolve(y, own[::-1, ::-1], "full", axes=(0, 1)),
        slack,
    )


def blurred(scene: Array, kernel: Array, noise: float = 0, photons: float = 0) -> Scene:
    """The scene goes on beyond the frame. `photons` are those of the brightest blurred pixel."""
    exact = of_image(scene, kernel, scene).forward(scene)
    reach = len(kernel) // 2
    truth = scene[reach:-reach, reach:-reach]
    if not photons:
        return of_image(with_noise(exact, noise, 1), kernel, truth)
    gain = photons / exact.max()
    return of_image(np.random.default_rng(1).poisson(gain * exact.clip(0)), kernel, gain * truth)


def measured_shake(number: int) -> Scene:
    names = (f"im4_kernel{number}_img", f"kernel{number}", "im4")
    image, kernel, truth = (skimage.io.imread(DATA / f"images/levin/{name}.png") for name in names)
    return of_image(image, kernel.astype(float), truth.astype(float), 6)


def matrix_of(rays: object, size: int, kind: str = "linear") -> scipy.sparse.csr_matrix:
    projector = astra.create_projector(kind, rays, astra.create_vol_geom(size, size))
    return scipy.sparse.csr_matrix(astra.matrix.get(astra.projector.matrix(projector)))


def of_scan(job: Job, sinogram: Array, matrix: scipy.sparse.csr_matrix, truth: Array) -> Scene:
    return Scene(
        {"problem.kind": "tomography", "problem.data": sinogram, **job},
        truth,
        sinogram,
        lambda x: (matrix @ x.ravel()).reshape(sinogram.shape),
        lambda y: (matrix.T @ y.ravel()).reshape(truth.shape),
    )


def scanned(
    fine: Array, views: int, noise: float = 0, photons: float = 0, span: float = 180
) -> Scene:
    """The data comes from a grid twice as fine as the solver's."""
    size = len(fine) // 2
    fine = fine * (np.hypot(*(np.mgrid[: 2 * size, : 2 * size] - size + 0.5)) < 0.92 * size)
    degrees = np.arange(views) * span / views
    rays = [astra.create_proj_geom("parallel", 1, n, np.radians(degrees)) for n in (size, 2 * size)]
    projector = astra.create_projector("linear", rays[1], astra.create_vol_geom(*fine.shape))
    exact = astra.create_sino(fine, projector)[1].reshape(views, size, 2).mean(2, dtype=float) / 2
    truth = fine.reshape(size, 2, size, 2).mean((1, 3))
    job: Job = {"problem.angles": degrees}
    if not photons:
        job["problem.values"] = "attenuation"
        return of_scan(job, with_noise(exact, noise, 1), matrix_of(rays[0], size), truth)
    density = 3 / exact.max()
    counts = np.random.default_rng(1).poisson(photons * np.exp(-density * exact))
    job |= {"problem.data": counts, "problem.flat": photons}
    sinogram = -np.log(counts.clip(1) / photons)
    return of_scan(job, sinogram, matrix_of(rays[0], size), density * truth)


def in_closed_form(size: int, views: int, noise: float) -> Scene:
    """Its rays have no width, so the model's error is larger than for a real detector."""
    angles = np.arange(views) * np.pi / views
    matrix = matrix_of(astra.create_proj_geom("parallel", 1, size, angles), size)
    sinogram = with_noise(ellipse_sinogram(size, angles), noise, 1)
    return of_scan({"problem.angles.to": 180}, sinogram, matrix, ellipse_image(size))


def with_few_views(job: Job, sinogram: Array, degrees: Array, every: int) -> tuple[Job, Array]:
    """The job for some of a measured scan's views, and as its truth the image from the others."""
    others = np.arange(len(degrees)) % every != 0
    whole = {"problem.data": sinogram[others], "problem.angles": degrees[others]}
    solve({"problem.kind": "tomography", "prior.kind": "none", **job, **whole})
    return {**job, "problem.angles": degrees[::every]}, result_array("x").astype(float)


def tooth_sinogram() -> tuple[Array, Array]:
    with h5py.File(DATA / "tomography/tooth.h5") as file:
        data, dark, flat = (file[f"exchange/data{end}"][:, 0] for end in ("", "_dark", "_white"))
        degrees = file["exchange/theta"][:]
    return -np.log((data - dark.mean(0)) / (flat.mean(0) - dark.mean(0))), degrees


def measured_tooth() -> Scene:
    sinogram, degrees = tooth_sinogram()
    sinogram = sinogram[:, 87:507].reshape(len(degrees), -1, 3).mean(2)  # centred on the axis
    job, truth = with_few_views({"problem.center": 69.5}, sinogram, degrees, 6)
    rays = astra.create_proj_geom("parallel", 1, 140, np.radians(degrees[::6]))
    return of_scan(job, sinogram[::6], matrix_of(rays, 140), truth)


HELSINKI: Job = {
    "problem.geometry": "fan",
    "problem.source_to_origin": 410.66,
    "problem.source_to_detector": 553.74,
    "problem.detector_pixel": 0.8,  # four of the file's pixels
    "problem.size": 128,
}


def helsinki_sinogram() -> tuple[Array, Array]:
    scan = scipy.io.loadmat(DATA / "tomography/htc2022_ta_full.mat", simplify_cells=True)
    return scan["CtDataFull"]["sinogram"], scan["CtDataFull"]["parameters"]["angles"]


def measured_disc() -> Scene:
    sinogram, degrees = helsinki_sinogram()
    sinogram = sinogram.reshape(len(degrees), -1, 4).mean(2)
    job, truth = with_few_views(HELSINKI, sinogram, degrees, 34)
    pixel = 0.8 * 410.66 / 553.74
    rays = astra.create_proj_geom(
        "fanflat", 0.8 / pixel, 140, np.radians(degrees[::34]), 410.66 / pixel, 143.08 / pixel
    )
    return of_scan(job, sinogram[::34], pixel * matrix_of(rays, 128, "strip_fanflat"), truth)


Scenes = dict[str, Callable[[], Scene]]

TUNING: Scenes = {
    "camera, Gaussian 2, 1%": lambda: blurred(photograph("camera"), gaussian(2), 0.01),
    "camera, shake 21, 0.3%": lambda: blurred(photograph("camera"), shake(21, 1), 0.003),
    "brick, disc 5, 2%": lambda: blurred(photograph("brick"), disc(5), 0.02),
    "grass, disc 3, 1%": lambda: blurred(photograph("grass"), disc(3), 0.01),
    "moon, Gaussian 1, 3%": lambda: blurred(photograph("moon"), gaussian(1), 0.03),
    "coffee in colour, disc 4, 2%": lambda: blurred(photograph("coffee", 200, True), disc(4), 0.02),
    "bumps, Gaussian 3, 2%": lambda: blurred(bumps(256, 1), gaussian(3), 0.02),
    "smooth field, shake 11, 1%": lambda: blurred(random_field(256, 4, 1), shake(11, 2), 0.01),
    "ellipses, Gaussian 2, 5%": lambda: blurred(ellipse_image(256), gaussian(2), 0.05),
    "spots, Gaussian 2, 100 photons": lambda: blurred(spots(256, 80, 1), gaussian(2), photons=100),
    "cell, Gaussian 1.5, 50 photons": lambda: blurred(
        photograph("cell"), gaussian(1.5), photons=50
    ),
    "camera, shake 5, 1%": lambda: blurred(photograph("camera", 256), shake(5, 6), 0.01),
    "measured shake 4": lambda: measured_shake(4),
    "scan of ellipses, 30 views, 2%": lambda: scanned(ellipse_image(256), 30, 0.02),
    "scan of ellipses, 180 views, 0.5%": lambda: scanned(ellipse_image(384), 180, 0.005),
    "scan of camera, 60 views, 1%": lambda: scanned(photograph("camera", 256), 60, 0.01),
    "scan of gravel, 120 views, 0.5%": lambda: scanned(photograph("gravel", 256), 120, 0.005),
    "scan of bumps, 45 views, 2%": lambda: scanned(bumps(256, 2), 45, 0.02),
    "scan of grains, 90 views, 2,000 photons": lambda: scanned(grains(320, 7, 1), 90, photons=2000),
    "scan of grains, 120°, 1%": lambda: scanned(grains(256, 12, 2), 80, 0.01, span=120),
    "scan of ellipses, 180 views, 10%": lambda: scanned(ellipse_image(256), 180, 0.1),
    "scan of ellipses in closed form, 180 views, 0.5%": lambda: in_closed_form(128, 180, 0.005),
    "measured disc, 22 views": measured_disc,
}

UNSEEN: Scenes = {
    "astronaut in colour, shake 15, 1%": lambda: blurred(
        photograph("astronaut", 220, True), shake(15, 3), 0.01
    ),
    "coins, Gaussian 1.5, 0.5%": lambda: blurred(photograph("coins"), gaussian(1.5), 0.005),
    "rocket, disc 5, 2%": lambda: blurred(photograph("rocket"), disc(5), 0.02),
    "cat, Gaussian 2.5, 0.2%": lambda: blurred(photograph("chelsea"), gaussian(2.5), 0.002),
    "text, shake 9, 2%": lambda: blurred(photograph("text", 172), shake(9, 4), 0.02),
    "smooth field, disc 6, 3%": lambda: blurred(random_field(256, 8, 5), disc(6), 0.03),
    "grains, shake 25, 1%": lambda: blurred(grains(280, 6, 6), shake(25, 5), 0.01),
    "galaxies, Gaussian 1.5, 300 photons": lambda: blurred(
        photograph("hubble_deep_field") ** 2.2, gaussian(1.5), photons=300
    ),
    "spots, disc 3, 30 photons": lambda: blurred(spots(200, 150, 7), disc(3), photons=30),
    "measured shake 8": lambda: measured_shake(8),
    "scan of a horse, 20 views, 1%": lambda: scanned(1 - photograph("horse", 256), 20, 0.01),
    "scan of coins, 90 views, 2%": lambda: scanned(photograph("coins", 300), 90, 0.02),
    "scan of brick, 200 views, 10,000 photons": lambda: scanned(
        photograph("brick", 320), 200, photons=1e4
    ),
    "scan of a retina, 50 views, 0.3%": lambda: scanned(photograph("retina", 256), 50, 0.003),
    "scan of a smooth field, 120 views, 5%": lambda: scanned(random_field(256, 14, 8), 120, 0.05),
    "scan of grains, 40 views, 500 photons": lambda: scanned(grains(256, 10, 9), 40, photons=500),
    "scan of ellipses, 140°, 3%": lambda: scanned(ellipse_image(320), 100, 0.03, span=140),
    "measured tooth, 31 views": measured_tooth,
}
