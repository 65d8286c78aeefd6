"""The tags of TIFF and PNG files, against tifffile's and Pillow's reading of them."""

import numpy as np
import pytest
import tifffile
from lab import LINEAR
from PIL import Image

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (20, 24)).astype("u1")
STACK = RANDOM.integers(0, 60000, (6, 20, 24)).astype("u2")


def assert_reads(lab, name, expected, **keys):
    shape = {"shape": list(expected.shape)} if expected.ndim <= 3 else {}
    found = lab.read(name, expected.size, **shape, **keys)
    np.testing.assert_array_equal(found.ravel(), expected.ravel())


def refusal(lab, name):
    return lab.refusal({**LINEAR, "matrix": name, "rhs": name})


@pytest.mark.parametrize("options", [{"imagej": True}, {"imagej": True, "byteorder": ">"}, {}])
def test_a_stack_with_one_directory(lab, options):
    tifffile.imwrite(lab / "a.tif", STACK, truncate=True, **options)
    assert_reads(lab, "a.tif", STACK)
    (lab / "a.tif").write_bytes((lab / "a.tif").read_bytes()[:-900])
    assert "states 6 pages" in refusal(lab, "a.tif")


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}])
def test_pages_along_two_axes_are_no_plain_stack(lab, options):
    tifffile.imwrite(lab / "a.tif", STACK.reshape(3, 2, 20, 24), **options)
    assert_reads(lab, "a.tif", STACK.reshape(3, 2, 20, 24))
    assert "3 x 2 x 20 x 24" in lab.refusal({"kind": "tomography", "data": "a.tif"})


def test_stacks_with_one_directory_each(lab):
    with tifffile.TiffWriter(lab / "a.tif") as file:
        file.write(STACK[0])
        file.write(STACK[1:], truncate=True)
    assert_reads(lab, "a.tif", STACK)


def test_imagej_calibration(lab):
    signed = {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(lab / "a.tif", STACK, imagej=True, metadata=signed)
    assert_reads(lab, "a.tif", STACK - 32768.0)
    tifffile.imwrite(lab / "a.tif", STACK, imagej=True, metadata={**signed, "cf": 4})
    assert "calibration" in refusal(lab, "a.tif")
    assert_reads(lab, "a.tif", STACK, pixels="stored")


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_palettes(lab, name, mode):
    image = Image.fromarray(GREY, "P")
    colours = RANDOM.integers(0, 256, (256, 3))
    image.putpalette((colours[:, [0, 0, 0]] if mode == "L" else colours).ravel().tolist())
    image.save(lab / name)
    assert_reads(lab, name, np.array(image.convert(mode)))
    assert_reads(lab, name, GREY, pixels="stored")


@pytest.mark.parametrize("place", ["before", "above", "after", "mask"])
def test_thumbnails_are_passed_over(lab, place):
    with tifffile.TiffWriter(lab / "a.tif") as file:
        if place in ("before", "above"):
            file.write(GREY[::4, ::4], subfiletype=1, subifds=int(place == "above"), metadata=None)
        file.write(GREY, metadata=None)
        if place == "after":
            file.write(GREY[::4, ::4], subfiletype=1, metadata=None)
        if place == "mask":
            file.write(GREY > 9, subfiletype=4, photometric="mask", metadata=None)
    assert_reads(lab, "a.tif", GREY)


@pytest.mark.parametrize(
    ("photometric", "extras", "kept"),
    [
        ("minisblack", [0], [0, 1]),
        ("minisblack", [2], [0]),
        ("rgb", [0], [0, 1, 2, 3]),
        ("rgb", [1, 0], [0, 1, 2, 4]),
    ],
)
def test_only_alpha_is_left_out(lab, photometric, extras, kept):
    values = STACK[: len(extras) + (3 if photometric == "rgb" else 1)].transpose(1, 2, 0)
    options = {"photometric": photometric, "extrasamples": extras, "planarconfig": "contig"}
    tifffile.imwrite(lab / "a.tif", values, **options)
    assert_reads(lab, "a.tif", values[..., kept].squeeze())


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(lab, orientation):
    turns = Image.Transpose
    turn = [
        *(None, turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM),
        *(turns.TRANSPOSE, turns.ROTATE_270, turns.TRANSVERSE, turns.ROTATE_90),
    ][orientation - 1]
    image = Image.fromarray(GREY)
    shown = GREY if turn is None else np.array(image.transpose(turn))
    exif = Image.Exif()
    exif[274] = orientation
    image.save(lab / "a.png", exif=exif)
    assert_reads(lab, "a.png", shown)
    tags = [(274, "H", 1, orientation, False)]
    tifffile.imwrite(lab / "a.tif", np.stack([GREY, GREY // 2]), extratags=tags)
    assert_reads(lab, "a.tif", np.stack([shown, shown // 2]))


def test_a_picture_comes_out_as_it_was_shown(lab):
    problem = {"kind": "deblur", "psf": {"gaussian": 1}}
    lab.save(plain=GREY)
    clean = lab.solve({**problem, "image": "plain.npy"}, 3, expect=None, stop={"steps": 0})
    tags = [(274, "H", 1, 4, False)]
    tifffile.imwrite(lab / "a.tif", 255 - GREY[::-1], photometric="miniswhite", extratags=tags)
    lab.solve({**problem, "image": "a.tif"}, 3, expect=None, stop={"steps": 0})
    np.testing.assert_array_equal(tifffile.imread(lab / "out/x.tif"), clean.x)
    assert "problem.pixels" in refusal(lab, "a.tif")
    assert_reads(lab, "a.tif", GREY, pixels="shown")
    assert_reads(lab, "a.tif", 255 - GREY, pixels="stored")


def test_what_cannot_be_honoured_is_named(lab):
    image = Image.fromarray(GREY)
    image.convert("CMYK").save(lab / "a.tif")
    assert "PhotometricInterpretation = 5" in refusal(lab, "a.tif")
    tifffile.imwrite(lab / "a.tif", STACK, volumetric=True, tile=(2, 16, 16))
    assert "ImageDepth" in refusal(lab, "a.tif")
    tifffile.imwrite(lab / "a.tif", GREY, extratags=[(42113, "s", 0, "0", True)])
    assert "GDAL_NODATA" in refusal(lab, "a.tif")
    tifffile.imwrite(lab / "a.tif", GREY, extratags=[(42112, "s", 0, '<I role="scale">2', True)])
    assert "GDAL_METADATA" in refusal(lab, "a.tif")
    tifffile.imwrite(lab / "a.tif", GREY, extratags=[(42113, "s", 0, "nan", True)])
    assert_reads(lab, "a.tif", GREY)
    image.save(lab / "a.png", save_all=True, append_images=[Image.fromarray(GREY // 2)])
    assert "animated" in refusal(lab, "a.png")
