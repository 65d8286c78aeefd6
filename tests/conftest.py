import os
import pytest
from lab import ROOT, Lab, need
from pathlib import Path


@pytest.fixture
def lab(tmp_path):
    own = Lab(tmp_path)
    yield own
    own.end_all()


@pytest.fixture
def shared():
    folder = Path(os.environ.get("PSGD_DATA", ROOT.parent / "shared/data")).resolve()
    need(folder.is_dir(), f"the measured data in {folder}; set PSGD_DATA")
    return folder
