import csv
import itertools

import numpy as np
import pytest
from worded import COLOURS, KINDS, worded_shop

from data_pipeline.catalog.roles import PLACES
from uscm_jax import Rules, Stylist, fit, preset
from uscm_jax.taste import attributes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return worded_shop(tmp_path_factory.mktemp("worded"))


@pytest.fixture(scope="module")
def starter(data):
    return Stylist.load(data=data)


def test_the_starter_is_under_five_megabytes():
    assert sum(x.stat().st_size for x in attributes.STARTER.rglob("*") if x.is_file()) < 5e6


def test_with_no_run_every_product_gets_a_look_and_prints_never_meet(uscm, data, starter):
    looks = uscm("generate", "--data", data, "--all")
    assert [look["seed"] for look in looks] == [[item] for item in starter.catalog.ids]
    for look in looks:
        words = " ".join(look["items"])
        assert len(look["items"]) >= 3
        assert not ("striped" in words and "floral" in words)
        assert not ("sports" in words and "tuxedo" in words)


@pytest.mark.parametrize(
    ("outfit", "reason"),
    [
        (
            ["black tuxedo jacket", "white sports jersey", "navy jeans", "black flip flops"],
            "occasion",
        ),
        (["white t-shirt", "navy jeans", "brown plain shoes"], None),
    ],
)
def test_a_reason_is_given_only_for_a_real_flaw(starter, outfit, reason):
    (found,) = starter.diagnose([outfit])
    assert found.reason == reason and (reason or "passes") in found.summary


def test_photos_show_dungarees_and_tops_too_bulky_to_layer(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "all-body", ("denim dungarees", "midi dress"))
    monkeypatch.setitem(KINDS, "tops", ("t-shirt", "chunky wool sweater", "hoodie"))
    stylist = Stylist.load(data=worded_shop(tmp_path))
    book, known = stylist.rulebook(Rules()), stylist.catalog.rows
    names = "red t-shirt", "red hoodie", "red denim dungarees", "red midi dress"
    assert [PLACES[book.places[known[x]]] for x in names] == ["top", "knit", "bottom", "one-piece"]
    (look,) = stylist.complete([["red denim dungarees"]])
    assert "tops" in {stylist.catalog.cell("category", known[item]) for item in look.items}


def test_attributes_serve_as_filters(starter):
    (found,) = starter.suggest([["red jeans"]], top=50, rules=Rules(filters=["season=winter"]))
    assert "red puffer jacket" in found
    assert all("puffer" in item or "wool" in item for item in found)


def test_data_of_another_encoder_is_told_what_to_do(refusal, shop):
    assert "--encoder siglip" in refusal("generate", "--data", shop.data, "--all")


def test_a_few_baskets_teach_on_top_of_the_starter(tmp_path, starter):
    pairs = list(zip(COLOURS, np.roll(COLOURS, 1), strict=True))
    kinds = itertools.product(pairs, ("t-shirt", "blouse"), ("jeans", "plain trousers or skirt"))
    good = [[f"{a} {top}", f"{b} {bottom}", f"{b} plain shoes"] for (a, b), top, bottom in kinds]
    with (tmp_path / "orders.csv").open("w", newline="") as file:
        lines = [(n, item, "a@example.com") for n, items in enumerate(good) for item in items]
        csv.writer(file).writerows([("order_id", "sku", "email"), *lines, (0, "unknown", "")])
    data = worded_shop(tmp_path, baskets=tmp_path / "orders.csv")
    small = {"towers": 1, "tower_hidden": 64, "tower_width": 16, "layers": 1, "checkpoints": 1}
    run = fit(data, tmp_path / "run", preset().changed(**small, steps=60, batch_size=16))
    assert 0.8 < run.recipe.starter_share < 1
    assert run.manifest.category_prior == starter.run.manifest.category_prior
    bad = [[top, *good[at - 8][1:]] for at, (top, *_) in enumerate(good)]
    trained = Stylist.load(run.folder, data)
    before, after = (np.mean(x.score(good)) - np.mean(x.score(bad)) for x in (starter, trained))
    assert after > before
    assert not any(b"example.com" in x.read_bytes() for x in data.rglob("*") if x.is_file())
