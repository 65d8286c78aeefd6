"""What a call does around the solving: errors, warnings, output, signals, memory."""

import html
import json
import numpy as np
import pandas as pd
import psgd
import pytest
import signal
import threading
from lab import LINEAR, ROOT, wait_until
from synthetic import first_kind_problem, with_noise

A = np.random.default_rng(0).normal(size=(30, 4))
B = np.arange(30.0)

# It ends only when it is stopped.
ENDLESS = """
import numpy as np, psgd, sys
random = np.random.default_rng(0)
A, b = random.normal(size=(300, 200)), random.normal(size=300)
keys = {"method": "psgd", "stop": {"epochs": 1e12}, "progress": True}
"""


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: psgd.lstsq(A, B[1:]), r"^b: has the shape 29.*each row of A"),
        (lambda: psgd.lstsq(A * np.nan, B), r"^A: the value at index \[0, 0\]"),
        (lambda: psgd.lstsq(A + 0j, B), "^A: the data is complex"),
        (lambda: psgd.lstsq([[1, 2], [3]], B), "^A: its rows differ"),
        (lambda: psgd.lstsq([["a", "b"]], [1]), "^A: there is text"),
        (lambda: psgd.lstsq(object(), B), "^A: .* is no array"),
        (lambda: psgd.lstsq(None, B), "^lstsq: A is missing"),
        (lambda: psgd.lstsq(A[:0], B[:0]), "^A: has the shape"),
        (lambda: psgd.lstsq(A, B, lowr=0), "unknown key lowr; did you mean lower"),
        (lambda: psgd.lstsq(A, B, bounds=(0, 1)), "use lower and upper"),
        (lambda: psgd.lstsq(A, B, noise=0.1), "noise must be a table with the keys"),
        (lambda: psgd.lstsq(A, B, threads=0), "threads is 0, but must be"),
        (lambda: psgd.lstsq(A, B, block=A), "block is .* but must be a whole number"),
        (lambda: psgd.lstsq(np.broadcast_to(1.0, (10**7, 10**7)), B), "^A, of shape .* of memory"),
        (lambda: psgd.reconstruct(A, angles=B[1:]), "angles: there are 29 angles, but sinogram"),
        (lambda: psgd.deblur(A, np.zeros((3, 3))), "^psf: "),
        (lambda: psgd.fit(np.add, B, B + np.inf, [1]), "^y: the value at index"),
        (lambda: psgd.fit(np.add, B, B, [1], sigma=B[1:]), "^sigma: has the shape"),
        (
            lambda: psgd.solve({"problem": {"kind": "linear", "matrix": A}}),
            "problem.rhs is missing",
        ),
        (lambda: psgd.solve("nowhere.toml"), "nowhere.toml: cannot read"),
        (lambda: psgd.load("nowhere"), "nowhere: there is no run"),
        (lambda: psgd.lstsq(A, B).predict(A), "no model that predicts"),
    ],
)
def test_bad_input_is_refused_in_the_name_of_the_argument(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_message_is_that_of_the_command_line(lab):
    lab.save(A=A, b=B[1:])
    with pytest.raises(ValueError) as caught:
        psgd.lstsq(A, B[1:])
    assert lab.refusal(LINEAR).replace(".npy", "") == f"psgd_mpi: error: {caught.value}\n"


def test_a_doubtful_result_warns_at_the_call():
    matrix, truth = first_kind_problem("shaw", 60)
    with pytest.warns(psgd.DoubtfulWarning, match="noise seems to dominate") as caught:
        result = psgd.lstsq(matrix, with_noise(matrix @ truth, 0.01, 0))
    assert result.verdict == "doubtful" and caught[0].filename == __file__


def test_a_run_that_fails():
    with pytest.raises(psgd.SolverError, match="diverged|not a number"):
        psgd.lstsq(A, B, method={"name": "landweber", "step": 1e3})


def test_who_speaks(capfd):
    psgd.lstsq(A, B, progress=False)
    assert capfd.readouterr() == ("", "")
    psgd.lstsq(A, B, progress=True)
    assert "method: qr" in capfd.readouterr().err


def test_a_long_run_shows_progress_and_leaves_the_interpreter_free(capfd):
    keys = {"method": "psgd", "stop": {"epochs": 1e12, "wall_time": 3}}
    results = []
    thread = threading.Thread(target=lambda: results.append(psgd.lstsq(A, B, **keys)))
    thread.start()
    wait_until(lambda: "epoch" in capfd.readouterr().err)
    thread.join()
    assert results[0].verdict == "unfinished" and "checkpoint" not in repr(results[0])


def test_a_folder_resumes_whatever_the_form_of_its_data(lab):
    def run(matrix, epochs, **keys):
        return psgd.lstsq(matrix, B, method="psgd", stop={"epochs": epochs}, **keys)

    run(A, 3, out=lab / "out")
    resumed = run(np.asfortranarray(A), 9, out=lab / "out")
    np.testing.assert_array_equal(resumed.x, run(A, 9).x)
    assert resumed.summary == json.loads((lab / "out/summary.json").read_text()) | {"live": False}
    assert "Unfinished" in lab.call("status", "out")
    with pytest.raises(ValueError, match="the content of A"):
        run(2 * A, 9, out=lab / "out")


def test_a_notebook_shows_the_report_and_a_name_stays_text():
    labels = np.array(["<script>alert(1)</script>", 'a"b'])[(B > 9) * 1]
    result = psgd.Classifier().fit(A, labels).result_
    shown = result._repr_html_()
    assert shown.count("<") == 2 and shown.count('"') == 4
    page = html.unescape(shown.split('"')[1])
    assert "<svg" in page and "&#60;script&#62;" in page and "<script" not in page


@pytest.mark.parametrize("name", ["least_squares", "network", "tomography", "deblur"])
def test_results_of_the_first_release_load(name):
    result = psgd.load(ROOT / "tests/support/format_1_midway" / name)
    assert np.isfinite(result.x).all() and "<svg" in result.report()


def started(lab, script):
    process = lab.start_script(ENDLESS + script)
    assert "equations" in process.stdout.readline()
    return process


@pytest.mark.parametrize("out", [None, "out"])
def test_ctrl_c_leaves_the_interpreter_in_order(lab, out):
    process = started(
        lab,
        f"try: psgd.lstsq(A, b, out={out!r}, **keys)\n"
        "except KeyboardInterrupt: print('caught')\n"
        f"keys['stop'] = {{'epochs': 1}}\nprint(psgd.lstsq(A, b, out={out!r}, **keys).verdict)",
    )
    process.send_signal(signal.SIGINT)
    text = process.communicate(timeout=120)[0]
    assert process.returncode == 0 and "caught" in text and "unfinished" in text, text


def test_an_exit_does_not_wait_for_a_step_that_nobody_wants(lab):
    """The factor would take minutes, so the run is still in its first pass."""
    process = started(
        lab,
        "try: psgd.lstsq(np.broadcast_to(random.normal(size=9000), (9000, 9000)) + np.eye(9000),"
        " np.ones(9000), method='qr', progress=True)\nexcept KeyboardInterrupt: sys.exit(7)",
    )
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 7 and "Unfinished" not in process.stdout.read()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_batch_systems_signal_gives_a_checkpoint_and_75(lab, number):
    process = started(lab, "psgd.lstsq(A, b, out='out', **keys)")
    process.send_signal(number)
    assert process.wait(120) == 75
    assert psgd.load(lab / "out").summary["stop_reason"] == "signal"


@pytest.mark.parametrize(
    "call", ["psgd.lstsq(A, b, **keys)", "psgd.fit(np.dot, A, b, A[0], **keys)"]
)
def test_an_exit_while_a_daemon_thread_solves(lab, call):
    script = f"import threading\nthreading.Thread(target=lambda: {call}, daemon=True).start()\n"
    script += "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)"
    process = started(lab, script)
    (lab / "go").touch()
    assert process.wait(120) == 0, process.stdout.read()


def test_a_folder_tells_numbers_from_categories(lab):
    X = pd.DataFrame({"code": ["1", "2", "3"] * 10})
    psgd.Regressor(out=lab / "out").fit(X, B)
    with pytest.raises(ValueError, match="the content of X"):
        psgd.Regressor(out=lab / "out").fit(X.astype("category"), B)


MEASURE = """
import ctypes, gc, numpy as np, pandas, psgd, scipy.sparse, sys
class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Heap
def held():
    gc.collect()
    return libc.mallinfo2().used + libc.mallinfo2().mapped + 64 * sys.getallocatedblocks()
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def test_calls_leak_nothing(lab):
    script = """
A, b = np.random.rand(50, 5), np.random.rand(50)
frame = pandas.DataFrame({"a": b, "w": ["x", "y"] * 25})
def call():
    psgd.lstsq(A, b).x, psgd.lstsq(scipy.sparse.csr_matrix(A), b).history
    psgd.fit(np.dot, A, b, np.ones(5)).standard_errors
    psgd.Regressor().fit(frame, A).predict(frame)
    for bad in (lambda: psgd.lstsq(A, b[1:]), lambda: psgd.fit(lambda t, x: 1 / 0, A, b, [1])):
        try: bad()
        except (ValueError, ZeroDivisionError): pass
for _ in range(300): call()
before = held(), sys.getrefcount(A)
for _ in range(1000): call()
print(held() - before[0], sys.getrefcount(A) - before[1])
"""
    grown, references = map(int, lab.call_script(MEASURE + script).split())
    assert grown < 32 * 1000 and references == 0  # less than the smallest block a call


def test_the_solvers_own_rows_are_the_only_copy(lab):
    script = """
A = np.random.default_rng(0).integers(1, 99, (50, 500_000), "i2").T
before = peak()
psgd.lstsq(A, A[:, 0])
print((peak() - before) / (8 * A.size))
"""
    assert 1 < float(lab.call_script(MEASURE + script)) < 1.2


def test_an_import_needs_only_numpy(lab):
    script = """
import sys
for name in ("sklearn", "scipy", "pandas"): sys.modules[name] = None
import psgd
own = psgd.Classifier().set_params(penalty=0.01).fit([[0], [1], [2], [3]], ["a", "a", "b", "b"])
print(own, own.score([[0], [3]], ["a", "b"]))
"""
    assert lab.call_script(script) == "Classifier(penalty=0.01) 1.0\n"


def test_threads_solve_side_by_side(tmp_path):
    wanted, found = psgd.lstsq(A, B).x, []

    def work(name):
        for round in range(10):
            found.append(psgd.lstsq(A, B, out=tmp_path / f"{name}-{round}").x)

    threads = [threading.Thread(target=work, args=[name]) for name in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    np.testing.assert_array_equal(found, [wanted] * 40)
