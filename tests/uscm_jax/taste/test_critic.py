"""The critic that ships, on a shop that has features and no photos."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest
from browsing import studio
from shops import write_lines
from worded import COLOURS, worded_shop

from data_pipeline.outfits.sets import padded
from uscm_jax import Rules, Stylist, fit, preset
from uscm_jax.taste import critic
from uscm_jax.training.critic import Judged

PLAIN = ["white t-shirt", "navy jeans", "brown plain shoes"]
CLASHING = [
    "red tuxedo jacket",
    "navy sports jersey",
    "brown floral print trousers or skirt",
    "white flip flops",
]


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    return Stylist.load(data=worded_shop(tmp_path_factory.mktemp("worded")))


@pytest.fixture(scope="module")
def seeds(starter):
    return [[item] for item in starter.catalog.ids]


@pytest.fixture(scope="module")
def outfits(starter):
    """Random ones that can be worn."""
    rng, catalog = np.random.default_rng(0), starter.catalog
    rails = [np.flatnonzero(catalog.categories == code) for code in np.unique(catalog.categories)]
    return [catalog.ids_of([rng.choice(rail) for rail in rails]) for _ in range(200)]


def with_recipe(stylist, **changes):
    manifest = stylist.run.manifest.changed(recipe=stylist.run.recipe.changed(**changes))
    return Stylist(dataclasses.replace(stylist.run, manifest=manifest), stylist.data)


def test_approval_ignores_order_and_is_nothing_for_what_cannot_be_worn(starter):
    plain, turned, clashing, twice = starter.approval(
        [PLAIN, PLAIN[::-1], CLASHING, [*PLAIN, "red jeans"]]
    )
    assert 1 > plain == turned > 0.7 > 0.4 > clashing > twice == 0


def test_every_result_has_approval_or_null(uscm, starter, stylist, tmp_path):
    for each, outfit in (starter, PLAIN), (stylist, ["W0001", "W0002", "W0003"]):
        on = "--run", each.run.folder, "--data", each.data.folder
        file = write_lines(tmp_path / "in.jsonl", [{"items": outfit}])
        lines = [uscm(name, *on, file)[0] for name in ("score", "diagnose", "revise")]
        for line in [*lines, *uscm("generate", *on, "--seeds", file)]:
            (approval,) = each.approval([line["items"]])
            assert (approval is None) == (each is stylist)
            assert line["approval"] == pytest.approx(approval, abs=1e-3)


def test_the_keys_foresee_what_a_piece_adds(starter, outfits):
    sets = padded([starter.catalog.rows_of(outfit, "outfit") for outfit in outfits])
    table, index = starter.index.embedding.pieces, starter.index
    gains = index.critique(sets).worth - index.critique(sets[:, 1:]).worth
    guesses = (critic.intent(table, sets[:, 1:]) * critic.latents(table)[sets[:, 0]]).sum(1)
    assert np.corrcoef(gains.clip(-8), guesses.clip(-8))[0, 1] > 0.7


def test_the_critic_steers_our_search_and_not_the_papers(starter, seeds):
    without = with_recipe(starter, critic_weight=0.0)
    ours, theirs = ([x.approval for x in each.complete(seeds)] for each in (starter, without))
    assert np.mean(ours) > np.mean(theirs) + 0.01
    free = (each.complete(seeds[:8], rules="none") for each in (starter, without))
    assert len({str([look.items for look in looks]) for looks in free}) == 1
    assert not any(
        preset(name="paper-small", model=x).critic_weight for x in ("uscm", "outfit-transformer")
    )


def test_approval_decides_what_is_weak_and_a_weak_look_is_tried_again(starter, seeds, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("uscm_jax.generation.job.MENDS", 0)
        first = np.array([look.approval for look in starter.complete(seeds)])
    mark = float(np.median(first))
    looks = with_recipe(starter, least_approval=mark).complete(seeds)
    again = np.array([look.approval for look in looks])
    assert [look.status for look in looks] == ["ok" if x >= mark else "weak" for x in again]
    assert (again >= first - 1e-6).all() and (again >= mark).sum() > (first >= mark).sum()


def test_retries_keep_to_the_cap(starter, seeds):
    looks = with_recipe(starter, least_approval=0.95).complete(seeds, rules=Rules(max_uses=8))
    uses = collections.Counter(item for look in looks for item in look.items[1:])
    assert max(uses.values()) == 8 and "weak" in {look.status for look in looks}


def test_every_weak_outfit_gets_a_sentence_about_its_first_suspect(starter, outfits):
    weak = [x for x in starter.diagnose(outfits) if not x.passes]
    assert len(weak) > 50 and {"occasion", "pattern"} <= {x.reason for x in weak} <= {*critic.FLAWS}
    for each in weak:
        title = starter.catalog.title(starter.catalog.rows[each.suspects[0]])
        assert each.summary.split("“")[1].startswith(f"{title}”") or each.reason == "unfinished"


def test_revision_raises_approval(starter, outfits):
    found = starter.revise(outfits)
    assert all(x.approval > x.approval_before if x.swaps else x.items == x.before for x in found)
    assert not any(x.swaps for x in found if x.approval_before >= starter.standard.mark)
    assert np.mean([x.passes for x in found]) > 0.8


def test_the_review_opens_on_the_lowest_approval(starter, seeds, tmp_path):
    looks = starter.complete(seeds)
    file = write_lines(tmp_path / "looks.jsonl", [look.to_json() for look in looks])
    with studio(starter, tmp_path, looks=file) as client:
        queue = client.get("/api/review", params={"limit": 200}).json()["looks"]
    assert [x["approval"] for x in queue] == sorted(round(x.approval, 3) for x in looks)


def test_a_shops_verdicts_teach_the_critic_its_taste(starter, seeds, tmp_path):
    """This shop refuses brown shoes. It judges only looks with a t-shirt."""

    def looks(top):
        colours = itertools.product(COLOURS, repeat=3)
        return [[f"{a} {top}", f"{b} jeans", f"{c} plain shoes"] for a, b, c in colours]

    lines = [
        {"items": x, "verdict": "rejected" if "brown" in x[2] else "approved"}
        for x in looks("t-shirt")
    ]
    small = {"towers": 0, "layers": 1, "steps": 2, "epochs": 0, "checkpoints": 1, "prior_weight": 0}
    verdicts = write_lines(tmp_path / "verdicts.jsonl", lines)
    run = fit(starter.data.folder, tmp_path / "run", preset().changed(**small), verdicts=verdicts)
    unseen = looks("blouse")
    approval = np.array(Stylist(run, starter.data).approval(unseen))
    is_refused = np.array(["brown" in x[2] for x in unseen])
    assert approval[is_refused].mean() < 0.5 < 0.7 < approval[~is_refused].mean()
    assert np.array(starter.approval(unseen))[is_refused].mean() > 0.6


def test_a_reason_names_flaws_and_pieces():
    jacket, bottom, shoes = 0, 6, 7
    lines = [
        {"rows": [0, 1, 2], "verdict": "rejected", "why": "Winter boots with shorts", "pair": 5},
        {"rows": [0, 1], "verdict": "approved", "pair": 5, "better": True},
    ]
    judged = Judged.of(lines, np.array([jacket, bottom, shoes]))
    assert np.array(critic.FLAWS)[judged.flaws[0]].tolist() == ["season"]
    assert judged.pieces.tolist() == [[False, True, True], [False] * 3]
    assert judged.rival.tolist() == [1, 0]
