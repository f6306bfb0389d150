"""Blind studies, with scripted raters."""

import collections
import json

import pytest
from browsing import browser_page, serving
from playwright.sync_api import expect

from uscm_jax.server.study import study_app
from uscm_jax.study.cases import draw_cases
from uscm_jax.study.votes import Vote, read_votes, tally


@pytest.fixture(scope="module")
def files(shop, stylist, tmp_path_factory):
    folder, seeds = tmp_path_factory.mktemp("sides"), [[item] for item in shop.garments]
    looks = stylist.complete(seeds, looks=2)
    for name, order in {"one": looks, "other": [x for x in looks[::-1] if x.is_whole]}.items():
        (folder / name).write_text("".join(json.dumps(x.to_json()) + "\n" for x in order))
    return [str(folder / "one"), str(folder / "other")]


def test_cases_share_a_seed_repeat_none_and_shuffle_the_sides(stylist, files):
    cases = draw_cases([*files, "test"], stylist.data, 90)
    assert len({tuple(case.seed) for case in cases}) == len(cases) == 90
    assert all(set(case.seed) < set(look) for case in cases for look in case.looks)
    assert len({tuple(case.looks[case.sides.index(2)]) for case in cases}) == 90
    assert min(collections.Counter(tuple(case.sides) for case in cases).values()) > 5


def test_the_tally_finds_the_side_that_raters_favour(stylist, files):
    cases = draw_cases(files, stylist.data, 40)
    votes = [
        Vote(rater=rater, case=n + 1, choice="AB"[case.sides.index(int(n < against))])
        for rater, against in {"r1": 0, "r2": 20}.items()
        for n, case in enumerate(cases)
    ]
    found = tally(votes, cases, files)
    wins = found["sides"][files[0]]["preferred"]
    assert 0.5 < wins["low"] < wins["value"] == 0.75 < wins["high"]
    assert (found["agreement"], found["kappa"]) == (0.5, pytest.approx(-1 / 3))


def test_sheets_are_drawn_and_their_votes_reported(uscm, shop, files, tmp_path, refusal):
    study = (
        "study",
        files[0],
        "valid",
        "--data",
        shop.data,
        "--cases",
        9,
        "--votes",
        tmp_path / "votes",
    )
    uscm(*study, "--sheets", tmp_path)
    assert len(list(tmp_path.glob("sheet-*.png"))) == 2
    (tmp_path / "votes").write_text('{"rater": "m", "case": 9, "choice": "B", "unfit": ["A"]}')
    (report,) = uscm(*study, "--report")
    assert "its study is" in refusal("study", "valid", files[0], *study[3:], "--report")
    assert {(x["preferred"]["value"], x["unfit"]["value"]) for x in report["sides"].values()} == {
        (1, 0),
        (0, 1),
    }


def test_a_rater_votes_in_a_browser_and_sees_nothing_of_the_sides(stylist, files, tmp_path):
    cases, votes = draw_cases(files, stylist.data, 3), tmp_path / "votes.jsonl"
    with (
        serving(study_app(cases, stylist.catalog, votes)) as client,
        browser_page(client.base_url) as page,
    ):
        shown = client.get("/api/case", params={"rater": "x"}).json()
        assert {key for look in shown["looks"] for piece in look for key in piece} == {
            "photo",
            "is_seed",
        }
        page.fill("#rater", "Ada B")
        page.keyboard.press("Enter")
        for number in 1, 2, 3:
            expect(page.locator("#progress")).to_contain_text(f"Case {number} of 3")
            page.check("#unfit-B")
            page.shoot("study")
            page.keyboard.press("a")
            expect(page.locator("#progress")).not_to_contain_text(f"Case {number} of 3")
            page.reload()
        expect(page.locator("#progress")).to_contain_text("Thank you")
    assert sorted((x.case, x.choice, *x.unfit) for x in read_votes(votes, cases)) == [
        (n, "A", "B") for n in (1, 2, 3)
    ]
