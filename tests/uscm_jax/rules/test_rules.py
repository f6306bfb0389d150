"""A shop's rules, against a checker and a brute-force search that share no code with them."""

import collections
import csv
import itertools
from decimal import Decimal

import numpy as np
import pytest
from shops import restocked

from data_pipeline.outfits.sets import padded
from data_pipeline.store.prepared import FeatureSet
from uscm_jax import InputError, Rules, Stylist, prepare
from uscm_jax.rules import masks
from uscm_jax.rules.violations import violations

KINDS = ["tops"] * 4 + ["bottoms", "shoes", "jewellery"] * 3 + ["all-body", "bags"] * 2 + ["other"]


UPPERS = ("blouse", "t-shirt", "shirt", "sweater", "cardigan")
LAYERS = [{"cardigan", name} for name in UPPERS[:3]]


def small_shop(stylist, folder, rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    rows = [
        {
            "id": str(row),
            "image": "none",
            "category": category,
            "subcategory": pick(*UPPERS) if category == "tops" else pick("", "", "a", "b"),
            "price": pick("", *(f"{cents / 100:.2f}" for cents in rng.integers(10, 3000, 15))),
            "in_stock": pick("false", *["true"] * 9),
            "gender": pick("men", "women", "women", "", "", "unisex")
            if row > 1
            else ["men", "women"][row],
            "season": pick("winter", *["summer"] * 7),
            "brand": pick("x", *"yyyyzzzz"),
        }
        for row, category in enumerate(KINDS)
    ]
    with (folder / "catalog.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    np.save(folder / "features.npy", stylist.features.values[rng.choice(300, len(rows), False)])
    data = prepare(
        folder / "catalog.csv",
        folder / "data",
        encoder="pixels",
        features=folder / "features.npy",
        accept_losses=True,
    )
    return {row["id"]: row for row in rows}, Stylist(stylist.run, data)


def may_add(held, added, rules):
    """The rules that hold for a part of a look too."""
    look = held + added
    counts = collections.Counter(row["category"] for row in look)
    kinds = [(row["category"], row["subcategory"]) for row in look if row["subcategory"]]
    return (
        all(row["in_stock"] == "true" and row["brand"] != "x" for row in added)
        and all(row["season"] == held[0]["season"] for row in added)
        and all(row["category"] not in ("other", *rules.ban) for row in added)
        and all(row["id"] not in rules.exclude for row in added)
        and not {"men", "women"} <= {row["gender"] for row in look}
        and sum(Decimal(row["price"] or "inf") for row in look) <= Decimal(str(rules.budget))
        and len(kinds) == len(set(kinds))
        and (counts["tops"] < 2 or {kind for name, kind in kinds if name == "tops"} in LAYERS)
        and all(n <= 1 + (name in ("tops", "jewellery")) for name, n in counts.items())
        and not (counts["all-body"] and (counts["tops"] or counts["bottoms"]))
    )


def is_finished(look, rules):
    names = {row["category"] for row in look if row["subcategory"] != "cardigan"}
    clothed = "all-body" in names or {"tops", "bottoms"} <= names
    return clothed and {"shoes", *rules.require} <= names and len(look) >= rules.min_items


def completions(seed, rows, rules):
    others = [row for row in rows.values() if row is not seed and may_add([seed], [row], rules)]
    subsets = (list(some) for size in range(6) for some in itertools.combinations(others, size))
    return (s for s in subsets if is_finished([seed, *s], rules) and may_add([seed], s, rules))


def test_no_look_breaks_a_rule_and_one_is_found_whenever_brute_force_finds_one(stylist, tmp_path):
    outcomes = collections.Counter()
    for rng in map(np.random.default_rng, range(30)):
        rows, small = small_shop(stylist, tmp_path, rng)
        options = {
            "filters": ["brand!=X"],
            "match": ["Season"],
            "require": [["bags"], ["all-body"], [], []][rng.integers(4)],
            "ban": ["jewellery"] * (rng.random() < 0.2),
            "exclude": [str(rng.integers(len(rows)))],
            "min_items": int(rng.integers(3, 7)),
        }
        # On the very price of one seed's cheapest look, where any slack or rounding would show.
        free = Rules(**options, budget=1e4)
        totals = (
            min(
                (
                    sum(Decimal(r["price"]) for r in [seed, *s])
                    for s in completions(seed, rows, free)
                ),
                default=0,
            )
            for seed in rows.values()
        )
        rules = Rules(**options, budget=float(next(filter(None, totals), 60)))
        for look in small.complete([[item] for item in rows], rules=rules):
            seed, *added = (rows[item] for item in look.items)
            possible = (
                seed["category"] != "other"
                and next(completions(seed, rows, rules), None) is not None
            )
            assert look.is_whole == possible
            assert not look.is_whole or (
                may_add([seed], added, rules) and is_finished([seed, *added], rules)
            )
            outcomes["ok" if look.is_whole else look.status[:7]] += 1
    assert outcomes["ok"] > 40 and len(outcomes) >= 5


def test_the_search_can_build_just_the_looks_that_have_no_violation(stylist, tmp_path):
    counts = collections.Counter()
    for rng in map(np.random.default_rng, range(6)):
        rows, small = small_shop(stylist, tmp_path, rng)
        options = {"require": ["bags"] * rng.integers(2), "min_items": 3, "budget": 70}
        book = small.rulebook(Rules(**options, match="season", apart="brand=x vs brand=y"))
        worn = [row for row, category in enumerate(KINDS) if category != "other"]
        looks = padded([rng.choice(worn, rng.integers(2, 6), False) for _ in range(4000)], 6)
        given = np.ones(len(looks), np.int32)
        is_sound = ~violations(book, looks, given).any(1)
        is_built = (masks.survivors(book, looks, given, 6) == looks).all(1)
        for at in np.flatnonzero(is_built):
            is_built[at] = is_finished([rows[str(x)] for x in looks[at] if x >= 0], book.rules)
        np.testing.assert_array_equal(is_sound, is_built)
        counts.update(is_sound.tolist())
    assert counts[True] > 30


def test_suggest_and_revise_keep_the_rules(stylist, tmp_path):
    rules, checked = Rules(filters=["brand!=x"], match=["season"], budget=50), 0
    for rng in map(np.random.default_rng, range(12)):
        rows, small = small_shop(stylist, tmp_path, rng)
        seeds = [row for row in rows.values() if may_add([row], [], rules)]
        outfits, everything = [[row["id"]] for row in seeds], [list(rows)] * len(seeds)
        found = small.suggest(outfits, top=99, rules=rules)
        chosen = small.suggest(outfits, top=99, rules=rules, choices=everything)
        for seed, free, given in zip(seeds, found, chosen, strict=True):
            allowed = {
                i for i, row in rows.items() if row is not seed and may_add([seed], [row], rules)
            }
            assert set(free) == allowed <= set(given)
            assert all(rows[item]["in_stock"] == "true" for item in given)
        looks = [
            [seed, *s]
            for seed in seeds
            for s in itertools.islice(completions(seed, rows, rules), 3)
        ]
        looks = [[row["id"] for row in look] for look in looks if len(look) > 2]
        for each in small.revise(looks, rules=rules, threshold=np.inf):
            held = [rows[item] for item in each.items if item in each.before] or [
                rows[each.before[0]]
            ]
            if len(each.swaps) < len(each.items):
                assert may_add(held, [rows[new] for _, new in each.swaps], rules)
                checked += bool(each.swaps)
    assert checked > 10


def test_a_cap_holds_in_input_order_and_across_shards(stylist):
    seeds, rules = [[item] for item in stylist.catalog.ids[:200]], Rules(max_uses=5)

    def uses(looks):
        return max(collections.Counter(item for look in looks for item in look.items[1:]).values())

    capped, free = stylist.complete(seeds, rules=rules), stylist.complete(seeds)
    assert uses(capped) == 5 < uses(free) and capped[:5] == free[:5]
    job = stylist.generate(seeds, rules=rules)
    assert list(job) == list(job) == capped
    assert stylist.complete(seeds[:150], rules=rules) == capped[:150]
    assert (
        uses(x for n in range(3) for x in stylist.complete(seeds, rules=rules, shard=n, shards=3))
        <= 5
    )
    assert [x for n in range(3) for x in stylist.complete(seeds, shard=n, shards=3)] == free


def test_a_seed_that_cannot_be_served_says_why(shop, stylist):
    top = next([g.id] for g in shop.garments.values() if g.category == "tops")
    statuses = {
        Rules(filters="category!=shoes"): "no shoes left by the stock and the rules",
        Rules(
            require="all-body"
        ): "the required categories cannot be worn with the seed or with each other",
        Rules(require="accessories"): "no accessories in the catalogue",
    }
    assert {r: stylist.complete([top] * 200, rules=r)[0].status for r in statuses} == statuses
    assert stylist.complete([top] * 200, rules=Rules(ban="shoes"))[0].is_whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filters": "brand=x"}, "brand: the catalogue has no such column"),
        ({"filters": "price<cheap"}, "cannot be read"),
        ({"ban": "hats", "require": "Hats"}, "Hats is never added"),
        ({"filters": "category!=Footwear"}, "unknown category 'Footwear'"),
        ({"budget": float("nan")}, "give a positive number"),
        ({"min_items": 7}, "above the largest look"),
    ],
)
def test_a_bad_rule_is_refused(stylist, options, message):
    with pytest.raises(InputError, match=message):
        stylist.complete([["W0001"]], rules=Rules(**options))


def test_a_prompt_steers_towards_the_photos_that_answer_it(shop, stylist, monkeypatch):
    berry = np.array([garment.palette == "berry" for garment in shop.garments.values()])
    values, seeds = np.float32(stylist.features.values), [[item] for item in shop.garments]

    def share(**options):
        looks = stylist.complete(seeds, **options)
        return np.mean([berry[stylist.catalog.rows[i]] for look in looks for i in look.items[1:]])

    with pytest.raises(InputError, match="has no text tower"):
        share(prompt="berry")
    direction = values[berry].mean(0) - values.mean(0)
    monkeypatch.setattr(FeatureSet, "embed_texts", lambda *_: direction[None])
    assert share(prompt="berry") > share() + 0.15
    monkeypatch.setattr("mcts.Library.build", None)  # another prompt needs no other library
    assert share(prompt="plum") == share(prompt="berry")


def test_a_photo_from_outside_is_judged_like_its_twin_and_never_added(shop, stylist, uscm):
    twin, photo = shop.garments["W0005"], str(shop.folder / "photos/W0005.png")
    host = stylist.with_photos({photo: twin.category})
    outside, inside = host.score([[photo, "W0001"], [twin.id, "W0001"]])
    assert outside == pytest.approx(inside, abs=1e-3)
    assert photo not in host.suggest([["W0001"]], top=1000, categories=[twin.category])[0]
    on = "--run", stylist.run.folder, "--data", shop.data
    (look,) = uscm("generate", *on, "--photo", f"{photo}={twin.category}")
    assert look["items"] == [photo, *stylist.complete([[twin.id]])[0].items[1:]]
    with pytest.raises(InputError, match="name the photo's category"):
        stylist.with_photos({photo: None})


def test_children_and_adults_mix_only_when_asked_to(shop, run, tmp_path):
    def age(item):
        return ["adult", "kids"][int(item[1:]) % 2]

    small = restocked(shop, run, tmp_path, lambda row: row | {"age_group": age(row["id"])})
    seeds = [[item] for item in shop.garments]
    apart, mixed = (small.complete(seeds, rules=Rules(mix_ages=mix)) for mix in (False, True))
    assert {len(set(map(age, look.items))) for look in apart} == {1}
    assert all(look.is_whole for look in apart)
    assert 2 in {len(set(map(age, look.items))) for look in mixed}


def test_no_look_holds_one_product_under_two_ids(shop, stylist, tmp_path):
    with (shop.folder / "catalog.csv").open() as file:
        rows = list(csv.DictReader(file))
    jacket = {"category": "outerwear", "subcategory": "jacket", "title": "Jacket"}
    rows += [x | jacket | {"id": f"{x['id']} again"} for x in rows if x["category"] == "tops"]
    with (tmp_path / "twice.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    data = prepare(
        tmp_path / "twice.csv", tmp_path / "data", encoder="pixels", photo_root=shop.folder
    )
    twice = Stylist(stylist.run, data)
    looks = twice.complete([[item] for item in twice.catalog.ids], rules=Rules(require="outerwear"))
    assert sum("again" in " ".join(look.items) for look in looks if look.is_whole) > 50
    assert all(len({item[:5] for item in look.items}) == len(look.items) for look in looks)


def test_a_size_names_its_product_and_filters_see_sizes(shop, stylist, tmp_path):
    header, *rows = (shop.folder / "catalog.csv").read_text().splitlines()
    sized = [
        f"{size}{row},{size},{int(size == 'S' or n % 2)}"
        for n, row in enumerate(rows)
        for size in "SL"
    ]
    (tmp_path / "sized.csv").write_text("\n".join([f"{header},size,qty", *sized]))
    data = prepare(
        tmp_path / "sized.csv", tmp_path / "data", encoder="pixels", photo_root=shop.folder
    )
    small, large = Stylist(stylist.run, data), Rules(filters="size=L")
    (look,), (twin,) = small.complete([["LW0007"]]), stylist.complete([["W0007"]])
    assert look.items == ["LW0007", *(f"S{item}" for item in twin.items[1:])]
    assert {int(x[2:]) % 2 for x in small.suggest([["SW0007"]], top=50, rules=large)[0]} == {1}
