"""An installed psgd_mpi, far from the checkout, runs the main job and the tutorial."""

import numpy as np
import os
import pytest
import re
import shutil
import subprocess
from lab import BUILD, ROOT, Result, digits_problem, need


def shell(script, folder, **variables):
    subprocess.run(["bash", "-ec", script], cwd=folder, env={**os.environ, **variables}, check=True)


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
    assert b"openmpi-bin" in needs and b"libhdf5" in needs
    return lab / "root/usr"


def from_clone(lab):
    # Without optimisation the second build takes half the time.
    shell(
        f"git clone -q file://{ROOT} clone && cd clone"
        " && cmake --preset release -DCMAKE_CXX_FLAGS_RELEASE='-O0 -DNDEBUG' && cmake --build build"
        " && cmake --install build --prefix ../prefix && cd .. && rm -rf clone",
        lab.folder,
    )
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
