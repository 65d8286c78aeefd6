"""The jobs and the commands that the manual shows."""

import os
import pytest
import re
import subprocess
import synthetic_gas
from lab import FASHION, PROGRAM, ROOT, digits_problem, need

JOBS = sorted(path.relative_to(ROOT / "jobs") for path in (ROOT / "jobs").rglob("*.toml"))


@pytest.mark.parametrize("name", JOBS, ids=str)
def test_every_job_runs(lab, request, name):
    job = ROOT / "jobs" / name
    changes = ["stop.epochs=2"]
    if "data/mnist" in job.read_text():
        files = digits_problem(request.getfixturevalue("shared") / "mnist")
        changes += [
            f"problem.{key}={path}"
            for key, path in files.items()
            if key.endswith(("inputs", "targets"))
        ]
    elif "data/gas" in job.read_text():
        synthetic_gas.write(lab / "gas.txt", 30_000, 0)
        changes += ["problem.table=gas.txt", "problem.train_rows=25000", "problem.test_rows=5000"]
    elif "fashion" in job.name:
        need(FASHION.is_dir(), "the package dataset-fashion-mnist")
    elif "sleep" in job.name:
        changes += ["problem.options.seconds=0"]
    result = lab.run(job, *changes)
    assert result["epochs"] == 2 or result["goal_met"]
    if name.stem == "mnist_random_theta":  # docs/paper.md shows it as a failure
        assert result["best_step"] == 0
    else:
        assert result.history["residual"][-1] < result.history["residual"][0]
    assert (result.folder / "report.html").exists()


def test_the_commands_of_the_readme(lab):
    for name in ("jobs", "data", "build"):
        (lab / name).symlink_to(ROOT / name)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    # The scripts are what runs this test.
    commands = [line for block in blocks for line in block.splitlines() if "psgd_mpi" in line]
    assert len(commands) >= 5
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-ec", "\n".join(commands)], cwd=lab.folder, env=environment, check=True
    )


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples(lab, page, ranks):
    (lab / "data").symlink_to(ROOT / "data")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    text = lab.call_script("".join(blocks), ranks=ranks)
    assert re.search("solved|approximate", text) and "Warning" not in text, text


def test_the_job_reference_is_current(lab):
    assert lab.call("reference") == (ROOT / "docs/reference.md").read_text(), (
        "run: build/bin/psgd_mpi reference > docs/reference.md"
    )


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "data/README.md"]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_help_and_misuse(lab):
    assert "[problem]" in lab.call("--help")
    assert re.fullmatch(r"psgd_mpi \d+\.\d+\.\d+\n", lab.call("--version"))
    assert "--help" in lab.call(expect=2)
    assert "--wrong" in lab.call("job.toml", "--wrong", expect=2, ranks=3)
