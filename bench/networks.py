"""Against PyTorch, scikit-learn and Vowpal Wabbit."""

import gzip
import numpy as np
import os
import pandas as pd
import subprocess
import synthetic_gas
import torch
from harness import (
    AGAINST_PEER,
    MNIST,
    MNIST_SEARCH,
    Job,
    Table,
    duration,
    faster,
    first_reaching,
    peak_memory,
    seconds_to,
    solve,
    stepping_seconds,
    timed,
)
from pathlib import Path
from scaling import simulated
from sklearn.linear_model import SGDRegressor
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
from torch.nn import functional

torch.set_num_threads(1)

FASHION: Job = {
    key: Path("/usr/share/datasets/fashion-mnist", value.name) if isinstance(value, Path) else value
    for key, value in MNIST.items()
}


class TorchMnist:
    """784-64-10 on centred pixels that are in memory already, with cross-entropy."""

    def __init__(self) -> None:
        def read(key: str, offset: int) -> Tensor:
            content = gzip.decompress(MNIST[f"problem.{key}"].read_bytes())
            return torch.tensor(np.frombuffer(content, np.uint8, offset=offset))

        images, tests = (read(key, 16).view(-1, 784) / 255 for key in ("inputs", "test_inputs"))
        self.images, self.tests = images - images.mean(0), tests - images.mean(0)
        self.labels, self.test_labels = read("targets", 8).long(), read("test_targets", 8).long()

    def start(self, name: str, rate: float, seed: int) -> None:
        torch.manual_seed(seed)
        self.model = nn.Sequential(nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 10))
        weights = self.model.parameters()
        if name == "Adam":
            self.optimiser = torch.optim.Adam(weights, rate, fused=True)
        else:
            self.optimiser = torch.optim.SGD(weights, rate, 0.9 * (name == "momentum"), fused=True)

    def train(self, rows: Tensor, batch: int) -> None:
        for some in rows.split(batch):
            self.optimiser.zero_grad()
            outputs = self.model(self.images.index_select(0, some))
            functional.cross_entropy(outputs, self.labels[some]).backward()
            self.optimiser.step()

    def seconds_to_97(self, setting: tuple[str, float, int], seed: int) -> float:
        """Training time only; the accuracy is looked at ten times an epoch."""
        name, rate, batch = setting
        self.start(name, rate, seed)
        seconds = 0.0
        while seconds < 3:
            for rows in torch.randperm(60000).split(6144):
                seconds += timed(lambda: self.train(rows, batch))  # noqa: B023
                with torch.no_grad():
                    if (
                        self.model(self.tests).argmax(1) == self.test_labels
                    ).float().mean() >= 0.97:
                        return seconds
        return np.inf


def mnist() -> Table:
    yield AGAINST_PEER
    peer = TorchMnist()
    peer.start("SGD", 0.01, 0)
    single = min(timed(lambda: peer.train(torch.arange(2000), 1)) / 2000 for _ in range(3))
    ours = min(stepping_seconds(MNIST, 60_000) / 60_000 for _ in range(3))
    yield faster("a step in the first epoch; PyTorch at batch 1", ours, single)

    rates = {"SGD": (0.5, 1.0), "momentum": (0.1, 0.2, 0.4), "Adam": (0.005, 0.01)}
    settings = [
        (name, rate, batch) for name in rates for rate in rates[name] for batch in (128, 256, 512)
    ]
    shortlist = sorted(settings, key=lambda setting: peer.seconds_to_97(setting, 0))[:3]
    best, (name, rate, batch) = min(
        (float(np.median([peer.seconds_to_97(setting, seed) for seed in range(5)])), setting)
        for setting in shortlist
    )
    ours = seconds_to(MNIST_SEARCH, "test_accuracy", 0.97, seeds=5)
    yield faster(
        f"to 97%; PyTorch's best of {len(settings)}: {name} {rate}, batch {batch}", ours, best
    )


def ranks() -> Table:
    """Workers in one process, on a seeded schedule; and then on the simulated clock."""
    yield ["workers", "MNIST", "its epochs", "Fashion-MNIST", "its epochs"]
    for workers in (1, 15, 63):
        cells = []
        for job in (MNIST, FASHION):
            runs = [solve({**job, "parallel.workers": workers, "method.seed": k}) for k in range(3)]
            accuracy, epochs = np.mean(
                [(run["test"]["accuracy"], run["epochs"]) for run in runs], 0
            )
            cells += [f"{accuracy:.2%}", f"{epochs:.0f}"]
        yield [str(workers), *cells]
    yield []
    yield ["workers", "epochs to 97%", "simulated time", "both with `anneal = false`"]
    for workers in (1, 4, 15):
        cells = []
        for anneals in (True, False):
            job = {**MNIST, "method.anneal": anneals}
            step = stepping_seconds(job, 180_000) / 180_000
            search = {"parallel.workers": workers, "stop.epochs": 14, "output.history_every": 0.25}
            steps = first_reaching(solve(job | search), "test_accuracy", 0.97)
            timing = {"stop.steps": steps, "output.history_every": 1e9}
            cells += [f"{steps / 60_000:.1f}", duration(simulated(job | timing, workers, step)[0])]
        yield [str(workers), *cells[:2], ", ".join(cells[2:])]


FEATURES = [4, *range(6, 19)]
GAS: Job = {
    "problem.kind": "network",
    "problem.task": "regress",
    "problem.table": "gas.txt",
    "problem.features": FEATURES,
    "problem.target": 19,
}


def table() -> Table:
    yield AGAINST_PEER
    synthetic_gas.write(Path("gas.txt"), synthetic_gas.ROWS, 0)
    ours = min((solve(GAS) for _ in range(2)), key=lambda result: result["wall"])
    columns = [number - 1 for number in [*FEATURES, 19]]
    arrays = []

    def load() -> None:
        values = pd.read_csv(
            "gas.txt", sep=r"\s+", skiprows=1, header=None, usecols=columns
        ).to_numpy()
        arrays.extend(
            [
                np.ascontiguousarray(StandardScaler().fit_transform(values[:, :-1])),
                values[:, -1].copy(),
            ]
        )

    loading = timed(load)
    inputs, target = arrays
    model = SGDRegressor(max_iter=1, tol=None, penalty=None)
    epoch = timed(lambda: model.fit(inputs, target))
    yield faster("least squares; an epoch of SGDRegressor", ours["seconds"]["solve"], epoch)
    yield faster("file to model; pandas and scikit-learn", ours["wall"], loading + epoch)

    # Vowpal Wabbit gets its own format, scaled and shuffled, and then its binary cache.
    order = np.random.default_rng(0).permutation(len(target))
    line = "%.4f | " + " ".join(f"{k}:%.4f" for k in range(len(FEATURES))) + "\n"
    with open("gas.vw", "w") as file:
        for rows in np.array_split(order, 200):
            block = np.column_stack([target[rows] / target.std(), inputs[rows]])
            file.write(line * len(rows) % tuple(block.ravel().tolist()))
    script = "import vowpalwabbit; vowpalwabbit.Workspace('--quiet -c -d gas.vw').finish()"
    vw = [os.environ["PSGD_VW_PYTHON"], "-c", script]
    from_text, from_cache = (timed(lambda: subprocess.run(vw, check=True)) for _ in range(2))
    yield faster("file to model; Vowpal Wabbit from its own text", ours["wall"], from_text)
    yield faster("file to model; Vowpal Wabbit from its cache", ours["wall"], from_cache)

    design = np.column_stack([inputs, np.ones(len(target))])
    exact = np.std(design @ np.linalg.solve(design.T @ design, design.T @ target) - target)
    spread = solve(GAS, 8)
    theirs = f"{np.sqrt(np.mean((model.predict(inputs) - target) ** 2)) / exact:.4f}"
    mine = " and ".join(f"{result['train']['rmse'] / exact:.4f}" for result in (ours, spread))
    yield ["RMSE over least squares' at 1 and 8 ranks; scikit-learn", mine, theirs, ""]
    yield ["memory of all 8 ranks", f"{sum(peak_memory(spread)) / 1e6:.0f} MB", "", ""]


class TorchUnet(nn.Module):
    """The network of src/priors/generators/unet.cpp."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv2d(16, 16, 3, padding=1, bias=False) for _ in range(7)
        )
        self.biases = nn.Parameter(torch.zeros(7, 16))
        self.mix = nn.Conv2d(16, 1, 1, bias=False)

    def block(self, index: int, values: Tensor) -> Tensor:
        # On one image this is instance normalisation, and faster than PyTorch's own.
        values = self.convolutions[index](values)
        values = functional.batch_norm(values, None, None, None, self.biases[index], True)
        return functional.leaky_relu(values, 0.2, inplace=True)

    def forward(self, values: Tensor) -> Tensor:
        skips = [self.block(0, values)]
        for index in (1, 2):
            skips.append(self.block(index, functional.avg_pool2d(skips[-1], 2)))
        values = self.block(3, skips[-1])
        for index in (4, 5, 6):
            larger = functional.interpolate(values + skips.pop(), scale_factor=2, mode="bilinear")
            values = self.block(index, larger)
        return self.mix(values)


def unet() -> Table:
    yield AGAINST_PEER

    def peer_step(layout: torch.memory_format) -> float:
        network = TorchUnet().to(memory_format=layout)
        noise = torch.randn(1, 16, 64, 64).to(memory_format=layout)
        optimiser = torch.optim.SGD(network.parameters(), 1e-6, fused=True)

        def steps() -> None:
            for _ in range(50):
                optimiser.zero_grad()
                network(noise).square().sum().backward()
                optimiser.step()

        return min(timed(steps) / 50 for _ in range(3))

    job = {
        "problem.kind": "tomography",
        "problem.truth": "shepp-logan",
        "problem.angles.to": 180,
        "problem.angles.count": 30,
        "simulate.noise": 0.02,
        "prior.kind": "unet",
        "stop.discrepancy": False,
    }
    ours = min(stepping_seconds(job, 100) / 100 for _ in range(3))
    peer = min(map(peer_step, (torch.contiguous_format, torch.channels_last)))
    yield faster("a step at 128², ours with its 30 views; PyTorch without them", ours, peer)
