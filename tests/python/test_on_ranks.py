"""One script under mpirun."""

import json
import numpy as np
import psgd
import pytest
import signal
from lab import wait_until
from ranks import mpirun, ranks_under

OPENING = """
import json, numpy as np, os, psgd, sys, time
rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
t = np.linspace(0, 4, 90)
def decay(t, x): return x[0] * np.exp(-x[1] * t)
y = decay(t, [2, 1.5])
def tell(*values):
    with open(f"rank{rank}.json", "w") as file: json.dump(values, file)
"""


def told(lab, ranks):
    return [json.loads((lab / f"rank{rank}.json").read_text()) for rank in ranks]


SEVERAL_JOBS = """
sizes = set()
def model(t, x):
    sizes.add(len(t))
    return decay(t, x)
fitted = psgd.fit(model, t, y, [1, 1])
try: psgd.lstsq(np.eye(3), np.ones(3), lower=object() if rank == 1 else None)
except ValueError as error: refusal = str(error)
A = np.vander(t, 3)
solved = psgd.lstsq(A, A @ [1, 2, 3], out="out" if rank == 0 else None)
if "mpi4py" not in sys.modules: os.wait() if os.fork() else sys.exit()
trained = psgd.Regressor().fit(A, y)
alone = psgd.lstsq(np.eye(1), [rank], mpi=False)
tell(fitted.x.tolist(), solved.x.tolist(), max(sizes, default=0), refusal, alone.x[0],
     [own.summary["ranks"] for own in (fitted, solved, trained.result_, alone)],
     trained.score(A, y), psgd.is_server())
"""
MPI4PY = "from mpi4py import MPI\n"
# Its messages must not be taken for the solver's.
POST = "MPI.COMM_WORLD.isend('post', (rank + 1) % 4)\n"
FETCH = "assert MPI.COMM_WORLD.recv() == 'post'\n"


@pytest.mark.parametrize(
    "before, after",
    [
        ("", ""),
        (MPI4PY + POST, FETCH),
        (MPI4PY, "MPI.Finalize()"),
        ("", MPI4PY + POST + FETCH),
        ("", MPI4PY + "MPI.Finalize()"),
    ],
    ids=["plain", "mpi4py", "mpi4py ends it", "mpi4py later", "mpi4py later ends it"],
)
def test_every_rank_gets_every_result(lab, before, after):
    lab.call_script(OPENING + before + SEVERAL_JOBS + after, ranks=4)
    for rank, (x, solved, size, refusal, alone, ranks, score, is_server) in enumerate(
        told(lab, range(4))
    ):
        np.testing.assert_allclose(x, [2, 1.5])
        np.testing.assert_allclose(solved, [1, 2, 3])
        assert size <= 30 and refusal.startswith("lower: ") and alone == rank
        assert ranks == [4, 4, 4, 1] and score > 0.9 and is_server == (rank == 0)


@pytest.mark.parametrize("sound_calls", [0, 9])
def test_an_exception_on_one_rank_is_raised_on_all(lab, sound_calls):
    script = f"""
import traceback
calls = 0
def fragile(t, x):
    global calls
    calls += 1
    return decay(t, x) + (1 / 0 if rank == 2 and calls > {sound_calls} else 0)
try: psgd.fit(fragile, t, y, [1, 1])
except ZeroDivisionError: tell(traceback.format_exc(), psgd.fit(decay, t, y, [1, 1]).verdict)
"""
    lab.call_script(OPENING + script, ranks=4)
    for trace, verdict in told(lab, range(4)):
        assert "in fragile" in trace and verdict == "solved"


@pytest.mark.parametrize(
    "call, name",
    [
        ("psgd.lstsq(np.random.rand(5, 2), np.ones(5))", "A"),
        ("psgd.fit(lambda t, x: decay(t, x) + rank, t, y, [1, 1])", "model"),
        ("psgd.fit(decay, t, y, [1, 1], lower=-rank)", "lower"),
    ],
)
def test_ranks_with_different_jobs_are_refused(lab, call, name):
    lab.call_script(f"{OPENING}try: {call}\nexcept ValueError as error: tell(str(error))", ranks=3)
    assert all(own.startswith(f"{name} differs between ranks") for (own,) in told(lab, range(3)))


@pytest.mark.parametrize("leaver", [0, 2])
def test_nobody_waits_for_a_script_that_has_ended(lab, leaver):
    script = f"""
psgd.fit(decay, t, y, [1, 1])
if rank == {leaver}: sys.exit()
try: psgd.fit(decay, t, y, [1, 1])
except psgd.SolverError as error: tell(str(error))
"""
    lab.call_script(OPENING + script, ranks=3)
    assert all(f"ended on rank {leaver}" in own for (own,) in told(lab, {0, 1, 2} - {leaver}))


def test_a_model_that_turns_out_to_need_all_its_points(lab):
    script = """
def model(t, x): return decay(t, x) + max(x[1] - 1.2, 0) * np.cumsum(0 * t + 0.001)
tell(psgd.fit(model, t, model(t, [2, 1.5]), [1, 1], out="out").x.tolist())
"""
    lab.call_script(OPENING + script, ranks=4)
    np.testing.assert_allclose(told(lab, range(4)), [[[2, 1.5]]] * 4)


def test_a_script_outlives_a_worker(lab):
    script = """
calls = 0
def model(t, x):
    global calls
    calls += 1
    if rank == 2 and calls == 12: os.kill(os.getpid(), 9)
    return decay(t, x)
first, second = (psgd.fit(model, t, y, [1, 1], parallel={"timeout": 20}) for _ in range(2))
tell(first.x.tolist(), second.x.tolist(), first.summary["lost_workers"])
"""
    lab.call_script(OPENING + script, ranks=4, launcher=mpirun(recovers=True))
    for first, second, lost in told(lab, [0, 1, 3]):
        np.testing.assert_allclose([first, second], [[2, 1.5]] * 2)
        assert lost == 1


def test_a_forwarded_signal_gives_a_checkpoint_and_75(lab):
    script = """
def model(t, x):
    if abs(x[0] - 2) < 0.01: tell()
    return decay(t, x)
y += 0.01 * np.sin(99 * t)
psgd.fit(model, t, y, [1, 1], method="psgd", stop={"epochs": 1e12}, out="out")
"""
    process = lab.start_script(OPENING + script, ranks=3)
    wait_until(lambda: (lab / "rank1.json").exists() or process.poll() is not None)
    assert len(ranks_under(process.pid)) == 3
    process.send_signal(signal.SIGUSR1)
    assert process.wait(120) == 75, process.stdout.read()
    assert abs(psgd.load(lab / "out").x[0] - 2) < 0.5
