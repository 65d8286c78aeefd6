"""The tables of docs/method.md and docs/priors.md."""

import numpy as np
import shutil
import subprocess
import tomllib
from harness import BIN, DATA, ROOT, Job, Table, duration, solve, write_job
from synthetic import aligned_problem, ellipse_image, with_noise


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


def priors() -> Table:
    """Leaves the pictures of docs/priors.md in build/."""
    yield ["problem", "prior", "PSNR in dB", "passes", "time"]
    scan = {key: value for key, value in shipped("phantom.toml").items() if key != "problem.angles"}
    scan |= {"problem.angles.to": 180, "problem.angles.count": 30}
    photo = {"problem.kind": "deblur", "problem.truth": DATA / "images/camera.png"}
    photo |= {"problem.psf.gaussian": 1.5, "simulate.noise": 0.01}
    relu, unet = {"prior.kind": "relu"}, {"prior.kind": "unet"}
    subprocess.run(
        [BIN / "psgd_mpi", "pretrain", write_job(scan | unet), "-o", "ellipses.h5"],
        check=True,
        capture_output=True,
    )
    brightness = {"phantom": np.sqrt(np.mean(ellipse_image(128) ** 2)), "photograph": 148.6 / 255}
    for problem, name, job in [
        ("phantom", "none", scan),
        ("phantom", "relu", scan | relu),
        ("phantom", "relu by landweber", scan | relu | {"method.name": "landweber"}),
        ("phantom", "relu linearized", scan | relu | {"prior.linearized": True}),
        ("phantom", "unet", scan | unet),
        ("phantom", "subspace", scan | unet | {"prior.subspace": "ellipses.h5"}),
        ("photograph", "none", photo),
        ("photograph", "relu", photo | relu),
    ]:
        result = solve(job)
        shutil.copy("out/x.png", ROOT / f"build/{problem}_{name.replace(' ', '_')}.png")
        psnr = -20 * np.log10(result["error"] * brightness[problem])
        yield [
            problem,
            name,
            f"{psnr:.1f}",
            f"{result['epochs']:.0f}",
            duration(result["seconds"]["solve"]),
        ]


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
