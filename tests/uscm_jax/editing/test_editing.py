import dataclasses
import json

import chex
import jax
import numpy as np
import pytest
from shops import first_of, is_wearable

from data_pipeline.outfits.sets import padded
from data_pipeline.sources.wardrobe import harmony
from uscm_jax import InputError, Stylist
from uscm_jax.editing.attribution import Blame
from uscm_jax.editing.diagnosis import diagnoses


@pytest.fixture(scope="module")
def mcn(shop, mcn_run):
    return Stylist.load(mcn_run, shop.data)


@pytest.fixture(params=["stylist", "mcn"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def with_intruders(shop, stylist):
    """Test outfits whose first item is swapped for the one that suits them least."""
    found = []
    for outfit in [each for each in stylist.data.outfits("test") if len(each.items) > 2][:80]:
        first, *rest = (shop.garments[item] for item in outfit.items)
        others = [g for g in shop.garments.values() if g.category == first.category]
        found.append([g.id for g in (min(others, key=lambda g: harmony([g, *rest])), *rest)])
    return found


def test_the_gradient_agrees_with_finite_differences(mcn):
    sets, (variables, embedded) = padded([[5, 9, 2, 40]]), mcn.index.weights
    model = mcn.index.model
    compared = model.apply(variables, embedded, sets, method="compare")

    @jax.jit
    def score(change):
        changed = compared._replace(similarity=compared.similarity + change)
        return model.apply(variables, changed, False, method="predict")[0]

    steps = np.eye(6, dtype=np.float32).reshape(6, 1, 6, 1) * 3e-4
    slopes = np.zeros((4, 4))
    slopes[np.triu_indices(4, 1)] = [(score(step) - score(-step)) / 6e-4 for step in steps]
    blame = mcn.attributor.blame(sets, "gradient")
    chex.assert_trees_all_close(blame.pairs[0, ..., 0], -slopes - slopes.T, atol=0.02, rtol=0.02)
    chex.assert_trees_all_close(blame.items, blame.pairs.sum((2, 3)), atol=1e-4)
    assert np.abs(slopes).max() > 0.5


def test_removal_blames_by_what_the_score_gains(stylist):
    a, b, c = items = stylist.catalog.ids[:3]
    whole, *rests = np.array(stylist.score([items, [b, c], [a, c], [a, b]]))
    blame = stylist.attributor.blame(padded([[0, 1, 2]]), "removal")
    assert blame.items[0] == pytest.approx(rests - whole, abs=1e-4)
    pairs = blame.pairs[0, [1, 2, 0], [2, 0, 1], 0]
    assert pairs == pytest.approx(np.mean(rests) - rests, abs=1e-4)


def test_the_intruder_is_the_first_suspect_and_no_item_is_dropped(either, with_intruders):
    *found, long = either.diagnose([*with_intruders, either.catalog.ids[:12]])
    assert np.mean([each.suspects[0] == each.items[0] for each in found]) > 0.75
    assert np.mean([each.items[0] in each.pairs[0].items for each in found]) > 0.75
    assert [each.score for each in found] == pytest.approx(either.score(with_intruders), abs=1e-4)
    assert sorted(long.suspects) == long.items and len(long.pairs) == 66
    assert all(pair.blame for pair in long.pairs)


@pytest.mark.parametrize(
    ("layers", "stages", "ending"),
    [
        ([3, 1, 1, -2], True, "”, mostly in colour and texture."),
        ([0, 0, 1, 2], True, "”, mostly in shape and style."),
        ([1, 1, 1, 1], True, "”."),
        ([3, 1, 1, -2], False, "”."),
        ([-1, 0, 0, 0], True, "though it clashes with no single other."),
    ],
)
def test_the_sentence_claims_no_more_than_the_layers_support(shop, stylist, layers, stages, ending):
    blame = Blame(np.zeros(1), np.array([[0, 1, 0]]), np.broadcast_to(layers, (1, 3, 3, 4)))
    outfit = first_of(shop, "tops", "bottoms", "shoes")
    never = dataclasses.replace(stylist.standard, mark=np.inf)
    (found,) = diagnoses([outfit], blame, never, stages)
    assert found.summary.startswith(
        f"“{stylist.catalog.title(stylist.catalog.rows[outfit[1]])}”"
    ) and found.summary.endswith(ending)


def test_revision_mends_weak_outfits_within_the_rules(shop, either, with_intruders):
    found = either.revise(with_intruders)
    for each in found:
        before, after = ([shop.garments[item] for item in x] for x in (each.before, each.items))
        assert [g.category for g in before] == [g.category for g in after] and is_wearable(after)
        assert each.score > each.score_before if each.swaps else each.items == each.before
        assert each.score_before < either.run.pass_mark or not each.swaps
        assert [dict(each.swaps).get(item, item) for item in each.before] == each.items
    mended = [harmony([shop.garments[item] for item in each.items]) for each in found]
    assert (
        np.mean(mended)
        > np.mean([harmony([shop.garments[i] for i in x]) for x in with_intruders]) + 0.2
    )
    assert "Before" in found._repr_html_()


def test_revision_keeps_locks_limits_and_good_outfits(stylist, with_intruders):
    locked = [outfit[:1] for outfit in with_intruders]
    found = stylist.revise(with_intruders, locked=locked, threshold=np.inf, max_swaps=2)
    assert [each.items[:1] for each in found] == locked
    assert max(len(each.swaps) for each in found) == 2
    assert [
        each.items for each in stylist.revise(with_intruders, threshold=-np.inf)
    ] == with_intruders
    with pytest.raises(InputError, match="a locked id is not among the items"):
        stylist.revise([["W0001", "W0002", "W0003"]], locked=[["W0004"]])


def test_the_commands_write_lines_and_pages(uscm, refusal, shop, mcn, with_intruders, tmp_path):
    on, file = ("--run", mcn.run.folder, "--data", shop.data), tmp_path / "outfits.jsonl"
    file.write_text("".join(json.dumps({"items": items}) + "\n" for items in with_intruders))
    diagnosed = uscm("diagnose", *on, file, "--html", tmp_path / "why.html")
    assert diagnosed == [each.to_json() for each in mcn.diagnose(with_intruders)]
    assert (tmp_path / "why.html").read_text(encoding="utf-8").count("svg viewBox") == len(
        with_intruders
    )
    assert uscm("revise", *on, file) == [each.to_json() for each in mcn.revise(with_intruders)]
    assert len(uscm("suggest", *on, file)[0]["suggestions"]) == 10

    assert "train a USCM" in refusal("generate", *on, "--all")
    file.write_text('{"items": ["W0001", "W0002"]}')
    assert "line 1: an outfit of 2 is too small to diagnose" in refusal("diagnose", *on, file)
    file.write_text('{"items": ["W0001", "W0002", "nope"]}')
    assert "line 1: unknown item id 'nope'" in refusal("revise", *on, file)
