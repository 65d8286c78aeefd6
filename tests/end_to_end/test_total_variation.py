import h5py
import numpy as np
import pytest
import scipy.io
import scipy.optimize
from lab import LINEAR, PHANTOM, plugin
from PIL import Image
from scipy import ndimage, signal
from synthetic import ellipse_image, ellipse_sinogram, relative_error, with_noise

SCAN = {"kind": "tomography", "data": "y.npy", "angles": {"to": 180}}
BLUR = {"kind": "deblur", "image": "y.npy", "psf": "psf.npy"}
TV, NONE = {"kind": "tv"}, {"kind": "none"}
SHAPES = [(1, 0.7, 0.6, 0.05, 0, 20), (0.6, 0.2, 0.3, -0.3, 0.1, 0), (-0.5, 0.1, 0.1, 0.3, -0.2, 0)]
BELL = np.outer(*[signal.windows.gaussian(13, 1.6)] * 2) / 16.08


def sinogram(size, views):
    return ellipse_sinogram(size, np.arange(views) * np.pi / views, SHAPES)


def decibels(better, worse, truth):
    return 20 * np.log10(relative_error(worse, truth) / relative_error(better, truth))


def attached(result, name):
    with h5py.File(result.folder / "result.h5") as file:
        return file[name][:]


@pytest.mark.parametrize("shape", [[60], [6, 10], [3, 4, 5]])
@pytest.mark.parametrize("lower", [False, 0.1, [0.0, 0.3] * 30])
def test_a_given_weight_gives_the_minimiser(lab, shape, lower):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(45, 60))
    rhs = with_noise(matrix @ (np.arange(60) // 20 % 2), 0.05, 0)

    def objective(x):
        x = x.reshape(shape)
        slopes = [np.diff(x, axis=k, append=x.take([-1], k)) for k in range(x.ndim)]
        length = np.linalg.norm(slopes, axis=0)
        huber = np.where(length < 0.05, length**2 / 0.1, length - 0.025)
        return np.sum((matrix @ x.ravel() - rhs) ** 2) / 2 + 1.5 * huber.sum()

    bounds = scipy.optimize.Bounds(np.broadcast_to(-np.inf if lower is False else lower, 60))
    options = {"ftol": 1e-14, "maxfun": 10**6}
    expected = scipy.optimize.minimize(objective, np.ones(60), bounds=bounds, options=options).x
    lab.save(A=matrix, b=rhs)
    prior = {**TV, "weight": 1.5, "rounding": 0.05}
    result = lab.solve(
        {**LINEAR, "shape": shape, "lower": lower}, 3, prior={**prior, "tolerance": 0.002}
    )
    assert relative_error(result.x, expected) < 2e-3
    assert result["prior"] == prior and result["verdict"] == "approximate"


def test_the_chosen_weight_is_near_the_best_and_gives_the_same_image_again(lab):
    truth = ellipse_image(96, SHAPES)
    lab.save(y=with_noise(sinogram(96, 36), 0.03, 0))
    result = lab.solve(SCAN, 3)
    assert result["verdict"] == "solved" and result["stop_reason"] == "converged"
    assert "Error at the held-out values" in (result.folder / "report.html").read_text()
    assert decibels(result.x, lab.solve(SCAN, prior=NONE).x, truth) > 4
    again, *others = (
        lab.solve(SCAN, prior={"weight": factor * result["prior"]["weight"]}).x
        for factor in (1, 0.25, 0.5, 2, 4)
    )
    assert abs(decibels(again, result.x, truth)) < 0.3
    assert max(decibels(other, result.x, truth) for other in others) < 1


@pytest.mark.parametrize("factor", [1e-12, 1e9])
def test_units_do_not_matter(lab, factor):
    scan = with_noise(sinogram(48, 30), 0.02, 0)
    image = with_noise(ndimage.convolve(ellipse_image(64, SHAPES) + 0.2, BELL), 0.02, 0)
    for problem, data, keys in [(SCAN, scan, {"detector_pixel": 1e-3}), (BLUR, image, {})]:
        lab.save(y=data, psf=BELL)
        usual = lab.solve(problem).x
        lab.save(y=factor * data)
        found = lab.solve({**problem, **keys}).x.astype(float) * keys.get("detector_pixel", 1)
        assert relative_error(found / factor, usual) < 2e-3


def test_a_smooth_object_does_not_turn_into_steps(lab):
    truth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(160, 160)), 9)
    lab.save(y=with_noise(ndimage.convolve(truth, BELL), 0.1, 0), psf=BELL)
    result = lab.solve(BLUR)
    assert result["prior"]["rounding"] > 0 and result.x.min() < 0
    assert decibels(result.x, lab.solve(BLUR, prior={"rounding": 0}).x, truth) > 2


@pytest.mark.parametrize("noise", [{}, {"estimate": True}, {"relative": 0.02}])
def test_a_matrix_with_too_few_rows(lab, noise):
    truth = np.repeat([0.0, 2, -1, 1, 3], 80)
    matrix = np.random.default_rng(0).normal(size=(150, 400))
    lab.save(A=matrix, b=with_noise(matrix @ truth, 0.02, 0))
    result = lab.solve(LINEAR, 3, prior=TV, noise=noise)
    assert relative_error(result.x, truth) < 0.03
    assert result["verdict"] == ("solved" if "relative" in noise else "approximate")


@pytest.mark.parametrize("columns", ["positive", "in mixed units"])
def test_a_small_weight_on_a_hard_matrix_converges(lab, columns):
    truth = np.repeat([0.0, 2, -1, 1], 50)
    random = np.random.default_rng(0)
    matrix = random.uniform(size=(70, 200))
    if columns == "in mixed units":
        matrix = random.normal(size=(400, 200)) * random.permutation(np.logspace(-2, 2, 200))
    lab.save(A=matrix, b=matrix @ truth + random.normal(0, 0.003, len(matrix)))
    assert relative_error(lab.solve(LINEAR, prior={**TV, "weight": 0.005}).x, truth) < 0.02


def test_exact_data_is_fitted_closely(lab):
    truth = np.repeat([0.0, 2, -1, 1], 50)
    matrix = np.random.default_rng(0).normal(size=(90, 200))
    lab.save(A=matrix, b=matrix @ truth)
    assert relative_error(lab.solve(LINEAR, prior=TV, noise={"delta": 0}).x, truth) < 1e-4


@pytest.mark.parametrize("level", [0.0, 7.0])
def test_even_data(lab, level):
    lab.save(y=np.full((70, 40), level), psf=BELL)
    np.testing.assert_allclose(lab.solve(BLUR).x, level, 1e-4)
    lab.save(y=np.zeros((20, 32)))
    assert not lab.solve(SCAN).x.any()


def test_each_slice_gets_what_it_needs(lab):
    densities = np.array([0, 0.004, 0.004, 0.004, 0.06, 0.02])
    exact = densities[:, None] * sinogram(64, 90)[:, None]
    counts = np.random.default_rng(0).poisson(3000 * np.exp(-exact))
    lab.save(y=counts)
    stack = lab.solve({**SCAN, "flat": 3000}, 3)
    assert len(set(attached(stack, "prior/trials")[:, 0])) < len(densities)
    for k in (1, 3, 4):
        alone = lab.solve({**SCAN, "flat": 3000, "slices": {"from": k, "to": k + 1}}).x
        assert decibels(alone, stack.x[k], densities[k] * ellipse_image(64, SHAPES)) < 1.5


def test_rays_count_by_their_photons(lab):
    truth = 0.09 * ellipse_image(96, SHAPES)
    lab.save(y=np.random.default_rng(0).poisson(1e4 * np.exp(-0.09 * sinogram(96, 90))))
    weighted = lab.solve({**SCAN, "flat": 1e4})
    even = lab.solve({**SCAN, "flat": 1e4}, noise={"model": "constant"})
    assert (weighted["noise_model"], even["noise_model"]) == ("counts", "constant")
    assert decibels(weighted.x, even.x, truth) > 0.5


@pytest.mark.parametrize(("gain", "offset", "read"), [(1, 0, 0), (0.01, 0, 0), (2.5, 100, 2)])
def test_photons_are_recognised_in_any_unit(lab, gain, offset, read):
    random = np.random.default_rng(0)
    exact = ndimage.convolve(200 * ellipse_image(192, SHAPES) + 3, BELL)
    noise = random.normal(size=exact.shape)
    lab.save(y=gain * random.poisson(exact) + offset + read * noise, psf=BELL)
    result = lab.solve(BLUR, stop={"steps": 0})
    assert float(result.text.split("one is worth ")[1].split()[0]) == pytest.approx(gain, 0.25)
    lab.save(y=np.round(gain * (exact + 8 * noise) + 100, 2))
    assert lab.solve(BLUR, stop={"steps": 0})["noise_model"] == "constant"
    assert lab.solve(BLUR, stop={"steps": 0}, noise={"model": "counts"})["noise_model"] == "counts"


def test_sparse_spots_get_multiplicative_steps(lab):
    random = np.random.default_rng(1)
    truth = np.zeros((200, 200))
    truth[tuple(random.integers(8, 192, (2, 50)))] = random.uniform(300, 3000, 50)
    truth = ndimage.gaussian_filter(truth, 0.9) + 0.5
    lab.save(y=random.poisson(ndimage.convolve(truth, BELL)), psf=BELL)
    result = lab.solve(BLUR, 3)
    assert result["prior"]["multiplicative_steps"] > 0 and result.x.min() >= 0
    assert relative_error(result.x, truth) < 0.25


def test_a_large_image_is_searched_on_strips_that_do_not_show(lab):
    truth = np.tile(ellipse_image(100, SHAPES), (11, 9))
    lab.save(y=with_noise(ndimage.gaussian_filter(truth, 1), 0.05, 0).astype("f4"))
    problem = {**BLUR, "psf": {"gaussian": 1}}
    part = lab.solve(problem, 3)
    whole = lab.solve(problem, 3, prior={"search_on_part": False})
    assert part["epochs"] < 0.8 * whole["epochs"] and decibels(whole.x, part.x, truth) < 0.5
    errors = np.linalg.norm((part.x - truth).reshape(11, -1), axis=1)
    assert errors.max() < 1.1 * errors.min()


def test_a_nonlinear_plugin(lab):
    lab.save(x=1 + ellipse_image(32, SHAPES[:1]))
    problem = {**plugin("elliptic", size=32), "truth": "x.npy"}
    result = lab.solve(problem, 3, prior=TV, simulate={"noise": 0.002})
    assert result["verdict"] == "solved"
    assert result["error"] < 0.7 * lab.solve(problem, simulate={"noise": 0.002})["error"]


def test_a_raised_budget_goes_on_as_one_run(lab):
    job = lab.write_job({**PHANTOM, "size": 48}, simulate={"noise": 0.02})
    for epochs in (0, 3, 8, 17):
        assert lab.run(job, f"stop.epochs={epochs}")["verdict"] == "unfinished"
    unbroken = lab.run(job, "stop.epochs=500", out="unbroken")
    assert lab.run(job, "stop.epochs=500").x.tobytes() == unbroken.x.tobytes()
    assert unbroken["verdict"] == "solved"


@pytest.mark.parametrize(
    "sections",
    [
        {"method": {"name": "psgd"}},
        {"method": {"theta": 1}},
        {"stop": {"discrepancy": 1.1}},
        {"stop": {"a_priori": 500}},
        {"prior": NONE},
    ],
)
def test_a_job_that_chooses_its_steps_has_no_prior(lab, sections):
    result = lab.solve({**PHANTOM, "size": 32}, simulate={"noise": 0.02}, **sections)
    assert result["method"] == "psgd" and "prior" not in result


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"prior": TV, "method": {"name": "cg"}}, "has a method of its own"),
        ({"prior": TV, "method": {"theta": 1}}, "method.theta"),
        ({"method": {"name": "primal-dual"}}, 'needs prior.kind = "tv"'),
        ({"prior": {"weight": 1}}, 'belongs to the kind "tv"'),
        ({"prior": {**TV, "channels": 8}}, "prior.channels"),
        ({"prior": TV}, "too few to hold some out"),
    ],
)
def test_bad_jobs(lab, sections, words):
    lab.save(A=np.eye(8), b=np.arange(8.0))
    assert words in lab.refusal(LINEAR, 3, **sections)


@pytest.mark.parametrize("degrees", [90, 60])
def test_a_measured_scan_of_limited_angle(lab, shared, degrees):
    scan = scipy.io.loadmat(shared / "tomography/htc2022_ta_full.mat", simplify_cells=True)
    views = scan["CtDataFull"]["sinogram"][: 2 * degrees + 1]
    lab.save(y=views.reshape(len(views), -1, 4).mean(2))
    problem = {**SCAN, "angles": {"to": degrees, "endpoint": True}, "size": 128, "geometry": "fan"}
    problem |= {"source_to_origin": 410.66, "source_to_detector": 553.74, "detector_pixel": 0.8}
    picture = Image.open(shared / "tomography/htc2022_ta_full_recon_fbp_seg.png").convert("L")
    segments = np.asarray(picture.resize((128, 128))) > 127

    def correlation(x):
        return np.corrcoef((x > np.median(x[segments]) * 0.6).ravel(), segments.ravel())[0, 1]

    assert correlation(lab.solve(problem).x) > correlation(lab.solve(problem, prior=NONE).x) + 0.025
