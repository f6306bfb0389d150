"""The studio, the review and the written pages, in a browser."""

import json
import re

from browsing import browser_page, studio
from playwright.sync_api import expect
from shops import first_of, restocked

from data_pipeline.outfits.verdicts import Verdicts
from uscm_jax.editing.diagnosis import Diagnosis, Pair
from uscm_jax.pages import cards


def settle(page):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def press(page, selector, shot=None):
    page.locator(selector).first.press("Enter")
    settle(page)
    if shot:
        page.shoot(shot)


def ids(tiles):
    return tiles.evaluate_all("tiles => tiles.map(tile => tile.title)")


def pick(page, item):
    page.fill("#words", item)
    expect(page.locator("#found")).to_have_text("1 found")
    press(page, f"#rail .tile[title={item}]")


def test_a_merchandiser_styles_by_keyboard_and_loses_nothing(stylist, shop, uscm, tmp_path):
    with studio(stylist, tmp_path) as client, browser_page(client.base_url) as page:
        page.fill("#words", "blazers")
        expect(page.locator("#found")).not_to_contain_text("300")
        expect(page.locator("#rail .tile").first).to_contain_text("blazer")
        press(page, "#rail .tile", "picked")
        for _ in range(5):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == "make":
                break
        expect(page.locator("#make")).to_be_focused()
        press(page, "#make", "looks")
        look = page.locator("#looks article").first
        before = ids(look.locator(".tile"))
        press(page, "#restyle-1")
        expect(page.locator(".remark")).to_have_count(0)

        press(page, "#swap-0-1")
        page.fill("#swap-words", "black")
        expect(page.locator("dialog .tile").filter(has_not_text="Black")).to_have_count(0)
        page.shoot("swap")
        chosen = ids(page.locator("dialog .tile"))[0]
        press(page, "dialog .tile")
        expect(page.locator("#swap-0-1")).to_be_focused()
        press(page, "#restyle-0")
        assert chosen in ids(look.locator(".tile")) and before[1] not in ids(look.locator(".tile"))

        page.fill("#budget", "99,50")
        expect(look).to_contain_text("Over budget")
        page.fill("#budget", "1")
        press(page, "#budget", "refused")
        expect(page.locator("#notice")).to_contain_text("the cheapest costs")
        page.fill("#budget", "1.299,50")
        edited = ids(look.locator(".tile"))
        press(page, "#budget")
        assert edited in [
            ids(each.locator(".tile")) for each in page.locator("#looks article").all()
        ]
        press(page, "#keep-0")
        page.reload()
        expect(page.locator("#kept")).to_have_text("1")

        page.set_viewport_size({"width": 375, "height": 700})
        page.set_input_files("#file", shop.folder / "photos/W0005.png")
        press(page, "#as-hats")
        press(page, "#correct-0")
        press(page, f"#as-{shop.garments['W0005'].category}")
        expect(page.locator("#tray .tile")).to_have_count(1)
        press(page, "#make", "phone")
        expect(page.locator("#keep-0")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        press(page, "#keep-0")
        press(page, "#show-keepers", "keepers")
        with page.expect_download() as download:
            press(page, "#export")
        for file in download.value.path(), tmp_path / "verdicts.jsonl":
            assert len(uscm("score", "--run", stylist.run.folder, "--data", shop.data, file)) == 2


def test_picked_pieces_are_judged_and_mended_as_they_are(stylist, shop, tmp_path):
    rails = [first_of(shop, *[name] * 20) for name in ("tops", "bottoms", "shoes")]
    outfits = [list(items) for items in zip(*rails, strict=True)]
    score, worst = min(zip(stylist.score(outfits), outfits, strict=True))
    with studio(stylist, tmp_path) as client, browser_page(client.base_url) as page:
        for item in worst:
            pick(page, item)
        press(page, "#judge", "judged")
        assert ids(page.locator("#looks .tile")) == worst
        expect(page.locator(".verdict")).to_have_text(f"Weak, score {score:.1f}")
        press(page, "#mend-0", "mended")
        expect(page.locator(".remark")).to_contain_text(
            re.compile(f"(clashes|weakest).*from {score:.1f} to")
        )
        page.goto(f"{client.base_url}/docs/")
        page.get_by_text("/api/score").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"unwearable"')


def test_the_nights_looks_are_reviewed_by_single_keys(stylist, shop, tmp_path):
    seeds, looks = [[item] for item in shop.garments], tmp_path / "looks.jsonl"
    night = stylist.complete(seeds)
    looks.write_text("".join(json.dumps(x.to_json()) + "\n" for x in night))
    first, second, third = sorted(night, key=lambda look: look.score)[:3]
    with (
        studio(stylist, tmp_path, looks) as client,
        browser_page(f"{client.base_url}/review.html") as page,
    ):

        def key(name, waiting):
            settle(page)
            page.keyboard.press(name)
            settle(page)
            expect(page.locator("#progress")).to_contain_text(f"{waiting} of 300")

        expect(page.locator("#look .tile")).to_have_count(len(first.items))
        assert set(ids(page.locator("#look .tile"))) == set(first.items)
        page.shoot("review")
        key("a", 299), key("a", 298)
        page.reload()
        expect(page.locator("#progress")).to_contain_text("298 of 300")
        key("u", 299), key("r", 298)
        key("12"[ids(page.locator("#look .tile"))[0] == third.seed[0]], 298)
        chosen = ids(page.locator("dialog .tile"))[0]
        key("Enter", 298), key("a", 297)
        shown = [
            client.get("/api/looks", params={"id": x.seed[0]}).json()["looks"]
            for x in (first, second, third)
        ]
    assert [x["look_id"] for x in shown[0]] == [first.look_id] and not shown[1]
    assert [chosen in x["items"] for x in shown[2]] == [True]
    verdicts = Verdicts.read(tmp_path / "verdicts.jsonl", {})
    assert [list(x.items) for x in verdicts.rejected] == [third.items, second.items]
    tonight = stylist.complete([third.seed], previous=looks, verdicts=tmp_path / "verdicts.jsonl")
    assert tonight[0].look_id == shown[2][0]["look_id"]


def test_a_lookbook_is_searched_printed_and_read_without_scripts(shop, run, tmp_path):
    def change(row):
        return row | {
            "in_stock": row["id"] != "W0003",
            "title": row["title"] + " " + "w" * 60 * (row["id"] == "W0000"),
        }

    stylist, path = restocked(shop, run, tmp_path, change), tmp_path / "looks.html"
    looks = stylist.complete([[item] for item in shop.garments], looks=2, for_sale_only=True)
    with path.open("w", encoding="utf-8") as file:
        cards.write(file, "<Looks>", looks, len(looks), stylist.standard)
    with browser_page(path.as_uri()) as page:
        shown = page.locator(".card:visible")
        expect(page.locator("body > p")).to_contain_text("1 product with no look")
        expect(shown.first).to_contain_text(f"Total {looks[0].price:.2f}")
        expect(page.locator("#place")).to_contain_text("24 of 299")
        page.shoot("lookbook")
        page.emulate_media(media="print")
        expect(shown).to_have_count(299)
        page.emulate_media(media="screen")
        for words, matches in {"ring": False, "earring": True, "heels fedora": False}.items():
            page.fill("#words", words)
            assert bool(shown.count()) == matches
        page.fill("#words", "")
        page.select_option("#kind", "none")
        page.goto("data:text/html,away")
        page.go_back()
        expect(shown).to_have_text([re.compile("No look: not for sale")])
        page.select_option("#kind", "fit")
        page.set_viewport_size({"width": 375, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    with browser_page(path.as_uri(), java_script_enabled=False) as page:
        expect(page.locator(".card:visible")).to_have_count(300)


def test_a_diagnosis_of_four_layers_names_its_photos_and_frames_only_a_fault(stylist, tmp_path):
    items, path = ["W0001", "W0002", "W0003"], tmp_path / "why.html"
    pairs = [Pair((items[n], items[n - 1]), 1.0 - n, [n, 1, 2 - n, 0]) for n in range(3)]
    found = [
        Diagnosis(items, score, score > 0, items[::-1], pairs, "A summary.") for score in (-1, 1)
    ]
    found += stylist.revise([items], locked=[items], threshold=99) + stylist.revise(
        [items], threshold=99
    )
    with path.open("w", encoding="utf-8") as file:
        cards.write(file, "Why", found, 4, stylist.standard)
    with browser_page(path.as_uri()) as page:
        weak, passing, locked, _ = page.locator("article").all()
        page.shoot("diagnosis")
        expect(weak.locator(".layers .graph")).to_have_count(4)
        expect(weak.locator("li").first).to_contain_text("W0003")
        assert [each.locator(".marked").count() for each in (weak, passing)] == [1, 0]
        expect(locked).to_contain_text("every piece is locked")
