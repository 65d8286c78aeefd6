"""Against ASTRA's CPU algorithms, on synthetic scans."""

import astra
import numpy as np
from collections.abc import Iterator
from harness import (
    AGAINST_PEER,
    Job,
    Table,
    faster,
    first_reaching,
    result_array,
    seconds_to,
    solve,
    timed,
)
from itertools import islice
from synthetic import Array, ellipse_image, ellipse_sinogram, relative_error, with_noise

SCAN: Job = {"problem.kind": "tomography", "problem.data": "y.npy", "problem.angles.to": 180}
PLAIN_SCAN: Job = {**SCAN, "prior.kind": "none"}
SCAN_SEARCH: Job = {
    **PLAIN_SCAN,
    "problem.truth": "x.npy",
    "stop.epochs": 8,
    "output.history_every": 0.1,
}


def half_turn(views: int) -> Array:
    return np.arange(views) * np.pi / views


def make_projector(size: int, views: int) -> int:
    rays = astra.create_proj_geom("parallel", 1, size, half_turn(views))
    return int(astra.create_projector("linear", rays, astra.create_vol_geom(size, size)))


def astra_algorithm(sinogram: Array, size: int, **settings: object) -> tuple[int, int]:
    """The ids of an algorithm on a half turn, and of its image."""
    projector = make_projector(size, len(sinogram))
    image = astra.data2d.create("-vol", astra.projector.volume_geometry(projector), 0)
    data = astra.data2d.create("-sino", astra.projector.projection_geometry(projector), sinogram)
    ids = {"ProjectorId": projector, "ProjectionDataId": data, "ReconstructionDataId": image}
    return astra.algorithm.create({**settings, **ids}), image


def astra_run(
    name: str, sinogram: Array, truth: Array, chunk: int
) -> Iterator[tuple[float, float]]:
    """The seconds that each `chunk` of non-negative iterations takes, and the error after it."""
    algorithm, image = astra_algorithm(sinogram, len(truth), type=name, option={"MinConstraint": 0})
    while True:
        seconds = timed(lambda: astra.algorithm.run(algorithm, chunk))
        yield seconds, relative_error(astra.data2d.get(image), truth)


def save_exact_scan() -> tuple[Array, Array]:
    """512², 360 views, from ASTRA's own projector: five of its sweeps then get far."""
    truth = ellipse_image(512)
    sinogram = astra.create_sino(truth, make_projector(512, 360))[1]
    np.save("x", truth)
    np.save("y", sinogram)
    return sinogram, truth


def save_noisy_scan() -> tuple[Array, Array]:
    """512², 360 views, in closed form with 1% noise. Only the sinogram is saved."""
    sinogram = with_noise(ellipse_sinogram(512, half_turn(360)), 0.01, 0)
    np.save("y", sinogram)
    return sinogram, ellipse_image(512)


def speed() -> Table:
    yield AGAINST_PEER
    exact, truth = save_exact_scan()
    for name, sinogram, keys in [
        ("exact data", exact, {"noise.estimate": False}),
        ("closed-form data", ellipse_sinogram(512, half_turn(360)), {}),
    ]:
        np.save("y", sinogram)
        times, errors = zip(*islice(astra_run("SART", sinogram, truth, 360), 5), strict=True)
        job = {**SCAN_SEARCH, **keys}
        ours = seconds_to(job, "error", errors[-1])
        yield faster(f"{name}: to SART's five-sweep error of {errors[-1]:.3f}", ours, sum(times))
        one, many = (
            first_reaching(solve({**job, "stop.epochs": 16}, n), "error", errors[-1])
            for n in (1, 16)
        )
        yield [
            f"{name}: equations of 15 workers, and of one",
            str(many),
            str(one),
            f"{many / one:.2f}×",
        ]


def whole_job() -> Table:
    """From file to file, with the search for the weight."""
    yield ["measure", "psgd_mpi", "against", "ratio"]
    sinogram, truth = save_noisy_scan()
    times, errors = zip(*islice(astra_run("SART", sinogram, truth, 360), 5), strict=True)

    def wall(ranks: int, threads: int = 1) -> float:
        return min(
            float(solve({**SCAN, "parallel.threads": threads}, ranks)["wall"]) for _ in range(3)
        )

    one = wall(1)
    yield faster("the whole job; five sweeps of SART", one, sum(times))
    ours = relative_error(result_array("x"), truth)
    yield [
        "its error; their best",
        f"{ours:.3f}",
        f"{min(errors):.3f}",
        f"{ours / min(errors):.0%}",
    ]
    yield faster("two threads; one", wall(1, 2), one)
    yield faster("two workers under mpirun; one", wall(3), wall(2))


def stopping() -> Table:
    yield ["scan", "noise", "estimate / noise", "ASTRA's best error", "no prior", "the default"]

    def best(name: str, sinogram: Array, truth: Array, chunk: int) -> float:
        least = np.inf
        for _, error in islice(astra_run(name, sinogram, truth, chunk), 80):
            if error > 1.02 * least:
                break
            least = min(least, error)
        return least

    truth = ellipse_image(128)
    np.save("x", truth)
    for views in (180, 60, 30):
        exact = ellipse_sinogram(128, half_turn(views))
        for level in (0.005, 0.02, 0.05):
            sinogram = with_noise(exact, level, 1)
            np.save("y", sinogram)
            plain, ours = (solve({**job, "problem.truth": "x.npy"}) for job in (PLAIN_SCAN, SCAN))
            peer = min(best("SIRT", sinogram, truth, 10), best("SART", sinogram, truth, views // 3))
            figures = [
                ours["delta"] / level / np.linalg.norm(exact),
                peer,
                plain["error"],
                ours["error"],
            ]
            yield [f"128², {views} views", f"{level:.1%}", *(f"{value:.3f}" for value in figures)]
