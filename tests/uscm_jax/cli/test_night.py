"""Jobs that are really killed, run out of room, or meet each other."""

import csv
import json
import resource
import shutil
import signal
import subprocess
import sys
import time

import chex
import numpy as np
import pytest
from pyarrow import parquet
from shops import last_checkpoint

from data_pipeline.store.prepared import PreparedData
from uscm_jax import Stylist, fit, prepare
from uscm_jax.generation.job import Job
from uscm_jax.publishing.resuming import PROGRESS
from uscm_jax.runs.manifest import RUN
from uscm_jax.runs.seen import Seen


def command(*arguments):
    return [sys.executable, "-m", "uscm_jax", *map(str, arguments)]


def kill_when(arguments, has_begun):
    with subprocess.Popen(arguments) as job:
        while job.poll() is None and not has_begun():
            time.sleep(0.002)
        job.kill()
    assert job.returncode == -signal.SIGKILL


@pytest.fixture
def night(shop, run, tmp_path):
    seeds = [json.dumps({"items": [item]}) for item in shop.garments] * 6
    (tmp_path / "seeds.jsonl").write_text("\n".join(seeds))
    return "generate", "--run", run, "--data", shop.data, "--seeds", tmp_path / "seeds.jsonl"


def test_a_killed_prepare_goes_on_with_the_photos_that_are_left(shop, tmp_path):
    tables = shop.folder / "catalog.csv", "--outfits", shop.folder / "outfits.csv"
    arguments = "prepare", *tables, "--encoder", "pixels", "--out", tmp_path
    kill_when(command(*arguments), lambda: any(tmp_path.glob(".draft/encoded-*/*.npy")))
    said = subprocess.run(command(*arguments), check=True, capture_output=True, text=True).stderr
    assert int(said.split("Encoded ")[1].split()[0]) <= 300 - 256
    assert PreparedData.open(tmp_path).manifest == PreparedData.open(shop.data).manifest


def test_a_training_that_is_killed_while_saving_ends_as_an_unbroken_one(shop, tmp_path, uscm):
    arguments = "train", "--data", shop.data, "--model", "pooling", "--steps", 40, "--out"
    uscm(*arguments, tmp_path / "whole")
    kill_when(
        command(*arguments, tmp_path / "run"), lambda: any(tmp_path.glob("run/checkpoints/20*"))
    )
    assert RUN.read(tmp_path / "run").step < 40
    uscm(*arguments, tmp_path / "run")
    chex.assert_trees_all_equal(
        last_checkpoint(tmp_path / "run"), last_checkpoint(tmp_path / "whole")
    )


def test_a_killed_job_loses_no_look_and_never_mixes_settings(night, tmp_path, uscm, monkeypatch):
    out, capped = tmp_path / "looks.jsonl", (*night, "--max-uses", 150)
    expected, made, make = uscm(*capped), [], Job.looks_of
    monkeypatch.setattr(Job, "looks_of", lambda *given: made.append(given[1].start) or make(*given))

    def after_a_kill(*arguments, emptied=False):
        made.clear()
        kill_when(
            command(*capped, "--out", out), lambda: any(tmp_path.glob(".*.progress/*/0-*.json"))
        )
        for path in tmp_path.glob(".*.progress/*/0-*.json") if emptied else []:
            path.write_text("")
        uscm(*arguments, "--out", out)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["looks.jsonl", "seeds.jsonl"]
        return list(map(json.loads, out.read_text().splitlines()))

    assert after_a_kill(*capped) == expected and 0 not in made
    assert after_a_kill(*capped, emptied=True) == expected and made[0] == 0
    assert after_a_kill(*night) != expected and made[0] == 0


def test_a_full_disk_or_a_second_job_harms_nothing(night, tmp_path, refusal):
    out = tmp_path / "looks.jsonl"
    out.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, limits[1]))  # room for each batch alone
    try:
        assert "looks.jsonl: File too large" in refusal(*night, "--out", out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with PROGRESS.claim(tmp_path / ".looks.jsonl.progress"):
        assert "looks.jsonl: another job is writing here" in refusal(*night, "--out", out)
    assert out.read_text() == "earlier"


def test_csv_and_parquet_hold_the_same_looks_with_ids_as_text(night, tmp_path, uscm):
    expected = uscm(*night)
    for name in ("looks.csv", "looks.parquet"):
        uscm(*night, "--out", tmp_path / name)
    assert parquet.read_table(tmp_path / "looks.parquet").to_pylist() == expected
    with (tmp_path / "looks.csv").open() as file:
        assert [json.loads(row["items"]) for row in csv.DictReader(file)] == [
            x["items"] for x in expected
        ]


def test_fine_tuning_starts_from_the_run_and_remembers_its_outfits(shop, stylist, tmp_path):
    lines = (shop.folder / "outfits.csv").read_text().splitlines()[:100]
    (tmp_path / "few.csv").write_text("\n".join(lines))
    prepare(
        shop.folder / "catalog.csv",
        tmp_path / "data",
        outfits=tmp_path / "few.csv",
        encoder="pixels",
    )
    tuned = fit(tmp_path / "data", tmp_path / "run", init=stylist.run.folder)
    outfits = [list(outfit.items) for outfit in stylist.data.outfits("test")]
    before, after = stylist.score(outfits), Stylist(tuned, stylist.data).score(outfits)
    assert before != after and np.corrcoef(before, after)[0, 1] > 0.5
    assert (
        Seen.read(tuned.folder)
        .has_outfits(stylist.data.outfit_rows("train"), stylist.catalog)
        .all()
    )


@pytest.mark.parametrize("left", [{"category_prior": None}, {"step": 100}])
def test_a_run_that_was_killed_before_its_end_makes_no_looks(shop, run, tmp_path, refusal, left):
    copy = shutil.copytree(run, tmp_path / "run")
    RUN.write(copy, RUN.read(copy).changed(**left))
    assert "this run is unfinished" in refusal(
        "generate", "--run", copy, "--data", shop.data, "--all"
    )
