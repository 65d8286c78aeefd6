import numpy as np
import pytest
import tifffile
from lab import PHANTOM, PLANTS
from PIL import Image
from scans import FAN, FULL, HALF, LINES, SIZE, error, lines, middle
from synthetic import ellipse_image, relative_error


def preview(lab, problem, *words, **sections):
    lab.call("preview", lab.write_job(problem, **sections), "-o", "p.tif", *words)
    return tifffile.imread(lab / "p.tif")


@pytest.mark.parametrize(
    ("degrees", "detectors", "center", "fan"),
    [
        (HALF, SIZE, 45.3, False),
        (np.linspace(0, 180, 121), SIZE, 47.5, False),
        (np.arange(200) * 137.508, SIZE, 49, False),
        (np.arange(150) * 1.6, SIZE, 47.5, False),
        (FULL, 56, 8.3, False),
        (FULL, SIZE, 46.1, True),
        (np.arange(140) * 1.5, SIZE, 47.5, True),
        (FULL, 56, 46.2, True),
    ],
)
def test_the_preview_inverts_each_geometry(lab, degrees, detectors, center, fan):
    lab.save(y=lines(degrees=degrees, detectors=detectors, center=center, fan=fan), angles=degrees)
    problem = {**LINES, "angles": "angles.npy", "center": center, **(FAN if fan else {})}
    assert error(preview(lab, problem)) < 0.1


def test_other_pixels_and_a_wide_object(lab):
    lab.save(y=lines())
    coarse = preview(lab, {**LINES, "size": 48, "pixel": 2})
    fine = preview(lab, {**LINES, "size": 192, "pixel": 0.5}).reshape(SIZE, 2, SIZE, 2).mean((1, 3))
    assert error(fine) < 0.1 and error(np.kron(coarse, np.ones((2, 2)))) < 0.2
    lab.save(y=lines(detectors=48))
    assert error(middle(preview(lab, LINES), 32)) < 0.2


def test_a_strip_of_centres_for_one_slice(lab):
    lab.save(y=np.stack([0 * lines(), 0 * lines(), lines(center=44)], 1))
    pages = preview(lab, LINES, "--slice", 2, "--centers", "42:47")
    assert np.argmin([error(page) for page in pages]) == 2 and len(pages) == 6
    assert "43.00, 44.00, 45.00" in lab.call(
        "preview", "job.toml", "--slice", 2, "--centers", "auto"
    )
    assert Image.open(lab / "job.preview.png").size == (5 * SIZE, 2 * SIZE)


def test_a_simulated_scan(lab):
    image = preview(lab, {**PHANTOM, "angles": {"to": 180, "count": 200}}, simulate={"noise": 0})
    assert relative_error(image, ellipse_image(128)) < 0.2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--centers", "5:1"], "FROM:TO"),
        (["--centers", "1:9:0"], "FROM:TO"),
        (["--centers", "4,5"], "FROM:TO"),
        (["--centers", "1e9:1e9"], "far off"),
        (["--slice", "1"], "slices 0 to 0"),
        (["-o", "p.jpg"], ".png"),
        (["-o", "nowhere/p.png"], "does not exist"),
        (["-o", "y.tif"], "problem.data"),
    ],
)
def test_bad_requests(lab, words, message):
    tifffile.imwrite(lab / "y.tif", lines())
    job = lab.write_job({**LINES, "data": "y.tif"})
    assert message in lab.call("preview", job, *words, expect=2)
    np.testing.assert_array_equal(tifffile.imread(lab / "y.tif"), lines())


def test_only_a_scan_has_one(lab):
    assert "only a scan" in lab.call("preview", lab.write_job(PLANTS), expect=2)
