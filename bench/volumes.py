"""Stacks against ASTRA, cones against Plastimatch and FDK, and a whole synchrotron scan."""

import astra
import h5py
import heapq
import numpy as np
import os
import subprocess
from harness import BIN, Job, Table, duration, faster, peak_memory, result_array, solve, timed
from imaging import PLAIN_SCAN, SCAN, astra_algorithm, astra_run, half_turn
from synthetic import Array, ellipse_image, ellipse_sinogram, relative_error, with_noise
from synthetic_volumes import PEBBLES, Cone, ellipsoid_volume, slice_of
from typing import Any

HEADING = ("measure", "psgd_mpi", "against", "ratio")


def save_stack(slices: int, size: int = 512, views: int = 360) -> list[Any]:
    """Through the pebbles, with 1% noise. Returns each slice's ellipses."""
    cuts = [slice_of(PEBBLES, z) for z in np.linspace(0.5, -0.5, slices)]
    data = np.lib.format.open_memmap("y.npy", "w+", np.float32, (views, slices, size))
    for k, cut in enumerate(cuts):
        data[:, k] = with_noise(ellipse_sinogram(size, half_turn(views), cut), 0.01, k)
    return cuts


def epoch_seconds(job: Job, epochs: int) -> float:
    """Of the quickest one but the first, with its evaluation if the method needs one."""
    history = solve({**job, "stop.epochs": epochs})["history"]
    return float(
        np.min((np.diff(history["seconds"]) / np.diff(history["step"]))[1:])
        * history["step"][-1]
        / epochs
    )


def filtered_back_projection(sinogram: Array, name: str) -> tuple[float, Array]:
    algorithm, image = astra_algorithm(sinogram, sinogram.shape[1], type="FBP", FilterType=name)
    return timed(lambda: astra.algorithm.run(algorithm)), astra.data2d.get(image)


def sweeps() -> Table:
    yield HEADING
    plain = {**PLAIN_SCAN, "stop.discrepancy": False, "stop.patience": False}
    for slices in (16, 1):
        save_stack(slices)
        sinogram = np.load("y.npy")[:, 0]
        peer = min(next(astra_run("SART", sinogram, np.ones((512, 512)), 360))[0] for _ in range(3))
        for name, job in [
            ("plain steps, evaluated", plain),
            ("total variation", {**SCAN, "prior.weight": 80}),
        ]:
            ours = epoch_seconds(job, 4) / slices
            yield faster(f"a sweep of each of {slices}, {name}; SART", ours, peer)


def stack() -> Table:
    yield HEADING
    cuts = save_stack(64)
    ours = solve(SCAN)["wall"]
    x, data, picks = result_array("x"), np.load("y.npy"), range(2, 64, 12)
    truth = np.stack([ellipse_image(512, cuts[k]) for k in picks])
    times, errors = [], []
    for name in ("ram-lak", "shepp-logan", "cosine", "hamming", "hann", "blackman", "parzen"):
        found = [filtered_back_projection(data[:, k], name) for k in picks]
        times += [seconds for seconds, _ in found]
        errors.append(relative_error(np.stack([image for _, image in found]), truth))
    yield faster(
        "the whole job on 64 slices; FBP of them, twice", ours, 128 * float(np.median(times))
    )
    error = relative_error(x[picks], truth)
    yield [
        "its error; the best filter's",
        f"{error:.4f}",
        f"{min(errors):.4f}",
        f"{error / min(errors):.0%}",
    ]


def slabs() -> Table:
    yield HEADING
    save_stack(64)
    low = solve(SCAN, 3)
    save_stack(512)
    tall, alone = solve(SCAN, 3), solve(SCAN, 2)
    yield [
        "time at 3 ranks: 512 slices; 64",
        duration(tall["wall"]),
        duration(low["wall"]),
        f"{tall['wall'] / low['wall']:.2f}×",
    ]
    for rank, (more, less) in enumerate(zip(peak_memory(tall), peak_memory(low), strict=True)):
        yield [
            f"memory of rank {rank}",
            f"{more / 1e6:.0f} MB",
            f"{less / 1e6:.0f} MB",
            f"{more / less:.2f}×",
        ]
    yield faster("512 slices: two workers; one", tall["wall"], alone["wall"])


def plastimatch_seconds(size: int) -> float:
    """For a view, forward and back, without its start and its files of the volume."""

    def run(command: str) -> float:
        words = [word.replace(",", " ") for word in command.split()]
        return timed(
            lambda: subprocess.run(["plastimatch", *words], check=True, capture_output=True)
        )

    cube = f"{size},{size},{size}"
    run(
        f"synth --pattern sphere --dim {cube} --volume-size {cube} --background 0"
        f" --foreground 1000 --radius {size / 3} --output v.mha"
    )
    forward, back = [], []
    for views in (2, 10):
        os.mkdir(f"p{views}")
        common = f"drr -a {views} -N {360 / views} --sad 726 --sid 1089 -r {size},{size}"
        common += f" -z {1.5 * size},{1.5 * size} -t pfm -O p{views}/ -I v.mha"
        forward.append([run(f"{common} -i {algorithm}") for algorithm in ("uniform", "exact")])
        back.append(
            [
                run(f"fdk -I p{views} -O r.mha -r {cube} -z {cube} -f none -X {flavour}")
                for flavour in "bcd"
            ]
        )
    return float(np.diff(forward, axis=0).min() + np.diff(back, axis=0).min()) / 8


def cone_job(cone: Cone, views: Array) -> Job:
    return {
        "problem.data": views.astype(np.float32),
        **{f"problem.{key}": value for key, value in cone.keys().items()},
    }


def cone() -> Table:
    yield HEADING
    ours = float(subprocess.check_output([BIN / "bench_kernels", "cone"]))
    yield faster("a view of 256³, forward and back; Plastimatch", ours, plastimatch_seconds(256))

    small = Cone(128, 10, np.arange(90) * 4.0)
    views, truth = with_noise(small.views(), 0.01, 0), ellipsoid_volume(128)
    one = solve(cone_job(small, views))
    error = relative_error(result_array("x"), truth)
    peer = min(
        relative_error(small.feldkamp(views, window), truth)
        for window in ("ramp", "shepp-logan", "hann")
    )
    yield [
        "128³ from 90 views, 1% noise: error; FDK's best",
        f"{error:.4f}",
        f"{peer:.4f}",
        f"{error / peer:.0%}",
    ]
    yield ["its whole job", duration(one["wall"]), "", ""]
    many = solve(cone_job(small, views), 16)
    yield [
        "its equations on 15 workers; on one",
        str(many["steps"]),
        str(one["steps"]),
        f"{many['steps'] / one['steps']:.2f}×",
    ]

    large = Cone(256, 10, np.arange(90) * 4.0)
    job = {**cone_job(large, large.views()), "prior.weight": 10, "stop.epochs": 2}
    part, whole = (max(peak_memory(solve(job, ranks))[1:]) for ranks in (9, 2))
    yield [
        "256³: memory of the largest of 8 workers; of one",
        f"{part / 1e6:.0f} MB",
        f"{whole / 1e6:.0f} MB",
        f"{part / whole:.0%}",
    ]


def measured_costs() -> dict[str, float]:
    """In seconds for a slice of 2048² with 1,800 views, and in epochs."""
    costs = {}
    for slices in (16, 1):
        # The cost goes with the views, so a quarter of them will do.
        save_stack(slices, 2048, 450)
        costs[f"epoch of {slices}"] = (
            4 * epoch_seconds({**SCAN, "prior.weight": 300, "problem.center": 1023.5}, 2) / slices
        )
    costs["load"] = (
        4 * solve({**SCAN, "stop.epochs": 0, "problem.center": 1023.5})["seconds"]["load"]
    )
    save_stack(1)
    searched = solve(SCAN)
    costs["descent"] = solve({**SCAN, "prior.weight": searched["prior"]["weight"]})["epochs"]
    costs["search"] = searched["epochs"] - costs["descent"]
    # With no step to take, the server does little but hash, store and write.
    save_stack(128)
    idle = solve(
        {**PLAIN_SCAN, "stop.epochs": 0, "problem.rings": False, "problem.zingers": False}, 3
    )
    seconds = idle["seconds"]
    with h5py.File("out/result.h5") as file:
        slices_worth = file["x"].size / 2048**2
    costs["store"] = idle["server"]["busy"] * seconds["solve"] / slices_worth
    costs["files"] = (seconds["total"] - seconds["solve"] - seconds["load"]) / slices_worth
    return costs


def synchrotron() -> Table:
    """The schedule of a run, with measured costs in place of its work."""
    yield ["workers", "slab", "time", "pilot", "slabs", "the server's files"]
    costs, slices = measured_costs(), 2000

    def solving(count: int) -> float:
        # From four on they go abreast, and fewer than 16 gain less.
        together, alone = costs["epoch of 16"], costs["epoch of 1"]
        epoch = (
            count * alone if count < 4 else np.interp(count, [4, 16], [4 * alone, 16 * together])
        )
        return float(count * costs["load"] + costs["descent"] * epoch)

    for workers in (16, 64, 256, 1024):
        pilot = costs["search"] * costs["epoch of 1"] + solving(-(-16 // workers))
        each = -(-(slices - 16) // workers)
        height = -(-each // -(-each // 16))
        left, server = slices - 16, 0.0
        under_way: list[tuple[float, int]] = []
        while left or under_way:
            if left and len(under_way) < workers:
                count = min(height, left)
                heapq.heappush(under_way, (server + solving(count), count))
                left -= count
            else:
                ready, count = heapq.heappop(under_way)
                server = max(server, ready) + count * costs["store"]
        parts = [pilot, server, slices * costs["files"]]
        yield [
            str(workers),
            str(height),
            *(f"{part / 60:.1f} min" for part in [sum(parts), *parts]),
        ]
    yield []
    yield ["cost", "measured"]
    for name, value in costs.items():
        yield [name, f"{value:.0f} epochs" if name in ("search", "descent") else duration(value)]
