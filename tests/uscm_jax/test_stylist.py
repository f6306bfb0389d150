import collections
import dataclasses
import inspect
import itertools

import chex
import jax
import numpy as np
import pytest
from algorithm1 import Oracle
from shops import first_of, is_wearable, restocked

import mcts
from data_pipeline.catalog.roles import PLACE
from data_pipeline.outfits.sets import padded
from data_pipeline.sources.wardrobe import harmony
from uscm_jax import InputError, Rules, Stylist


@pytest.fixture(scope="module")
def looks(shop, stylist):
    return stylist.complete([[item] for item in shop.garments])


def test_every_seed_gets_a_wearable_look(shop, stylist, looks):
    assert (
        [look.items[:1] for look in looks]
        == [look.seed for look in looks]
        == [[i] for i in shop.garments]
    )
    assert {look.status for look in looks} <= {"ok", "weak"}
    assert all(look.is_ok == (look.score >= stylist.run.pass_mark) for look in looks)
    assert all(is_wearable([shop.garments[i] for i in look.items]) for look in looks)
    scores = stylist.score([look.items for look in looks])
    chex.assert_trees_all_close(
        np.array([look.score for look in looks]), np.array(scores), atol=1e-4
    )


def test_searched_looks_beat_random_wearable_ones_under_the_hidden_rules(shop, looks):
    rng, rails = np.random.default_rng(0), collections.defaultdict(list)
    for garment in shop.garments.values():
        rails[garment.category].append(garment)
    searched = [[shop.garments[item] for item in look.items] for look in looks]
    random = [
        [seed] + [rails[g.category][rng.integers(len(rails[g.category]))] for g in rest]
        for seed, *rest in searched
    ]
    random = [look for look in random if is_wearable(look)]
    assert np.mean(list(map(harmony, searched))) > 0.9 > 0.6 > np.mean(list(map(harmony, random)))


def test_a_real_model_gives_the_looks_of_algorithm_1(shop, stylist):
    def evaluate(items):
        value, intent = stylist.index.evaluate(padded([items]))
        return float(value[0]), intent[0]

    config = dataclasses.replace(stylist.run.recipe.search, simulations=12)
    oracle = Oracle(evaluate, stylist.index.embedding.latents, config, limit=6)
    seeds = [[row] if row % 2 else [row, row + 101] for row in range(100)]
    found = stylist.complete(
        [stylist.ids(np.array(seed)) for seed in seeds], simulations=12, rules="none"
    )
    expected = [stylist.ids(np.array(oracle.compose(seed))) for seed in seeds]
    assert sum(look.items == items for look, items in zip(found, expected, strict=True)) >= 99


def test_a_look_ignores_its_neighbours_and_new_counts_do_not_compile(stylist, looks):
    seeds, compilations = [look.seed for look in looks], []

    def count(event, *_, **__):
        compilations.append("backend_compile" in event)

    jax.monitoring.register_event_duration_secs_listener(count)
    assert [look.items for look in stylist.complete(seeds[:4:-1])] == [
        look.items for look in looks[:4:-1]
    ]
    assert not any(compilations)
    assert stylist.complete([seeds[7]], max_items=5)[0].seed == seeds[7]
    assert sum(compilations) == 1
    jax.monitoring.unregister_event_duration_listener(count)


def test_what_the_seed_holds_stays_and_a_hopeless_seed_says_why(shop, stylist):
    clash = first_of(shop, "all-body", "tops", "bags", "bags")
    crowded = first_of(shop, "bags", "hats", "scarves", "sunglasses", "tops")
    kept, failed = stylist.complete([clash, crowded] * 100)[:2]
    added = [shop.garments[item].category for item in kept.items[4:]]
    assert kept.items[:4] == clash and kept.is_whole
    assert "shoes" in added and not {"all-body", "tops", "bottoms", "bags"} & set(added)
    assert (failed.items, failed.status) == (
        crowded,
        "no room for bottoms and shoes within 6 items",
    )


def test_variations_differ_repeat_and_own_up_to_a_shortfall(shop, stylist, looks):
    seeds = [look.seed for look in looks[:4]]
    varied = stylist.complete(seeds, looks=3)
    assert [look.seed for look in varied] == [seed for seed in seeds for _ in range(3)]
    assert (
        len({(*look.seed, frozenset(look.items)) for look in varied if look.status == "ok"}) == 12
    )
    assert [look.items for look in varied[::3]] == [look.items for look in looks[:4]]
    assert stylist.complete(seeds[::-1], looks=3)[:3] == varied[9:]
    assert stylist.complete(seeds, looks=3, random_seed=1) != varied
    for one, other in itertools.combinations(varied, 2):
        if one.seed == other.seed:
            a, b = (set(look.items[1:]) for look in (one, other))
            assert 2 * len(a & b) <= min(len(a), len(b))
            assert {shop.garments[x].category for x in a - b} & {
                "tops",
                "bottoms",
                "all-body",
                "outerwear",
                "shoes",
            }
    short = stylist.complete(
        [max((x for x in looks if len(x.items) == 6), key=lambda x: x.score).items], looks=12
    )
    assert [look.status for look in short] == ["ok", "only 1 of 12 different looks found"]


def test_a_run_serves_another_catalogue_without_shoes_and_never_adds_other(shop, run, tmp_path):
    def change(row):
        renamed = {"bags": "other"}.get(row["category"], row["category"])
        return None if row["category"] in ("shoes", "bottoms") else row | {"category": renamed}

    stylist = restocked(shop, run, tmp_path, change)
    for look in stylist.complete([[item] for item in stylist.catalog.ids[:30]]):
        categories = [shop.garments[item].category for item in look.items]
        assert "bags" not in categories[1:]
        if categories[0] == "bags":
            assert (look.status, len(look.items)) == ("not worn", 1)
        elif categories[0] == "tops":
            assert look.status == "no bottoms in the catalogue"
        else:
            assert look.is_whole and "all-body" in categories
    assert not stylist.rulebook(Rules()).in_catalogue[PLACE["shoes"]]


def test_suggestions_can_be_worn_and_can_be_narrowed(shop, stylist, looks):
    outfit = first_of(shop, "all-body", "shoes")
    choices = [*first_of(shop, "bags", "bags", "hats"), outfit[0]]
    free, shoes, chosen, both = stylist.suggest(
        [outfit] * 4,
        top=5,
        choices=[None, None, choices, choices],
        categories=[None, "Shoes", None, "hats"],
    )
    assert len(free) == len(shoes) == 5 and outfit[1] not in shoes
    assert all(is_wearable([shop.garments[i] for i in [*outfit, item]]) for item in free)
    assert {shop.garments[item].category for item in shoes} == {"shoes"}
    assert sorted(chosen) == sorted(choices[:3]) and both == choices[2:3]

    partial = [look.items[:3] for look in looks[:60]]
    best = zip(partial, stylist.suggest(partial, top=1), strict=True)
    assert np.mean([harmony([shop.garments[i] for i in held + top]) for held, top in best]) > 0.85


def test_scores_ignore_order_and_neighbours_up_to_32_items(shop, stylist):
    ids = list(shop.garments)
    outfits = [ids[:32], ids[:1], ids[40:52], ids[5:9]]
    scores = stylist.score(outfits)
    assert scores == stylist.score([outfit[::-1] for outfit in outfits])
    chex.assert_trees_all_close(
        scores, [stylist.score([outfit])[0] for outfit in outfits], atol=1e-5
    )
    with pytest.raises(InputError, match="outfit 1: 33 items are more than 32"):
        stylist.score([ids[:2], ids[:33]])
    with pytest.raises(InputError, match="is not a list of ids"):
        stylist.complete(ids[:2])


def test_titles_stay_text_in_notebooks(shop, run, tmp_path):
    stylist = restocked(shop, run, tmp_path, lambda row: row | {"title": "<b>Bold</b>"})
    html = stylist.complete([[item] for item in shop.garments])._repr_html_()
    assert "&lt;b&gt;Bold" in html and "<b>Bold" not in html and 'src="data:image/webp' in html


def test_complete_shows_its_options():
    assert {"looks", "rules", "prompt"} <= set(inspect.signature(Stylist.complete).parameters)


def test_a_bonus_steers_the_search_and_leaves_the_scores_alone(shop, stylist, looks):
    dear = {item for item, garment in shop.garments.items() if garment.colour == "black"}
    steered = stylist.with_bonus(dict.fromkeys(dear, 2.0)).complete([x.seed for x in looks])
    before, after = (
        np.mean([i in dear for x in some for i in x.items[1:]]) for some in (looks, steered)
    )
    assert after > before + 0.2
    assert [x.score for x in steered] == pytest.approx(
        stylist.score([x.items for x in steered]), abs=1e-4
    )


def test_clusters_find_looks_as_good_as_exact_retrieval_does(shop, stylist, looks, monkeypatch):
    monkeypatch.setattr("mcts.clusters.BLOCK", 4)
    manifest = stylist.run.manifest.changed(recipe=stylist.run.recipe.changed(exact_up_to=0))
    large = Stylist(dataclasses.replace(stylist.run, manifest=manifest), stylist.data)
    seeds, tight = [x.seed for x in looks], Rules(budget=110, require="bags")
    job = large.generate(seeds)
    assert isinstance(job.search.retriever, mcts.Clusters)
    assert np.mean([x.score for x in job]) > np.mean([x.score for x in looks]) - 0.15
    whole = [[x.is_whole for x in each.complete(seeds, rules=tight)] for each in (large, stylist)]
    assert whole[0] == whole[1] and 0 < sum(whole[0]) < len(seeds)
