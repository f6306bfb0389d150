"""Folders that a release stored must open in every later one. Never make these files again.

They hold a synthetic wardrobe with random features, and tiny runs.
"""

import json
import shutil
from pathlib import Path

import pytest
from worded import worded_shop

from uscm_jax import Stylist
from uscm_jax.runs.run import STARTER_RUN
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


def test_a_version_2_run_that_leans_on_the_starter_scores_as_it_did(tmp_path):
    """The starter's own run is one."""
    assert json.loads((STARTER_RUN / "manifest.json").read_text())["version"] == 2
    stylist = Stylist.load(data=worded_shop(tmp_path))
    outfits = [
        ["red blouse", "red jeans"],
        ["navy striped top", "red flip flops", "red puffer jacket"],
    ]
    assert stylist.score(outfits) == pytest.approx([3.2613, -0.8236], abs=1e-3)


def test_version_2_opens_whole_with_its_looks_and_verdicts(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/version-2.zip", tmp_path)
    stylist = Stylist.load(tmp_path / "uscm", tmp_path / "data")
    training, catalog = stylist.data.outfit_rows("train"), stylist.catalog
    assert stylist.score(OUTFITS) == pytest.approx([2.4427, 1.1566], abs=1e-3)
    assert (len(catalog), len(training), catalog.rows["W0003-L"], catalog.in_stock[7]) == (
        100,
        102,
        3,
        False,
    )
    assert Seen.read(tmp_path / "uscm").has_outfits(training, catalog).all()
    stored = [json.loads(line) for line in (tmp_path / "looks.jsonl").read_text().splitlines()]
    files = {"previous": tmp_path / "looks.jsonl", "verdicts": tmp_path / "verdicts.jsonl"}
    job = stylist.generate([line["seed"] for line in stored], **files)
    rejected, approved, *kept = job
    assert job.due == [0] and rejected.look_id != stored[0]["look_id"]
    assert approved.items == OUTFITS[0]
    assert [look.look_id for look in kept] == [line["look_id"] for line in stored[2:]]
