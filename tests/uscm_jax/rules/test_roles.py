import collections
import csv

import numpy as np
import pytest

from uscm_jax import Rules, Stylist, prepare

WORDS = """
bodysuit, blouse, t-shirt, shirt, sweater, cardigan, jeans, skirt, gown, kurta, kurta set,
salwar, maternity jeans, bikini top, bikini briefs, swimsuit, pyjama trousers, pyjama shirt,
snow boots, sandals, trainers, running shorts, sports t-shirt, cushion cover, beanie, wallet,
handbag, necktie, hoop earrings, stud earrings, dungarees
"""
NAMES = [" ".join(name.split()) for name in WORDS.split(",")]


@pytest.fixture(scope="module")
def mixed(stylist, tmp_path_factory):
    """Four of each product, with ids such as `blouse 2`."""
    folder = tmp_path_factory.mktemp("mixed")
    rows = [(f"{name} {n}", "none", name, "xy"[n % 2]) for name in NAMES for n in range(4)]
    with (folder / "catalog.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "image", "category", "brand"), *rows])
    np.save(folder / "features.npy", stylist.features.values[: len(rows)])
    data = prepare(
        folder / "catalog.csv", folder / "data", encoder="pixels", features=folder / "features.npy"
    )
    return Stylist(stylist.run, data)


def test_no_look_breaks_a_role(mixed):
    looks = mixed.complete([[item] for item in mixed.catalog.ids], rules=Rules(min_items=2))
    for look in looks:
        seed, *added = names = [item[:-2] for item in look.items]
        held, counts = set(names), collections.Counter(names)
        assert look.is_whole == (seed != "cushion cover"), look
        assert max(counts.values()) == 1 and not {
            "cushion cover",
            "wallet",
            "maternity jeans",
        } & set(added)
        assert len(held & {"bodysuit", "blouse", "t-shirt", "shirt", "kurta", "kurta set"}) < 2
        assert not {"hoop earrings", "stud earrings"} <= held
        assert "cardigan" not in held or held & {"bodysuit", "blouse", "t-shirt", "shirt"}
        assert "dungarees" not in held or held & {
            "bodysuit",
            "blouse",
            "t-shirt",
            "shirt",
            "sweater",
        }
        assert "necktie" not in held or "shirt" in held
        assert ("bikini top" in held) == ("bikini briefs" in held)
        assert ("pyjama trousers" in held) == (held == {"pyjama trousers", "pyjama shirt"})
        if held & {"running shorts", "sports t-shirt"}:
            assert held <= {
                "running shorts",
                "sports t-shirt",
                "t-shirt",
                "trainers",
                "beanie",
                "handbag",
            }
    assert not any(mixed.faults([look.items for look in looks if look.is_whole]))


def test_a_shop_says_what_may_not_meet(mixed):
    seeds = [[item] for item in mixed.catalog.ids]
    brands = [
        {
            len({int(item[-1]) % 2 for item in look.items})
            for look in mixed.complete(seeds, rules=rules)
        }
        for rules in (Rules(), Rules(apart="brand=x vs brand=y"))
    ]
    assert brands == [{1, 2}, {1}]


@pytest.mark.parametrize(
    ("outfit", "words"),
    [
        ("gown, jeans, sandals", "one-piece is worn with a bottom"),
        ("blouse, jeans, sandals, trainers", "two pieces take the place of the shoes"),
        ("cardigan, jeans, sandals", "nothing under it"),
        ("pyjama trousers, blouse, snow boots", "nightwear"),
        ("cushion cover, beanie, blouse", "not something to wear"),
    ],
)
def test_what_cannot_be_worn_is_said_so(mixed, outfit, words):
    items = [f"{name} 0" for name in outfit.split(", ")]
    (found,) = mixed.diagnose([items])
    assert words in found.unwearable and words in found.summary and not found.passes
    assert mixed.faults([items, ["gown 0", "cardigan 0", "sandals 0"]]) == [found.unwearable, None]
    assert words in mixed.revise([items], max_swaps=0)._repr_html_()
