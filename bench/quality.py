"""The tables of docs/method.md and docs/priors.md."""

import numpy as np
import skimage.io
import subprocess
import tomllib
from harness import BIN, ROOT, Job, Table, duration, result_array, solve, write_job
from pathlib import Path
from scenes import UNSEEN
from skimage.transform import resize
from synthetic import Array, aligned_problem, with_noise

COMPARED = (
    "scan of a horse, 20 views, 1%",
    "scan of a retina, 50 views, 0.3%",
    "scan of a smooth field, 120 views, 5%",
    "scan of ellipses, 140°, 3%",
    "text, shake 9, 2%",
)


def shipped(name: str) -> Job:
    path = ROOT / "jobs" / name
    sections = tomllib.loads(path.read_text().replace('"../', f'"{path.parent}/../'))
    return {
        f"{section}.{key}": value
        for section in sections
        for key, value in sections[section].items()
    }


def methods() -> Table:
    yield ["method", "stop", "epochs", "relative error"]
    for name in ("psgd", "plwk", "plw", "sgd", "landweber_kaczmarz", "landweber"):
        result = solve(shipped(f"methods/{name}.toml"))
        yield [
            f"`{result['method']}`",
            result["stop_reason"],
            str(result["epochs"]),
            f"{result['error']:.3f}",
        ]


PRIORS = {name: {"prior.kind": name} for name in ("none", "tv", "relu", "unet")}


def save_strip(name: str, images: list[Array], white: float) -> None:
    strip = np.hstack([resize(image, (384, 384), order=0) for image in images]) / white
    skimage.io.imsave(ROOT / f"build/{name}.png", (255 * strip.clip(0, 1)).astype("u1"))


def draw_defaults() -> None:
    """The picture of the README."""
    subprocess.run(
        [BIN / "psgd_mpi", "preview", write_job(shipped("scan.toml")), "-o", "fbp.tif"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    images = []
    for job, before in (("scan", Path("fbp.tif")), ("deblur", ROOT / "data/blurred.png")):
        solve(shipped(f"{job}.toml"))
        pair = [skimage.io.imread(before).squeeze(), result_array("x").squeeze()]
        images += [own / np.quantile(pair[1], 0.99) for own in pair]
    save_strip("defaults", images, 0.7)


def draw_priors() -> None:
    """The picture of docs/priors.md."""
    images = []
    for keys in PRIORS.values():
        solve({**shipped("phantom.toml"), **keys})
        images.append(result_array("x"))
    save_strip("priors", images, 0.6)


def priors() -> Table:
    """On scenes of the gallery's unseen half."""
    draw_defaults()
    draw_priors()
    unet = PRIORS["unet"]
    yield ["PSNR in dB, and time", *(f"`{name}`" for name in PRIORS), "`unet` in a subspace"]
    for name in COMPARED:
        scene = UNSEEN[name]()
        jobs = [scene.job | keys for keys in PRIORS.values()]
        if "scan" in name:
            Path("ellipses.h5").unlink(missing_ok=True)
            command = ["pretrain", write_job(scene.job | unet), "-o", "ellipses.h5"]
            subprocess.run([BIN / "psgd_mpi", *command], check=True, capture_output=True)
            jobs.append(scene.job | unet | {"prior.subspace": "ellipses.h5"})
        cells = []
        for job in jobs:
            seconds = solve(job)["seconds"]["solve"]
            cells.append(f"{scene.psnr(result_array('x')):.1f}, {duration(seconds)}")
        yield [name, *cells, *[""] * (5 - len(cells))]


def rates() -> Table:
    yield ["network", "slope for ν = 1 (theory 0.50)", "slope for ν = 2 (theory 0.67)"]

    def slope(smoothness: int, prior: Job) -> str:
        matrix, truth, levels = aligned_problem(smoothness)
        np.savez("problem", A=matrix, x=truth)
        job = {"problem.kind": "linear", "problem.matrix": "problem.npz:A", "problem.rhs": "b.npy"}
        job |= {"problem.truth": "problem.npz:x", "prior.kind": "relu"}
        errors = []
        for level in levels:
            np.save("b", with_noise(matrix @ truth, level, 0))
            noise = {"noise.delta": float(level * np.linalg.norm(matrix @ truth))}
            errors.append(
                solve({**job, **prior, **noise, "stop.patience": False, "stop.epochs": 2000})[
                    "error"
                ]
            )
        return f"{np.polyfit(np.log(levels), np.log(errors), 1)[0]:.2f}"

    linearised: Job = {"prior.linearized": True, "prior.init_scale": 1e-6}
    networks: dict[str, Job] = {
        f"{count} channels": {"prior.channels": count} for count in (8, 32, 128, 512)
    }
    for name, prior in {"linearised": linearised, **networks}.items():
        yield [name, slope(1, prior), slope(2, prior)]
