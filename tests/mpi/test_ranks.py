"""Real runs under mpirun."""

import csv
import gzip
import numpy as np
import pytest
from lab import FASHION, LINEAR, PLANTS, Result, digits_problem, need, plugin, wait_until
from soak import soak, stored_step


def read_idx(path, offset):
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=offset)


@pytest.mark.parametrize(("ranks", "least"), [(2, 0.976), (3, 0.972), (16, 0.972)])
def test_mnist(lab, shared, ranks, least):
    parallel = {"deterministic": True}
    result = lab.solve(
        digits_problem(shared / "mnist"), ranks, stop={"epochs": 20}, parallel=parallel
    )
    assert result["test"]["accuracy"] >= least
    assert (result["ranks"], result["steps"]) == (ranks, 1_200_000)
    assert sum(worker["steps"] for worker in result["workers"]) == 1_200_000


def test_fashion_mnist(lab):
    need(FASHION.is_dir(), "the package dataset-fashion-mnist")
    assert lab.solve(digits_problem(FASHION), 2, stop={"epochs": 20})["test"]["accuracy"] >= 0.875


def test_a_sorted_file_in_other_units_trains_as_well(lab, shared):
    problem = digits_problem(shared / "mnist")
    labels = read_idx(problem["targets"], 8)
    order = np.argsort(labels, kind="stable")
    train, test = (
        read_idx(problem[key], 16).reshape(-1, 784).astype(np.uint16)
        for key in ("inputs", "test_inputs")
    )
    lab.save(
        images=train[order] * 3 + 900,
        labels=labels[order],
        test=test * 3 + 900,
    )
    sections = {"stop": {"epochs": 20}, "parallel": {"deterministic": True}}
    usual = lab.solve(problem, 16, **sections)
    problem |= {"inputs": "images.npy", "targets": "labels.npy", "test_inputs": "test.npy"}
    assert (
        lab.solve(problem, 16, **sections)["test"]["accuracy"] > usual["test"]["accuracy"] - 0.003
    )


def test_a_rank_holds_only_its_shard(lab, shared):
    def peak(result):
        return max(rank["peak_memory"] for rank in [result["server"], *result["workers"]])

    tiny = peak(lab.solve(PLANTS, 16, stop={"epochs": 1}))
    assert peak(lab.solve(digits_problem(shared / "mnist"), 16, stop={"epochs": 1})) < tiny + 80e6


def test_a_run_moves_between_rank_counts(lab, shared):
    job = lab.write_job(digits_problem(shared / "mnist"), parallel={"deterministic": True})
    for ranks, epochs in [(16, 7), (2, 13.5), (5, 20)]:
        result = lab.run(job, f"stop.epochs={epochs}", ranks=ranks)
    assert "resuming from step 810000" in result.text
    assert result["test"]["accuracy"] >= 0.972


def test_two_ranks_repeat_one_process_bit_for_bit(lab):
    sections = {"stop": {"epochs": 30}}
    alone = lab.solve(PLANTS, **sections)
    lab.solve(PLANTS, 2, **sections).assert_repeats(alone)
    assert not np.array_equal(lab.solve(PLANTS, method={"seed": 1}, **sections).x, alone.x)


@pytest.mark.parametrize("method", ["psgd", "plw", "landweber-kaczmarz"])
def test_more_workers_than_equations(lab, method):
    lab.save(A=[[1.0, 2], [3, -1]], b=[5.0, 1])
    np.testing.assert_allclose(lab.solve(LINEAR, 16, method={"name": method}).x, [1, 2], 1e-6)


def test_a_fault_in_one_shard_ends_all_ranks_with_one_message(lab):
    matrix = np.ones((40, 3))
    matrix[29, 1] = np.inf
    lab.save(A=matrix, b=np.ones(40))
    assert "[29, 1]" in lab.refusal(LINEAR, 16)
    assert "did you mean problem.matrix" in lab.refusal({"kind": "linear", "matrx": "A.npy"}, 3)
    assert "equation 7" in lab.refusal(plugin("faulty", fault="nan", after=3), 16, expect=3)


def test_trace_has_a_line_for_each_update(lab):
    job = lab.write_job(PLANTS, stop={"steps": 777}, parallel={"local_steps": 1, "at_once": 2})
    lab.call(job, "--trace", ranks=3)
    with (lab / "job.out/trace.csv").open() as file:
        lines = list(csv.DictReader(file))
    assert len(lines) == 777 == Result(lab / "job.out")["steps"]
    assert {line["worker"] for line in lines} == {"1", "2"}
    assert all(0 <= float(line["t"]) <= 1 and float(line["residual"]) > 0 for line in lines)


@pytest.mark.parametrize("ranks", [2, 5])
def test_sigusr1_to_mpirun_checkpoints(lab, ranks):
    parallel = {"deterministic": True, "at_once": ranks - 1}
    job = lab.write_job(PLANTS, stop={"epochs": 1e9}, parallel=parallel)
    launcher = lab.start(job, "--out", "out", ranks=ranks)
    wait_until((lab / "out/progress.json").exists)
    launcher.send_signal(10)
    assert launcher.wait(120) == 75
    assert Result(lab / "out")["stop_reason"] == "signal"
    budget = f"stop.epochs={stored_step(lab) // 480 + 3}"
    lab.run(job, budget, ranks=ranks).assert_repeats(lab.run(job, budget, out="whole", ranks=ranks))


def test_short_soak(lab):
    killed, unbroken = soak(lab, 10)
    killed.assert_repeats(unbroken)
