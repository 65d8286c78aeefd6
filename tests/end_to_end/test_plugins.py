import h5py
import numpy as np
import pytest
import scipy.optimize
import subprocess
from lab import ROOT, plugin

POINTS = ROOT / "data/decay.txt"


def build_c(lab, source):
    (lab / "own.c").write_text("#include <psgd/plugin.h>\n" + source)
    include = f"-I{ROOT}/src/common/plugin_api"
    subprocess.run(
        ["cc", "-shared", "-fPIC", include, "own.c", "-o", "own.so"], cwd=lab.folder, check=True
    )
    return {"kind": "plugin", "library": "own.so"}


WITHOUT_ADJOINT = """
int psgd_version(void) { return 1; }
int psgd_open(const psgd_setup* setup, psgd_sizes* sizes, void** model) {
  sizes->equations = 9;
  sizes->unknowns = psgd_number(setup, "unknowns", 2);
  return PSGD_OK;
}
int psgd_data(void* model, int64_t i, double* y) { *y = 8 + 2 - 3 * (i - 4); return PSGD_OK; }
int psgd_forward(void* model, int64_t i, const double* x, double* out) {
  *out = x[0] * x[0] * x[0] + x[0] + x[1] * (i - 4);
  return PSGD_OK;
}
"""


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("name", ["curve_fit", "curve_fit_fortran"])
def test_the_curve_fit_is_the_least_squares_fit(lab, name, ranks):
    times, readings = np.loadtxt(POINTS).T
    expected = scipy.optimize.curve_fit(lambda t, a, b, c: a * np.exp(-b * t) + c, times, readings)[
        0
    ]
    np.testing.assert_allclose(lab.solve(plugin(name, points=POINTS), ranks).x, expected, 0.01)
    assert "is valid" in lab.call("check", "job.toml")
    assert "cannot read" in lab.refusal(plugin(name, points="gone.txt"), ranks)


def test_the_minimal_plugin_is_short():
    assert len((ROOT / "examples/curve_fit/curve_fit.cpp").read_text().splitlines()) <= 40


def test_the_elliptic_problem(lab):
    for ranks in (16, 2):
        result = lab.run(ROOT / "jobs/plugin_elliptic.toml", ranks=ranks, out=f"at{ranks}")
        assert result.x.shape == (64, 64) and result["stop_reason"] == "discrepancy"
        assert result["error"] <= result.history["error"][0] / 2
    # An epoch of ours is three solves an equation with its evaluation, and one of Landweber's two.
    epochs = 3 * 1.5 * result["epochs"]
    slow = lab.run(
        ROOT / "jobs/plugin_elliptic.toml",
        "method.name=landweber",
        f"stop.epochs={epochs}",
        out="slow",
    )
    assert slow["stop_reason"] == "epochs"


def test_finite_differences_stand_in_for_a_small_problem(lab):
    problem = build_c(lab, WITHOUT_ADJOINT)
    np.testing.assert_allclose(lab.solve(problem).x, [2, -3], 1e-6)
    assert "no adjoint" in lab.refusal({**problem, "options": {"unknowns": 5000}})
    build_c(lab, WITHOUT_ADJOINT.replace("8 + 2", "8 + 3"))
    assert "content of problem.library" in lab.call(
        lab.write_job(problem), "--out", "out", expect=2
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (WITHOUT_ADJOINT.replace("return 1", "return 7"), "interface version 7"),
        (WITHOUT_ADJOINT.replace("psgd_forward", "forward"), "lacks the symbol psgd_forward"),
        (WITHOUT_ADJOINT.replace("= 9", "= 0"), "at least 1"),
    ],
)
def test_bad_libraries(lab, source, words):
    assert words in lab.refusal(build_c(lab, source), 3)
    assert "cannot be loaded" in lab.refusal({"kind": "plugin", "library": "own.c"})
    assert "no such file" in lab.refusal({"kind": "plugin", "library": "gone.so"})


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("fault", "words"), [("throw", "melted"), ("nan", "not a number"), ("exit", "called exit")]
)
def test_a_failure_names_its_place_and_keeps_the_checkpoint(lab, fault, words, ranks):
    text = lab.refusal(
        plugin("faulty", fault=fault, after=5), ranks, expect=3, stop={"epochs": 1e5}
    )
    assert words in text and "equation 7" in text and f"rank {1 if ranks == 1 else 2}" in text
    assert not (lab / "refused/summary.json").exists()
    with h5py.File(lab / "refused/checkpoint.h5") as file:
        assert np.isfinite(file["x"]).all()


def test_cannot_evaluate(lab):
    result = lab.solve(plugin("faulty", fault="cannot"))
    np.testing.assert_allclose(result.x, 1, 1e-5)
    assert result["skipped"]["unevaluable"] == result["epochs"] > 0
    assert "no equation can be evaluated" in lab.refusal(plugin("faulty", fault="never"), expect=3)


def test_touched_blocks_and_own_noise_levels(lab):
    problem = plugin("faulty", fault="none", unknowns=5003, equations=30000, noise=0.01)
    result = lab.solve(problem, 3, parallel={"local_steps": 20}, method={"precision": "single"})
    assert result["delta"] == pytest.approx(0.01 * np.sqrt(30000))
    assert result["stop_reason"] == "discrepancy" and abs(result.x - 1).mean() < 0.05


@pytest.mark.parametrize(
    ("fault", "words"), [("sign", "equation"), ("factor", "equation"), ("entry", "equation 13")]
)
def test_check_catches_a_wrong_adjoint(lab, fault, words):
    text = lab.call("check", lab.write_job(plugin("faulty", fault=fault, unknowns=300)), expect=2)
    assert f"the adjoint is wrong: for {words}" in text


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_failure_while_setting_up_names_its_equation(lab, ranks):
    problem = plugin("faulty", fault="nan", noise=0.01)
    assert "equation 7" in lab.refusal(problem, ranks, expect=3, prior={"kind": "relu"})
    assert "equation 7" in lab.call("check", "job.toml", expect=3)


@pytest.mark.parametrize("value", ["2", [2, 2], ["a", 2]])
def test_a_number_option_of_another_type_is_refused(lab, value):
    problem = {**build_c(lab, WITHOUT_ADJOINT), "options": {"unknowns": value}}
    assert "problem.options.unknowns must be one number" in lab.refusal(problem)


PEAK_IN_TIME = """
static double origin;
static double peak(double t, double height, double centre, double width) {
  return height / (1 + (t - centre) * (t - centre) / (width * width));
}
int psgd_version(void) { return 1; }
int psgd_open(const psgd_setup* setup, psgd_sizes* sizes, void** model) {
  origin = psgd_number(setup, "origin", 0);
  sizes->equations = 60;
  sizes->unknowns = 3;
  return PSGD_OK;
}
int psgd_data(void* model, int64_t i, double* y) { *y = peak(i, 2, 30, 4); return PSGD_OK; }
int psgd_forward(void* model, int64_t i, const double* x, double* out) {
  *out = peak(origin + i, x[0], x[1], x[2]);
  return PSGD_OK;
}
"""


@pytest.mark.parametrize("origin", [0, 2.46e6, 1.7e9])
def test_differences_follow_a_parameter_with_a_large_offset(lab, origin):
    problem = {**build_c(lab, PEAK_IN_TIME), "options": {"origin": origin}}
    result = lab.solve({**problem, "start": [1, origin + 27, 6]})
    np.testing.assert_allclose(result.x - [0, origin, 0], [2, 30, 4], 1e-5)


def test_a_folder_among_the_options_is_an_input(lab):
    for name in ("data/deep", "notes"):
        (lab / name).mkdir(parents=True)
    (lab / "data/deep/values").write_text("1")
    options = {"read_from": "data", "write_to": "notes"}
    problem = {**build_c(lab, WITHOUT_ADJOINT), "options": options}
    lab.solve(problem, out="data/run")
    (lab / "notes/written").write_text("1")
    (lab / "data/slurm-1.out").write_text("1")
    assert "output.options" in lab.call("job.toml", "--out", "data/run", expect=2)
    lab.write_job(problem, output={"options": "write_to"})
    assert "already finished" in lab.run("job.toml", out="data/run").text
    (lab / "data/deep/values").write_text("2")
    text = lab.call("job.toml", "--out", "data/run", expect=2)
    assert "the content of problem.options.read_from" in text
