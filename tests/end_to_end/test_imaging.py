import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from synthetic import ellipse_image, ellipse_sinogram, relative_error, with_noise

SCAN = {"kind": "tomography", "data": "y.npy", "angles": {"to": 180}}
ANGLES = np.arange(90) * np.pi / 90
OFF_CENTRE = [(1, 0.5, 0.3, 0.2, 0.25, 30), (0.5, 0.1, 0.2, -0.45, -0.3, 0)]
SINOGRAM = ellipse_sinogram(64, ANGLES, OFF_CENTRE)
HELSINKI = {
    "kind": "tomography",
    "geometry": "fan",
    "source_to_origin": 410.66,
    "source_to_detector": 553.74,
    "detector_pixel": 0.2,
    "size": 512,
    "pixel": 0.148322,
}


def test_tooth(lab, shared):
    result = lab.solve({"kind": "tomography", "data": shared / "tomography/tooth.h5"}, 3)
    assert result["center"] == pytest.approx(296.2, abs=1)
    np.testing.assert_allclose(result.x.sum(axis=(1, 2)), 289.4, 0.03)
    assert result["stop_reason"] == "converged" and result.x.min() >= 0
    np.testing.assert_array_equal(tifffile.imread(result.folder / "x.tif"), result.x)
    picture = np.asarray(Image.open(result.folder / "x.png"))
    assert np.corrcoef(picture.ravel(), result.x[1].ravel())[0, 1] > 0.99


def test_helsinki_fan_beam(lab, shared):
    def scan(name, struct):
        path = shared / "tomography" / name
        return {
            **HELSINKI,
            "data": f"{path}:{struct}.sinogram",
            "angles": f"{path}:{struct}.parameters.angles",
        }

    image = lab.solve(scan("htc2022_ta_full.mat", "CtDataFull")).x
    segments = (
        np.asarray(Image.open(shared / "tomography/htc2022_ta_full_recon_fbp_seg.png").convert("L"))
        > 127
    )
    threshold = np.median(image[segments]) / 2
    assert np.corrcoef((image > threshold).ravel(), segments.ravel())[0, 1] >= 0.99
    assert (
        lab.solve(scan("ta_subsample73.mat", "CtDataLimited"), stop={"epochs": 3})["equations"]
        == 61
    )


@pytest.mark.parametrize(
    ("degrees", "fan", "detectors"),
    [
        (180, None, 110),
        (120, None, 110),
        (360, None, 44),
        (360, (300, 450), 120),
        (360, (300, 450), 50),
    ],
)
def test_the_centre_is_found(lab, degrees, fan, detectors):
    angles = np.random.default_rng(0).permutation(np.arange(0, degrees, 2.0))
    center = detectors / 2 + 3.2
    exact = ellipse_sinogram(
        96, np.radians(angles), OFF_CENTRE, detectors, center, 1.5 if fan else 1, fan
    )
    lab.save(y=with_noise(exact, 0.01, 0), angles=angles)
    problem = {**SCAN, "angles": "angles.npy", "size": 96}
    if fan:
        problem |= {
            "geometry": "fan",
            "source_to_origin": 300,
            "source_to_detector": 450,
            "detector_pixel": 1.5,
        }
    result = lab.solve(problem)
    assert result["center"] == pytest.approx(center, abs=0.4)
    if degrees > 120 and detectors > 96:
        assert relative_error(result.x, ellipse_image(96, OFF_CENTRE)) < 0.1


@pytest.mark.parametrize("level", [0.005, 0.02, 0.05])
def test_unknown_noise_is_estimated_and_the_stop_is_near_the_best(lab, level):
    exact = ellipse_sinogram(128, np.arange(180) * np.pi / 180)
    lab.save(y=with_noise(exact, level, 0), x=ellipse_image(128))
    problem = {**SCAN, "truth": "x.npy"}
    result = lab.solve(problem)
    assert result["delta"] == pytest.approx(level * np.linalg.norm(exact), 0.15)
    # Projected Landweber is SIRT but for its scaling; bench/ compares with ASTRA itself.
    sections = {"method": {"name": "landweber"}, "stop": {"epochs": 300, "discrepancy": False}}
    best = lab.solve(problem, **sections).history["error"].min()
    assert result["error"] <= 1.05 * best
    assert lab.solve(problem, prior={"kind": "none"})["error"] <= 1.2 * best


def test_a_stack_is_the_same_from_every_format_and_scales(lab):
    stack = np.float32([with_noise(k * SINOGRAM, 0.01, k) for k in range(1, 6)]).transpose(1, 0, 2)
    lab.save(y=stack)
    with h5py.File(lab / "y.h5", "w") as file:
        file["y"] = stack
    tifffile.imwrite(lab / "y.tif", stack, photometric="minisblack")
    (lab / "views").mkdir()
    for k, view in enumerate(stack):
        tifffile.imwrite(lab / f"views/proj_{k}.tif", view, photometric="minisblack")
    part = {**SCAN, "slices": {"from": 1, "to": 4}}
    parallel = {"deterministic": True}
    expected = lab.solve(part, 3, parallel=parallel)
    for k, image in enumerate(expected.x):
        assert relative_error(image, (k + 2) * ellipse_image(64, OFF_CENTRE)) < 0.1
    for data in ["y.h5", "y.tif", "views", "views/proj_*.tif"]:
        lab.solve({**part, "data": data}, 3, parallel=parallel).assert_repeats(expected)


def test_bad_counts_are_left_out(lab):
    dark, flat = np.full((2, 64), 100.0), np.full((3, 64), 1e4)
    counts = np.random.default_rng(0).poisson(100 + 9900 * np.exp(-0.04 * SINOGRAM)).astype(float)
    counts[3, 20], counts[9, 30], counts[50, 31], counts[60, 5] = 0, -4, np.nan, np.inf
    counts[:, 40] = 5000
    flat[:, 25] = 100
    lab.save(y=counts, dark=dark, flat=flat)
    result = lab.solve({**SCAN, "dark": "dark.npy", "flat": "flat.npy"})
    assert result["skipped"]["values"] == 4 + 2 * 90
    assert relative_error(result.x, 0.04 * ellipse_image(64, OFF_CENTRE)) < 0.15


@pytest.mark.parametrize(
    ("data", "keys", "words"),
    [
        (np.exp(-0.04 * SINOGRAM), {}, "ambiguous"),
        (SINOGRAM.T, {"angles": {"to": 180, "count": 90}}, "the axes look swapped"),
        (SINOGRAM, {"angles": ANGLES.tolist()}, "angle_unit"),
        (SINOGRAM, {"values": "counts"}, "problem.flat is missing"),
        (SINOGRAM, {"flat": 5, "dark": 5}, "no value can be used"),
        (SINOGRAM, {"slices": {"to": 3}}, "problem.slices"),
    ],
)
def test_bad_scans(lab, data, keys, words):
    lab.save(y=data)
    assert words in lab.refusal({**SCAN, **keys})


def kernels():
    bell = np.exp(-(np.arange(-6, 7) ** 2) / 4.5)
    motion = np.zeros((7, 10))
    motion[np.arange(10) * 2 // 3, np.arange(10)] = np.linspace(1, 2, 10)
    return [np.outer(bell, bell) / bell.sum() ** 2, motion / motion.sum()]


@pytest.mark.parametrize("level", [0.01, 0.05])
@pytest.mark.parametrize("kernel", kernels(), ids=["gaussian", "motion"])
def test_deblurring_is_near_the_best_tikhonov_without_seams(lab, shared, kernel, level):
    sharp = np.asarray(Image.open(shared / "images/camera.png"), float)
    lab.save(y=with_noise(ndimage.convolve(sharp, kernel), level, 0), psf=kernel)
    result = lab.solve({"kind": "deblur", "image": "y.npy", "psf": "psf.npy"}, 4)

    impulse = np.zeros_like(sharp)
    impulse[0, 0] = 1
    gains = np.fft.fft2(ndimage.convolve(impulse, kernel, mode="wrap"))
    spectrum = np.fft.fft2(with_noise(ndimage.convolve(sharp, kernel, mode="wrap"), level, 0))
    filters = (gains.conj() / (abs(gains) ** 2 + weight) for weight in np.logspace(-3, -0.5, 16))
    best = min(relative_error(np.fft.ifft2(spectrum * f).real, sharp) for f in filters)
    assert 20 * np.log10(relative_error(result.x, sharp) / best) < 1
    for axis in (0, 1):
        jumps = np.sqrt(np.mean(np.diff(result.x - sharp, axis=axis) ** 2, axis=1 - axis))
        assert jumps[63::64].mean() < 1.15 * jumps.mean()


def small_blur(kernel):
    sharp = 255 * ellipse_image(192, OFF_CENTRE) + 20
    return sharp, with_noise(ndimage.convolve(sharp, kernel), 0.01, 0)


@pytest.mark.parametrize("gaps", ["scattered", "rows", "a tile"])
def test_pixels_without_a_value_are_left_out(lab, gaps):
    sharp, blurred = small_blur(kernels()[1])
    problem = {"kind": "deblur", "image": "y.npy", "psf": "psf.npy"}
    lab.save(y=blurred, psf=kernels()[1])
    whole = lab.solve(problem, 3)
    scattered = np.random.default_rng(0).random(sharp.shape) < 0.01
    blurred[{"scattered": scattered, "rows": np.s_[70:72], "a tile": np.s_[124:, 124:]}[gaps]] = (
        np.nan
    )
    lab.save(y=blurred)
    result = lab.solve(problem, 3)
    assert result["skipped"]["values"] == np.isnan(blurred).sum()
    assert result["sigma"] == pytest.approx(whole["sigma"], 0.15)
    known = ~np.isnan(blurred)
    assert relative_error(result.x[known], sharp[known]) < 1.15 * relative_error(whole.x, sharp)


def test_a_kernel_as_fft_codes_store_it(lab):
    kernel = np.outer([1, 3, 4, 2, 1], [2, 5, 1]) / 88
    problem = {"kind": "deblur", "image": "y.npy", "psf": "psf.npy"}
    lab.save(y=small_blur(kernel)[1], psf=kernel)
    centred = lab.solve(problem)
    lab.save(psf=np.fft.ifftshift(np.pad(kernel, ((94, 93), (95, 94)))))
    lab.solve(problem).assert_repeats(centred)
    lab.save(psf=np.fft.ifftshift(np.pad(kernel, 8)))
    assert "fftshift" in lab.refusal(problem)
    for meant in ([[5, 3, 1, 0, 0, 0, 0]], [[1, 0, 0, 0, 2]], np.pad([[2, 0, 0, 0, 1]], 1)):
        sharp, blurred = small_blur(np.divide(meant, np.sum(meant)))
        lab.save(y=blurred, psf=meant)
        assert relative_error(lab.solve(problem, expect=None).x, sharp) < relative_error(
            blurred, sharp
        )


@pytest.mark.parametrize(
    ("boundary", "mode"), [("reflect", "reflect"), ("periodic", "wrap"), ("zero", "constant")]
)
def test_the_blur_is_scipys_in_colour(lab, boundary, mode):
    sharp = np.random.default_rng(0).uniform(0, 60000, (140, 131, 3))
    kernel = kernels()[1]
    tifffile.imwrite(
        lab / "y.tif",
        ndimage.convolve(sharp, kernel[..., None], mode=mode).round().astype(np.uint16),
    )
    lab.save(psf=7 * kernel, x=sharp)
    problem = {
        "kind": "deblur",
        "image": "y.tif",
        "psf": "psf.npy",
        "boundary": boundary,
        "start": "x.npy",
    }
    result = lab.solve(problem, stop={"steps": 0})
    assert result["residual"] < 0.3 * np.sqrt(sharp.size)
    assert tifffile.imread(result.folder / "x.tif").shape == sharp.shape


@pytest.mark.parametrize(
    ("kernel", "words"), [(np.zeros((3, 3)), "zero"), (np.ones((3, 30)), "larger than the image")]
)
def test_bad_kernels(lab, kernel, words):
    lab.save(y=np.ones((20, 20)), psf=kernel)
    assert words in lab.refusal({"kind": "deblur", "image": "y.npy", "psf": "psf.npy"})
