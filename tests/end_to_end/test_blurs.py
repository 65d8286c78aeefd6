"""The border, stacks and large kernels."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage, signal
from synthetic import ellipse_image, relative_error, with_noise

BLUR = {"kind": "deblur", "image": "y.npy", "psf": "psf.npy"}
RANDOM = np.random.default_rng(0)
STRIPES = (
    np.add.outer(np.arange(150) // 11 % 2, np.arange(170) // 17 % 3) + ellipse_image(170)[:150]
)


@pytest.mark.parametrize(
    ("shape", "sides"),
    [((140, 131), (21, 30)), ((9, 70, 140), (4, 3, 5)), ((6, 130, 20), (1, 12, 11))],
    ids=["large", "deep", "pages"],
)
@pytest.mark.parametrize(
    ("boundary", "mode"),
    [("reflect", "reflect"), ("periodic", "wrap"), ("zero", "constant"), ("open", "reflect")],
)
def test_the_blur_is_scipys(lab, shape, sides, boundary, mode):
    """Beyond an open border, a start goes on as its mirror image."""
    sharp, kernel = RANDOM.normal(size=shape), RANDOM.uniform(1, 2, sides)
    lab.save(y=ndimage.convolve(sharp, kernel / kernel.sum(), mode=mode), psf=kernel, x=sharp)
    result = lab.solve({**BLUR, "boundary": boundary, "start": "x.npy"}, 3, stop={"steps": 0})
    assert result["residual"] < 1e-6 * np.linalg.norm(sharp)
    np.testing.assert_allclose(tifffile.imread(result.folder / "x.tif"), sharp, 1e-6)


@pytest.mark.parametrize("prior", ["tv", "none", "relu"])
def test_a_scene_that_goes_on_beyond_the_border(lab, prior):
    kernel = np.eye(11)[::-1] * np.arange(1, 12) / 66
    lab.save(y=with_noise(signal.convolve(STRIPES, kernel, "valid"), 0.01, 0), psf=kernel)
    lab.save(x=STRIPES[5:-5, 5:-5])
    problem, stop = {**BLUR, "truth": "x.npy"}, {"epochs": 2000 if prior == "tv" else 60}
    result = lab.solve(problem, prior={"kind": prior}, stop=stop)
    assert result["error"] == pytest.approx(relative_error(result.x, STRIPES[5:-5, 5:-5]), 1e-4)
    mirrored = lab.solve(
        {**problem, "boundary": "reflect"}, prior={"kind": prior}, stop=stop, expect=None
    )
    assert result["error"] < min(0.12, (0.8 if prior == "tv" else 1) * mirrored["error"])


def test_a_stack_under_a_deep_kernel(lab):
    truth = np.zeros((20, 48, 48))
    truth[6:9, 10:30, 12:20] = truth[12:15, 20:40, 25:35] = 1
    taps = [signal.windows.gaussian(9, width) for width in (2, 1.2, 1.2)]
    kernel = np.einsum("i,j,k->ijk", *taps)
    blurred = with_noise(ndimage.convolve(truth, kernel / kernel.sum()), 0.03, 0)
    lab.save(y=blurred, psf=kernel)
    deep = relative_error(lab.solve(BLUR).x, truth)
    lab.save(psf=kernel.sum(0))
    pages = lab.solve(BLUR)
    assert "each of the 20 pages" in pages.text
    assert 3 * deep < relative_error(pages.x, truth) < relative_error(blurred, truth)
    lab.save(y=blurred[7], psf=kernel)
    assert "a kernel is one grey image" in lab.refusal(BLUR)


@pytest.mark.parametrize(
    "sections",
    [
        {"stop": {"steps": 0}},
        {"stop": {"steps": 1}},
        {"prior": {"kind": "none"}, "stop": {"steps": 0}},
        {"prior": {"kind": "none"}, "stop": {"steps": 1}},
        {"prior": {"kind": "none"}, "noise": {"relative": 0.5}},
    ],
)
def test_a_run_that_gains_nothing_does_not_blur_again(lab, sections):
    blurred = with_noise(ndimage.gaussian_filter(STRIPES, 2), 0.002, 0)
    lab.save(y=blurred)
    result = lab.solve({**BLUR, "psf": {"gaussian": 2}}, **sections)
    assert relative_error(result.x, STRIPES) <= 1.0001 * relative_error(blurred, STRIPES)
    assert result["verdict"] != "solved"


@pytest.mark.parametrize("damage", ["JPEG", "resampled", "smooth noise", "a hot pixel"])
def test_a_photograph_as_it_comes_gets_sharper(lab, shared, damage):
    sharp = np.asarray(Image.open(shared / "images/camera.png"), float)[100:300, 150:350]
    noise = np.random.default_rng(1).normal(0, 2, sharp.shape)
    if damage == "resampled":
        noise = ndimage.shift(1.5 * noise, 0.5, order=1, mode="nearest")
    if damage == "smooth noise":
        noise = 5 * ndimage.gaussian_filter(noise, 0.7)
    image = ndimage.gaussian_filter(sharp, 1.5) + noise
    if damage == "JPEG":
        Image.fromarray(image.round().clip(0, 255).astype("u1")).save(lab / "y.jpg", quality=88)
        image = np.asarray(Image.open(lab / "y.jpg"), float)
    before = relative_error(image, sharp)
    image[70, 90] += 4000 * (damage == "a hot pixel")
    lab.save(y=image)
    result = lab.solve({**BLUR, "psf": {"gaussian": 1.5}}, 3)
    assert relative_error(result.x, sharp) < 0.85 * before
    assert result["skipped"]["values"] == (damage == "a hot pixel")


def test_no_negative_value_comes_of_none(lab):
    blurred = ndimage.gaussian_filter(ellipse_image(96), 1.5) + RANDOM.uniform(0, 0.02, (96, 96))
    lab.save(y=blurred)
    problem = {**BLUR, "psf": {"gaussian": 1.5}}
    assert lab.solve(problem, prior={"kind": "none"}).x.min() == 0
    assert lab.solve({**problem, "lower": False}, prior={"kind": "none"}).x.min() < 0
