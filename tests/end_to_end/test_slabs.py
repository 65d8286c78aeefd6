"""Tall stacks, which are solved in slabs."""

import h5py
import numpy as np
import os
import pytest
import re
import signal
import tifffile
from lab import Result, wait_until
from ranks import Launch
from synthetic import ellipse_image, ellipse_sinogram, relative_error, with_noise
from synthetic_volumes import PEBBLES, slice_of

STACK = {"kind": "tomography", "data": "y.npy", "angles": {"to": 180}}


def save_stack(lab, slices, size=48, views=60, top=0.9, tilt=0):
    """From air through the object into air. Returns the truth."""
    angles = np.arange(views) * np.pi / views
    cuts = [slice_of(PEBBLES, z) for z in np.linspace(top, -top, slices)]
    centers = (size - 1) / 2 + 0.8 + tilt * (np.arange(slices) - (slices - 1) / 2)
    exact = [ellipse_sinogram(size, angles, cuts[k], center=centers[k]) for k in range(slices)]
    lab.save(y=with_noise(np.stack(exact, 1), 0.02, 0).astype(np.float32))
    return lambda: np.stack([ellipse_image(size, cut) for cut in cuts])


def slab_files(lab):
    return sorted((lab / "out/checkpoint.slabs").glob("*.h5"))


@pytest.mark.parametrize("prior", ["tv", "none"])
@pytest.mark.parametrize("tilt", [0, 0.02])
def test_slabs_are_as_good_as_the_whole_in_every_slice(lab, prior, tilt):
    truth = save_stack(lab, 70, tilt=tilt)()
    whole = lab.solve({**STACK, "slabs": False}, prior={"kind": prior})
    slabs = lab.solve(STACK, prior={"kind": prior})
    assert "pilot" in slabs and "pilot" not in whole
    errors = [np.linalg.norm(own.x - truth, axis=(1, 2)) for own in (slabs, whole)]
    assert np.all(errors[0] < 1.1 * errors[1] + 0.25 * errors[1].max())
    assert np.linalg.norm(errors[0]) < 1.05 * np.linalg.norm(errors[1])
    for key in ("shape", "equations", "unknowns", "epoch_steps"):
        assert slabs[key] == whole[key]
    for key in ("residual", "delta", "center"):
        assert slabs[key] == pytest.approx(whole[key], rel=0.05)
    assert slabs.history["residual"][0] == pytest.approx(whole.history["residual"][0], rel=1e-3)
    assert (slabs.history["step"][-1], slabs.history["residual"][-1]) == pytest.approx(
        (slabs["steps"], slabs["residual"])
    )
    np.testing.assert_array_equal(tifffile.imread(lab / "out/x.tif"), slabs.x)
    assert not (lab / "out/checkpoint.slabs").exists()
    assert "no new work" in lab.run("job.toml").text
    lab.call("report", "out")
    assert "All slices, at row" in (lab / "out/report.html").read_text()


def test_the_borders_do_not_show(lab):
    truth = save_stack(lab, 60, top=0.4)()
    first = lab.solve(STACK, parallel={"slab": 16})
    for parallel in [{"slab": 5}, {"slab": 1}, {"threads": 3}]:
        other = lab.solve(STACK, parallel=parallel)
        assert relative_error(other.x, first.x) < 0.05 * relative_error(first.x, truth)
    with h5py.File(lab / "out/result.h5") as file:
        assert np.all(file["prior/choices"][:, 0] > 0) and len(file["prior/choices"]) == 60


def test_a_noise_level_is_that_of_the_whole_stack(lab):
    save_stack(lab, 40, top=0.4)
    for noise in [{"delta": 50}, {"sigma": 50 / np.sqrt(40 * 48 * 60)}]:
        assert lab.solve(STACK, noise=noise, expect=None)["delta"] == pytest.approx(50, rel=1e-3)


def test_slabs_without_any_value_are_blank(lab):
    save_stack(lab, 80, top=0.4)
    counts = 1e4 * np.exp(-0.02 * np.load(lab / "y.npy"))
    counts[:, :30] = 0
    lab.save(y=counts)
    result = lab.solve({**STACK, "flat": 1e4})
    assert not result.x[:30].any() and np.all(result.x[30:].mean((1, 2)) > 0.004)
    assert result["skipped"]["values"] >= 30 * 48 * 60 and len(result["warnings"]) == 1


@pytest.mark.parametrize("slabs", [True, False])
def test_air_does_not_widen_the_grid_but_a_few_wide_slices_do(lab, slabs):
    angles = np.arange(90) * np.pi / 90
    exact = np.zeros((90, 200, 48))
    exact[:, 100:] = ellipse_sinogram(48, angles, slice_of(PEBBLES, 0))[:, None]
    job = lab.write_job({**STACK, "flat": 1e4, "slabs": slabs}, stop={"epochs": 0})

    def is_wider(seed):
        lab.save(y=np.random.default_rng(seed).poisson(1e4 * np.exp(-0.02 * exact)))
        return "wider than the result" in lab.call(job, "--fresh", expect=None)

    assert not any(is_wider(seed) for seed in range(8))
    exact[:, 121:124] = ellipse_sinogram(48, angles, [(1, 1.3, 1.3, 0, 0, 0)])[:, None]
    assert is_wider(0)


@pytest.mark.parametrize("slabs", [True, False])
def test_rows_in_a_weak_beam_raise_no_doubt(lab, slabs):
    save_stack(lab, 80, top=0.4)
    flat = 1e4 * np.exp(-4.4 * np.linspace(-1, 1, 80) ** 2)[None, :, None] * np.ones(48)
    counts = np.random.default_rng(1).poisson(flat * np.exp(-0.02 * np.load(lab / "y.npy").clip(0)))
    lab.save(y=counts, flat=flat)
    result = lab.solve({**STACK, "flat": "flat.npy", "slabs": slabs})
    assert result["residual"] == pytest.approx(result["goal"], rel=0.25)


def test_a_job_that_needs_all_slices_stays_whole(lab):
    lab.save(x=save_stack(lab, 34)())
    assert "pilot" not in lab.solve({**STACK, "truth": "x.npy"})
    assert "needs all slices" in lab.refusal({**STACK, "truth": "x.npy", "slabs": True})


def test_a_larger_budget_solves_all_slabs_again(lab):
    save_stack(lab, 40)
    job = lab.write_job(STACK)
    assert not lab.run(job, "stop.epochs=0").x.any()
    assert lab.run(job, "stop.epochs=2")["verdict"] == "unfinished"
    longer = lab.run(job, "stop.epochs=5")
    np.testing.assert_array_equal(longer.x, lab.run(job, "stop.epochs=5", out="whole").x)


def test_a_budget_that_has_not_ended_the_run_may_change_for_nothing(lab):
    save_stack(lab, 40)
    job = lab.write_job(STACK)
    lab.run(job, "stop.epochs=1e4")
    text = lab.run(job, "stop.epochs=2e4").text
    assert "no new work" in text and "slices are done" not in text


def test_a_method_on_all_equations_counts_its_epochs(lab):
    save_stack(lab, 40)
    result = lab.solve(STACK, method={"name": "plw"}, stop={"epochs": 3})
    assert result["epochs"] == 3 == result.history["step"][-1] / result["epoch_steps"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGUSR1])
def test_finished_slabs_survive(lab, how):
    save_stack(lab, 300, size=96)
    job = lab.write_job(STACK, parallel={"slab": 8})
    process = lab.start(job, "--out", "out")
    wait_until(lambda: len(slab_files(lab)) >= 4)
    process.send_signal(how)
    assert process.wait(120) == (-9 if how == signal.SIGKILL else 75)
    lab.call("report", "out")
    kept = slab_files(lab)
    os.truncate(kept[-1], 3000)
    result = lab.run(job)
    done = int(re.search(r"(\d+) of 300 slices are done; the rest", result.text)[1])
    assert done >= 8 * (len(kept) - 1)
    unbroken = lab.run(job, out="unbroken")
    assert relative_error(result.x, unbroken.x) < 0.01


def test_a_worker_is_lost_among_the_slabs(lab):
    truth = save_stack(lab, 300, size=96)
    launch = Launch(lab, lab.write_job(STACK, parallel={"slab": 4, "timeout": "2s"}))
    launch.wait_for(lambda: len(slab_files(lab)) >= 3)
    launch.signal(2, signal.SIGSTOP)
    assert launch.end() == 0, launch.text
    result = Result(lab / "out")
    assert result["lost_workers"] == 1 and relative_error(result.x, truth()) < 0.06


def test_memory_does_not_grow_with_the_height_and_check_knows_it(lab):
    peaks = []
    for slices in (64, 512):
        save_stack(lab, slices, size=128, views=40, top=0.4)
        result = lab.solve(STACK, 3, parallel={"slab": 16})
        peaks.append(
            [result["server"]["peak_memory"], max(w["peak_memory"] for w in result["workers"])]
        )
    assert np.all(np.divide(peaks[1], peaks[0]) < 1.2)
    text = lab.call("check", "job.toml", "--ranks", 3)
    worker, server = map(float, re.search(r"([\d.]+) MB a worker, ([\d.]+) MB", text).groups())
    np.testing.assert_allclose([server * 1e6, worker * 1e6], peaks[1], rtol=0.25)
    assert re.search(r"time at 3 ranks.*about", text)
