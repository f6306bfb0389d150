"""The default recipe as shops get it: on SigLIP's features, with words and the starter."""

import json
import os

import numpy as np
import pytest
from browsing import studio
from shops import write_lines
from worded import tonal_outfits, worded_shop

from uscm_jax import Rules, Stylist, fit, preset
from uscm_jax.publishing.history import DAY

SMALL = {"towers": 1, "tower_hidden": 64, "tower_width": 16, "layers": 1}
SHORT = {"steps": 40, "epochs": 0, "batch_size": 16, "checkpoints": 1}


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    data = worded_shop(folder, outfits=tonal_outfits(folder))
    run = fit(data, folder / "run", preset().changed(**SMALL, **SHORT, starter_share=0.3))
    assert run.recipe.model.word_buckets
    return Stylist.load(run.folder, data)


@pytest.fixture(scope="module")
def seeds(default):
    return [[item] for item in default.catalog.ids]


@pytest.fixture(scope="module")
def first(default, seeds):
    return default.complete(seeds)


def test_scores_are_the_models_own_whatever_steered_the_search(default, first):
    scores = default.score([look.items for look in first])
    assert [look.score for look in first] == pytest.approx(scores, abs=1e-4)


def test_a_refresh_remakes_each_look_once_in_its_turn(default, seeds, first, tmp_path):
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    fit_ones = [at for at, look in enumerate(first) if look.is_ok]
    turns = []
    for day in range(1000, 1004):
        os.utime(previous, (day * DAY, day * DAY))
        job = default.generate(seeds, previous=previous, refresh=0.25)
        turns += [at for at in job.due if at in fit_ones]
    assert sorted(turns) == fit_ones and len(fit_ones) > 20
    assert [look.items for look in job] == [look.items for look in first]


def test_the_api_shows_just_what_the_night_keeps_after_a_price_rise(
    default, seeds, first, tmp_path
):
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    data = worded_shop(tmp_path, price=lambda item: 45 if "red" in item else 20)
    dearer = Stylist.load(default.run.folder, data)
    rules = Rules(budget=100, exclude="navy jeans", apart="colour=white vs colour=brown")
    job = dearer.generate(seeds, previous=previous, rules=rules, for_sale_only=True)
    with studio(dearer, tmp_path, looks=previous, rules=rules) as client:
        shown = [client.get("/api/looks", params={"id": x}).json()["looks"] for (x,) in seeds]
    assert [at for at, looks in enumerate(shown) if not looks] == job.due
    served = [look for looks in shown for look in looks]
    assert 0 < len(served) < sum(look.is_ok for look in first)
    assert all(x["price"] <= 100 and "navy jeans" not in x["items"][1:] for x in served)


def test_in_a_new_season_the_starter_takes_over(default, first, tmp_path):
    season = Stylist.load(default.run.folder, worded_shop(tmp_path, prefix="new "))
    starter = Stylist.load(data=default.data.folder)
    assert (default.index.model.share, season.index.model.share) == (0.3, 0.75)
    looks = [[f"new {x}" for x in look.items] for look in first]
    theirs = starter.score([look.items for look in first])
    assert np.corrcoef(season.score(looks), theirs)[0, 1] > 0.9


def test_the_starter_blends_with_a_model_that_has_no_policy(default, tmp_path):
    recipe = preset("pooling").changed(**SHORT, width=8, whitening=0.0, centred=True)
    run = fit(default.data.folder, tmp_path, recipe.changed(starter_share=1.0))
    blend, starter = Stylist(run, default.data), Stylist.load(data=default.data.folder)
    looks = [look.items for look in blend.complete([[x] for x in default.catalog.ids[:8]])]
    assert np.corrcoef(blend.score(looks), starter.score(looks))[0, 1] > 0.9
    assert (
        json.loads((tmp_path / "manifest.json").read_text())["recipe"]["model"]["name"] == "pooling"
    )
