import h5py
import numpy as np
import os
import re
import shutil
import subprocess
from lab import PHANTOM, PLANTS, need

NOISE = {"simulate": {"noise": 0.02}}


def as_chromium_shows(lab, page):
    need(shutil.which("chromium"), "chromium")
    command = [
        "chromium",
        "--headless",
        f"--user-data-dir={lab / 'browser'}",
        "--dump-dom",
        page.as_uri(),
    ]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


def test_a_report_opens_and_a_name_stays_text(lab):
    result = lab.solve(PHANTOM, out="<script>alert(1)<", **NOISE)
    page = as_chromium_shows(lab, result.folder / "report.html")
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    assert result["outcome"] in page and "τδ =" in page
    assert page.count("<img") == 4 and page.count("<svg") == 4 and "Workers" not in page
    assert page.index(result["outcome"]) < page.index('class="large"') < page.index("<svg")
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_stack_is_shown_in_three_cuts(lab):
    lab.save(x=np.random.default_rng(0).random((5, 16, 16)))
    page = (
        lab.solve({**PHANTOM, "truth": "x.npy", "size": 16}, expect=None, **NOISE).folder
        / "report.html"
    ).read_text()
    for title in ("slice 2 of 0 to 4", "at row 8", "at column 8", "Residual sinogram"):
        assert title in page


def test_a_classifier_has_its_figures(lab):
    problem = {
        **PLANTS,
        "task": "classify",
        "target": "vigour",
        "ignore": "height_cm",
        "test_rows": 50,
    }
    page = (lab.solve(problem, 3).folder / "report.html").read_text()
    for title in [
        "Accuracy",
        "Relative residual",
        "error by sample",
        "Confusion matrix",
        "Staleness",
    ]:
        assert title in page
    assert "<th>50</th>" in page and "<th>strong</th>" in page


def test_runs_are_overlaid(lab):
    for name in ("psgd", "plw"):
        lab.solve(PHANTOM, out=name, method={"name": name}, **NOISE)
    lab.call("report", "psgd", "plw", "-o", "both.html")
    first_plot = (lab / "both.html").read_text().split("Progress")[1].split("</figure>")[0]
    assert first_plot.count("<circle") == 2 and "</i>plw</span>" in first_plot
    assert "is no report" in lab.call("report", "plw", "-o", "job.toml", expect=2)
    assert "no run" in lab.call("report", "nowhere", expect=2)


def test_a_million_points_stay_small(lab):
    lab.solve({**PLANTS, "test_rows": 50}, stop={"epochs": 1})
    with h5py.File(lab / "out/result.h5", "r+") as file:
        for name in list(file["history"]):
            del file["history"][name]
            rough = np.random.default_rng(0).uniform(1, 9, 10**6)
            file["history"][name] = np.arange(10**6) if name in ("step", "seconds") else rough
    lab.call("report", "out")
    assert 50_000 < (lab / "out/report.html").stat().st_size < 2_000_000
