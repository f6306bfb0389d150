"""Folders that a release stored must open in every later one. Never make these files again.

They hold a synthetic wardrobe with random features, and two tiny runs.
"""

import shutil
from pathlib import Path

import pytest

from uscm_jax import Stylist
from uscm_jax.runs.seen import Seen

OUTFITS = [["W0001", "W0002", "W0003"], ["W0010", "W0020"]]


@pytest.mark.parametrize(("run", "scores"), [("uscm", [-4.358, 0.3292]), ("mcn", [0.0671, 0.0125])])
def test_version_1_opens_whole(tmp_path, run, scores):
    shutil.unpack_archive(Path(__file__).parent / "stored/version-1.zip", tmp_path)
    stylist = Stylist.load(tmp_path / run, tmp_path / "data")
    training = stylist.data.outfit_rows("train")
    assert stylist.score(OUTFITS) == pytest.approx(scores, abs=1e-3)
    assert (len(stylist.catalog), len(training)) == (100, 99)
    assert Seen.read(tmp_path / run).has_outfits(training, stylist.catalog).all()
    assert (stylist.run.category_prior is not None) == (run == "uscm")
