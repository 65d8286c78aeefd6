"""Images and scans with defaults only, beside methods that are tuned with the truth."""

import numpy as np
import scipy.sparse.linalg
from collections.abc import Callable, Iterator
from harness import Table, result_array, solve
from scenes import TUNING, UNSEEN, Scene
from synthetic import Array


def peak(quality: Callable[[float], float], first: float, factor: float) -> float:
    """The highest value of a function with one peak, on a geometric ladder."""
    best = quality(first)
    for step in (1 / factor, factor):
        at = first
        while (found := quality(at := at * step)) > best + 0.005:
            best = found
    return best


def roughness(x: Array) -> Array:
    """The gradient of half the sum of the squared differences between neighbours."""
    edged = np.pad(x, [(1, 1), (1, 1)] + [(0, 0)] * (x.ndim - 2), "edge")
    return np.array(4 * x - edged[2:, 1:-1] - edged[:-2, 1:-1] - edged[1:-1, 2:] - edged[1:-1, :-2])


def best_tikhonov(scene: Scene) -> float:
    """With the better of two penalties, on the values and on the gradient."""
    rhs = scene.adjoint(scene.data)
    size = scene.adjoint(scene.forward(np.ones(rhs.shape))).max()
    x = np.zeros(rhs.size)

    def quality(weight: float, penalty: Callable[[Array], Array]) -> float:
        def normal(v: Array) -> Array:
            v = v.reshape(rhs.shape)
            return np.ravel(scene.adjoint(scene.forward(v)) + weight * penalty(v))

        system = scipy.sparse.linalg.LinearOperator((rhs.size, rhs.size), normal, dtype=float)
        x[:] = scipy.sparse.linalg.cg(system, rhs.ravel(), x, rtol=1e-5, maxiter=300)[0]
        return scene.psnr(x.reshape(rhs.shape))

    return max(
        peak(lambda weight: quality(weight, np.array), 0.01 * size, 2),
        peak(lambda weight: quality(weight, roughness), 0.01 * size, 2),
    )


def richardson_lucy(scene: Scene, steps: int = 30) -> float:
    seen = scene.adjoint(np.ones(scene.data.shape))
    x = np.full(seen.shape, scene.data.mean())
    for _ in range(steps):
        x *= scene.adjoint(scene.data.clip(0) / scene.forward(x).clip(1e-12)) / seen.clip(1e-6)
    return scene.psnr(x)


def own_quality(scene: Scene, **keys: object) -> float:
    solve({**scene.job, **keys})
    return scene.psnr(result_array("x"))


def best_weight(scene: Scene, near: float) -> float:
    return peak(lambda weight: own_quality(scene, **{"prior.weight": weight}), near, 1.5)


def plain_quality(scene: Scene) -> float:
    """The better of the open and the reflecting boundary."""
    kinds = [{"problem.boundary": "reflect"}, {}] if "problem.psf" in scene.job else [{}]
    return max(own_quality(scene, **{"prior.kind": "none", **keys}) for keys in kinds)


def compare(scene: Scene) -> tuple[str, list[float]]:
    run = solve(scene.job)
    ours = scene.psnr(result_array("x"))
    trials = result_array("prior/trials")
    many = solve({**scene.job, "parallel.workers": 15})
    difference = scene.psnr(result_array("x")) - ours
    prior = run["prior"]
    chosen = (
        "multiplicative"
        if "multiplicative_steps" in prior
        else "rounded"
        if prior["rounding"]
        else "TV"
    )
    others = [plain_quality(scene), best_tikhonov(scene), richardson_lucy(scene)]
    oracle = best_weight(scene, prior["weight"] or trials[0, 1])
    return chosen, [
        ours,
        oracle,
        *others,
        ours - max(others),
        difference,
        many["steps"] / run["steps"],
    ]


def rows_of(half: str, scenes: dict[str, Callable[[], Scene]]) -> Iterator[list[str]]:
    found = []
    for name, make in scenes.items():
        chosen, figures = compare(make())
        found.append(figures)
        yield [name, chosen, *(f"{value:.1f}" for value in figures[:5]), f"{figures[5]:+.2f}",
               f"{figures[6]:+.2f} dB, {figures[7]:.2f}×"]  # fmt: skip
    means = np.mean(found, axis=0)
    yield [
        f"**mean of {len(found)} {half}**",
        "",
        *(f"{v:.1f}" for v in means[:5]),
        f"{means[5]:+.2f}",
        "",
    ]


def pictures() -> Table:
    yield [
        "PSNR in dB",
        "chosen",
        "default",
        "best TV weight",
        "no prior",
        "best Tikhonov",
        "Richardson-Lucy",
        "over the best of those three",
        "15 workers: change, equations",
    ]
    yield from rows_of("used to choose constants", TUNING)
    yield from rows_of("unseen", UNSEEN)
