"""Synthetic scans in closed form, as a detector would count them."""

import numpy as np
from synthetic import ellipse_image, ellipse_sinogram, relative_error, scattered_ellipses

SIZE, BEAM, DENSITY = 96, 1e4, 0.02
BODY = [(1, 0.72, 0.58, 0.06, -0.05, 25), *scattered_ellipses(5, 0.17, 0.5, 4)]
HALF, FULL = np.arange(120) * 1.5, np.arange(180) * 2.0
RAW = {"kind": "tomography", "data": "y.npy", "flat": BEAM, "angles": {"to": 180}}
LINES = {"kind": "tomography", "data": "y.npy", "values": "attenuation", "angles": {"to": 180}}
FAN = {"geometry": "fan", "source_to_origin": 200, "source_to_detector": 300, "detector_pixel": 1.5}


def lines(ellipses=BODY, degrees=HALF, detectors=SIZE, center=None, fan=False):
    """Each detector has its width."""
    center = (detectors - 1) / 2 if center is None else center
    beam = (1.5, (200, 300)) if fan else (1, None)
    rays = (
        ellipse_sinogram(SIZE, np.radians(degrees), ellipses, detectors, center + part, *beam)
        for part in (-1 / 3, 0, 1 / 3)
    )
    return DENSITY * sum(rays) / 3


def counts(attenuation, beam=BEAM, seed=0):
    return np.random.default_rng(seed).poisson(beam * np.exp(-attenuation)).astype(float)


def middle(image, size):
    first = (image.shape[-1] - size) // 2
    return image[..., first : first + size, first : first + size]


def error(x, ellipses=BODY):
    size = min(SIZE, x.shape[-1])
    return relative_error(middle(x, size), DENSITY * middle(ellipse_image(SIZE, ellipses), size))
