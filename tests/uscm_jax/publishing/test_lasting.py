"""From one night to the next."""

import collections
import datetime

import numpy as np
import pytest
from shops import first_of, restocked, write_lines

from data_pipeline.outfits.verdicts import Verdicts
from uscm_jax import InputError, Rules
from uscm_jax.publishing.history import History


@pytest.fixture(scope="module")
def seeds(shop):
    return [[item] for item in shop.garments]


@pytest.fixture(scope="module")
def first(stylist, seeds):
    return stylist.complete(seeds)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_an_unchanged_shop_gives_unchanged_looks_with_no_search(
    uscm, shop, stylist, seeds, tmp_path, suffix
):
    out = tmp_path / f"looks.{suffix}"
    night = "generate", "--run", stylist.run.folder, "--data", shop.data, "--all", "--previous", out
    uscm(*night, "--out", out)
    looks, written = uscm(*night), out.read_bytes()
    uscm(*night, "--out", out)
    assert out.read_bytes() == written
    job = stylist.generate(seeds, previous=out, simulations=1)
    assert len(job.due) == sum(line["status"] != "ok" for line in looks) < 10
    assert all(
        x.look_id == line["look_id"]
        for x, line in zip(job, looks, strict=True)
        if line["status"] == "ok"
    )


def test_a_broken_look_keeps_its_other_pieces_and_a_whole_one_stays(
    shop, run, seeds, first, tmp_path
):
    common = [
        x for x, _ in collections.Counter(i for x in first for i in x.items[1:]).most_common(8)
    ]
    sold, gone = set(common[:5]), set(common[5:])
    tonight = restocked(
        shop,
        run,
        tmp_path,
        lambda row: None if row["id"] in gone else row | {"in_stock": row["id"] not in sold},
    )
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    earlier, counts = [x for x in first if x.seed[0] not in gone], collections.Counter()
    looks = tonight.complete([x.seed for x in earlier], previous=previous, for_sale_only=True)
    for old, new in zip(earlier, looks, strict=True):
        rest = [item for item in old.items if item not in sold | gone]
        assert not (sold | gone) & set(new.items[1:])
        if old.seed[0] in sold:
            assert (new.status, new.look_id) == ("not for sale: out of stock", None)
        elif old.is_ok:
            stays = new.items[: len(rest)] == rest and len(new.items) <= len(old.items)
            counts[rest == old.items, stays, new.look_id == old.look_id] += 1
    assert counts[True, True, True] > 100 and not counts[True, False, False]
    assert counts[False, True, False] > 10 * counts[False, False, False]

    broken = [
        look.items
        for look in earlier
        if sold & set(look.items[1:]) and len(look.items) > 2 and not gone & set(look.items)
    ]
    assert not sold & {item for each in tonight.revise(broken, max_swaps=0) for item in each.items}


def test_last_nights_looks_meet_tonights_rules(stylist, seeds, first, tmp_path):
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    rules = Rules(budget=260, ban="jewellery", require="bags", max_uses=14)
    looks = [
        x
        for x in stylist.complete(seeds, previous=previous, rules=rules, max_items=5)
        if x.is_whole
    ]
    categories = [
        [stylist.catalog.cell("category", stylist.catalog.rows[i]) for i in x.items] for x in looks
    ]
    assert len(looks) > 200 and all(x.price <= 260 and len(x.items) <= 5 for x in looks)
    assert all("bags" in each and "jewellery" not in each[1:] for each in categories)
    assert max(collections.Counter(i for x in looks for i in x.items[1:]).values()) == 14


def test_every_seed_gets_its_turn_to_be_refreshed(seeds):
    start = datetime.date(2027, 1, 1).toordinal()
    turns = np.array(
        [[History(refresh=0.25, night=start + n).is_refreshed(x) for x in seeds] for n in range(4)]
    )
    assert (turns.sum(0) == 1).all() and turns.sum(1).min() > 50


def test_approved_looks_are_served_and_rejected_ones_never_return(
    shop, stylist, seeds, first, tmp_path
):
    odd = ["W0000", *first_of(shop, "bags", "bags", "bags")[1:]]
    lines = [{"items": look.items, "verdict": "rejected"} for look in first[:60]]
    lines += [
        {"items": odd, "verdict": "rejected"},
        {"items": odd[::-1], "seed": odd[:1], "verdict": "approved"},
    ]
    verdicts = write_lines(tmp_path / "verdicts.jsonl", lines)
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    approved, *looks = stylist.complete(seeds, previous=previous, verdicts=verdicts)
    assert (set(approved.items), approved.items[0], approved.status) == (set(odd), "W0000", "ok")
    rejected = [set(look.items) for look in first[:60]]
    assert all(
        2 * len(x & set(look.items)) <= len(x | set(look.items))
        for look in looks
        if look.is_whole
        for x in rejected
    )
    assert sum(look.is_ok for look in looks[:59]) > 55
    assert (
        odd[1]
        not in stylist.complete(seeds, verdicts=verdicts, rules=Rules(exclude=odd[1]))[0].items
    )
    with pytest.raises(InputError, match="line 1: the verdict is 'fine'"):
        stylist.generate(seeds, verdicts=write_lines(verdicts, [{"items": odd, "verdict": "fine"}]))


def test_a_rejection_whose_pieces_have_left_bars_no_other_look(stylist, first, tmp_path):
    look = next(x for x in first if x.is_ok)
    lines = [{"items": [look.seed[0], "gone", "gone too"], "verdict": "rejected"}]
    (again,) = stylist.complete(
        [look.seed], verdicts=write_lines(tmp_path / "verdicts.jsonl", lines)
    )
    assert again.look_id == look.look_id


def test_a_verdict_overrides_one_on_other_sizes_of_the_same_products(tmp_path):
    lines = [
        {"items": ["a", "b"], "verdict": "approved"},
        {"items": ["a-M", "b"], "verdict": "rejected"},
    ]
    verdicts = Verdicts.read(
        write_lines(tmp_path / "verdicts.jsonl", lines), {"a": 0, "a-M": 0, "b": 1}
    )
    assert (len(verdicts.approved), len(verdicts.rejected)) == (0, 1)


def test_a_mistyped_verdicts_file_is_refused(refusal, shop, run, tmp_path):
    night = "generate", "--run", run, "--data", shop.data, "--all"
    assert "verdict.jsonl" in refusal(*night, "--verdicts", tmp_path / "verdict.jsonl")


def test_a_night_that_would_lose_most_looks_keeps_the_last(
    refusal, uscm, shop, run, first, tmp_path
):
    out = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    night = "generate", "--run", run, "--data", shop.data, "--all", "--previous", out, "--out", out
    published = out.read_bytes()
    assert ": 0 seeds have a fit look" in refusal(*night, "--budget", 1)
    assert "seeds have a fit look, where" in refusal(*night, "--budget", 110)
    assert out.read_bytes() == published
    uscm(*night, "--budget", 250)
    assert out.read_bytes() != published


def test_python_callers_are_guarded_too(stylist, seeds, first, tmp_path):
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    with pytest.raises(InputError) as raised:
        stylist.complete(seeds, previous=previous, for_sale_only=True, rules=Rules(budget=1))
    assert raised.value.problem.startswith("0 seeds have a fit look")


def test_a_shard_with_nothing_for_sale_has_lost_nothing(uscm, shop, run, first, tmp_path):
    restocked(shop, run, tmp_path, lambda row: row | {"in_stock": row["id"] != "W0000"})
    previous = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    night = "generate", "--run", run, "--data", tmp_path / "data", "--all", "--previous", previous
    (line,) = uscm(*night, "--shards", 300)
    assert line["status"].startswith("not for sale")


def test_a_shop_with_nothing_for_sale_keeps_its_last_looks(refusal, shop, run, first, tmp_path):
    restocked(shop, run, tmp_path, lambda row: row | {"in_stock": False})
    out = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in first])
    night = "generate", "--run", run, "--data", tmp_path / "data", "--all", "--previous", out
    published = out.read_bytes()
    assert ": 0 seeds have a fit look" in refusal(*night, "--out", out)
    assert out.read_bytes() == published
