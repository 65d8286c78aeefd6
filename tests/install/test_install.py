"""An installed psgd_mpi, far from the checkout, runs the main job, the tutorial and Python."""

import numpy as np
import os
import pytest
import re
import shutil
import subprocess
import sys
from lab import BUILD, ROOT, TOOLS_PYTHON, Result, digits_problem, need

SCAN_AND_NETWORK = """
import numpy as np, pandas as pd, psgd, sys
from synthetic import ellipse_image, ellipse_sinogram, relative_error, with_noise
assert psgd.__file__.startswith(sys.argv[1]), psgd.__file__
degrees = np.arange(180.0)
sinogram = with_noise(ellipse_sinogram(128, np.radians(degrees)), 0.01, 0)
scan = psgd.reconstruct(sinogram, angles=degrees)
assert relative_error(scan.x, ellipse_image(128)) < 0.1
plants = pd.read_csv(sys.argv[2])
X, y = plants.drop(columns="height_cm"), plants["height_cm"]
assert psgd.Regressor([32]).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
"""


def shell(script, folder, **variables):
    environment = {**os.environ, "PYTHONPATH": "", **variables}
    subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True)


def try_python(lab, python, packages, launcher=""):
    shutil.copy(ROOT / "examples/synthetic.py", lab.folder)
    (lab / "use.py").write_text(SCAN_AND_NETWORK)
    shell(f"{launcher} {python} use.py {packages} {ROOT}/data/plants.csv", lab.folder)


def from_package(lab):
    need(shutil.which("dpkg-shlibdeps"), "Debian's packaging tools")
    if os.environ.get("CONDA_PREFIX") and "conda" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("a .deb is built from Debian's libraries")
    shell(
        f"cpack --config {BUILD}/CPackConfig.cmake -B . && dpkg-deb -x psgd-mpi_*.deb root",
        lab.folder,
    )
    needs = subprocess.check_output(
        "dpkg-deb -f psgd-mpi_*.deb Depends", shell=True, cwd=lab.folder
    )
    assert b"openmpi-bin" in needs and b"libhdf5" in needs and b"python3-numpy" in needs
    packages = lab / "root/usr/lib/python3/dist-packages"
    try_python(lab, f"env PYTHONPATH={packages} {sys.executable}", packages)
    return lab / "root/usr"


def from_clone(lab):
    """One build, from a git URL, serves pip and CMake. With -O0 it takes half the time."""
    need(TOOLS_PYTHON.exists(), "scikit-build-core, which scripts/test installs")
    shell(
        f"{TOOLS_PYTHON} -m pip wheel --no-index --no-deps --no-build-isolation --no-clean git+file://{ROOT}"
        f" -C build-dir={lab / 'build'} -C 'cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG'"
        " && cmake --install build --prefix prefix && rm -rf build pip-*"
        f" && {sys.executable} -m venv --system-site-packages venv"
        " && venv/bin/pip install --no-index psgd-*.whl && venv/bin/psgd_mpi --version",
        lab.folder,
        TMPDIR=str(lab.folder),
    )
    try_python(lab, "venv/bin/python", lab / "venv", "mpirun -n 3")
    return lab / "prefix"


@pytest.mark.parametrize("install", [from_package, from_clone])
def test_an_installation(lab, shared, install):
    prefix = install(lab)
    job = lab.write_job(digits_problem(shared / "mnist"), stop={"steps": 20000})
    assert lab.run(job, ranks=2, program=prefix / "bin/psgd_mpi")["test"]["accuracy"] > 0.9

    tutorial = (ROOT / "docs/plugins.md").read_text().split("\n## ")[1]
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", tutorial, re.DOTALL):
        (lab / name).write_text(content)
    commands = "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
    shell(commands, lab.folder, PATH=f"{prefix}/bin:{os.environ['PATH']}")
    np.testing.assert_allclose(Result(lab / "locate.out").x, [3, 4], atol=0.01)
