"""The server, started by the tests on 127.0.0.1, and its page in headless Chromium."""

import contextlib
import json
import os
import queue
import re
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from uscm_jax import Rules, Stylist, prepare
from uscm_jax.server.app import create_app
from uscm_jax.server.batcher import Batcher
from uscm_jax.server.guard import Guard
from uscm_jax.server.service import Service

OUTFIT, TOKEN = ["W0001", "W0002", "W0003"], "0123456789abcdef"


@contextlib.contextmanager
def serving(stylist, batcher=None, token=None):
    app = Guard(create_app(Service(stylist), batcher or Batcher()), token)
    server, listener = (
        uvicorn.Server(uvicorn.Config(app, log_level="error")),
        socket.create_server(("127.0.0.1", 0)),
    )
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=120, trust_env=False
        ) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def client(stylist):
    with serving(stylist) as client:
        yield client


def test_the_api_gives_the_stylists_results(client, stylist):
    def post(name, items=OUTFIT, **more):
        return client.post(f"/api/{name}", json={"items": items, **more}).raise_for_status().json()

    looks = stylist.complete([OUTFIT[:1]], looks=4, rules=Rules(ban="bags"))
    assert post("complete", OUTFIT[:1], looks=4, rules={"ban": ["bags"]})["looks"] == [
        x.to_json() for x in looks
    ]
    assert post("score")["score"] == pytest.approx(stylist.score([OUTFIT])[0], abs=1e-4)
    assert [post("suggest", category="hats")["suggestions"]] == stylist.suggest(
        [OUTFIT], categories=["hats"]
    )
    assert post("diagnose") == stylist.diagnose([OUTFIT])[0].to_json()
    assert (
        post("revise", locked=OUTFIT[:1])["items"]
        == stylist.revise([OUTFIT], locked=[OUTFIT[:1]])[0].items
    )
    assert len(client.get("/openapi.json").json()["paths"]) == 9


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ({"headers": {"Host": "shop.example"}}, 403),
        ({"headers": {"Host": "localhost.shop.example:80"}}, 403),
        ({"headers": {"Origin": "http://shop.example"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"content": bytes(70_000)}, 413),
        ({"content": iter([b"{}"])}, 411),
        ({"json": {"items": OUTFIT, "simulations": 5000}}, 422),
        ({"json": {"items": ["nope"]}}, 422),
        ({"json": {"items": OUTFIT, "rules": {"budget": -1}}}, 422),
        ({"json": {"items": OUTFIT, "rules": {"budjet": 5}}}, 422),
    ],
)
def test_foreign_large_or_bad_requests_are_refused(client, sent, status):
    response = client.post("/api/complete", **sent)
    assert (response.status_code, type(response.json()["detail"])) == (status, str)


def test_only_catalogue_photos_are_served(client, shop):
    assert client.get("/api/photo", params={"id": "W0001"}).content[8:12] == b"WEBP"
    for name in ("photos/W0001.png", str(shop.folder / "catalog.csv"), ""):
        assert client.get("/api/photo", params={"id": name}).status_code == 404
    refused = client.post("/api/photos", params={"category": "tops"}, content=b"text")
    assert refused.status_code == 422 and "uscm-uploads" not in refused.text


def test_another_address_needs_a_token(stylist, shop, refusal, monkeypatch):
    monkeypatch.delenv("USCM_TOKEN", raising=False)
    assert "needs a sound token" in refusal(
        "serve", "--run", "none", "--data", "none", "--host", "shop.invalid"
    )
    with serving(stylist, token=TOKEN) as client:
        assert [client.get(path).status_code for path in ("/", "/api/shop", "/?token=é")] == [
            401
        ] * 3
        assert client.get("/api/shop", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        assert client.get("/", params={"token": TOKEN}, follow_redirects=True).is_success


def test_waiting_requests_share_a_batch_and_a_full_queue_answers_503(stylist):
    batcher, batches, started, release = (
        Batcher(capacity=3),
        [],
        threading.Event(),
        threading.Event(),
    )

    def invert(_, numbers):
        batches.append(numbers)
        started.set()
        release.wait()
        return [1 / number for number in numbers]

    batcher.submit(invert, (), 1)
    started.wait()
    good, bad, other = (batcher.submit(invert, (), number) for number in (2, 0, 4))
    with pytest.raises(queue.Full):
        batcher.submit(invert, (), 5)
    with serving(stylist, batcher) as client:
        assert client.post("/api/score", json={"items": OUTFIT}).status_code == 503
    release.set()
    assert (good.result(), type(bad.exception()), other.result()) == (0.5, ZeroDivisionError, 0.25)
    assert batches[1] == [2, 0, 4]


def test_preparing_again_does_not_disturb_a_running_server(shop, stylist, tmp_path):
    data = shutil.copytree(shop.data, tmp_path / "data")
    with serving(Stylist.load(stylist.run.folder, data)) as client, ThreadPoolExecutor(4) as pool:
        for count in (5, 6, 7):
            lines = (shop.folder / "catalog.csv").read_text().splitlines()[:count]
            (tmp_path / "few.csv").write_text("\n".join(lines))
            prepare(tmp_path / "few.csv", data, photo_root=shop.folder, accept_losses=True)
        outfits = [["W0200", item] for item in stylist.catalog.ids[:12]]
        answers = pool.map(lambda items: client.post("/api/score", json={"items": items}), outfits)
        assert [x.json()["score"] for x in answers] == pytest.approx(
            stylist.score(outfits), abs=1e-3
        )


def test_a_merchandiser_can_do_everything_by_keyboard(client, shop, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    faults, shots = [], Path(os.environ.get("USCM_SCREENSHOTS", tmp_path))
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1360, "height": 900}
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith((str(client.base_url), "blob:")) or faults.append(r.url),
        )

        def press(selector, shot=None):
            page.locator(selector).first.press("Enter")
            expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
            if shot:
                page.wait_for_timeout(300)
                page.screenshot(path=shots / f"{shot}.png")

        page.goto(str(client.base_url))
        page.fill("#words", "blazer")
        expect(page.locator("#found")).not_to_contain_text("300")
        expect(page.locator("#rail .tile").first).to_contain_text("blazer")
        press("#rail .tile", "picked")
        press("#make", "looks")
        expect(page.locator("#looks article")).to_have_count(4)

        press("#swap-0-1", "swap")
        chosen = page.locator("dialog .tile").last.get_attribute("title")
        press(f"dialog .tile[title={chosen}]")
        expect(page.locator("#looks .marked")).to_have_attribute("title", chosen)
        expect(page.locator("#swap-0-1")).to_be_focused()
        press("#why-0", "why")
        expect(page.locator("#looks")).to_contain_text("Weakest")
        press("#mend-0", "mended")
        expect(page.locator(".remark")).to_contain_text(re.compile("Swapped|good as it is"))
        press("#lock-1-1")
        kept = page.locator("#looks article").nth(1).locator(".tile").nth(1).get_attribute("title")
        press("#restyle-1")
        press("#keep-1")
        press("#show-keepers", "keepers")
        with page.expect_download() as download:
            press("#export")
        assert json.loads(download.value.path().read_text())["items"][1] == kept
        page.keyboard.press("Escape")

        page.set_viewport_size({"width": 375, "height": 1200})
        press("#remove-0")
        page.set_input_files("#file", shop.folder / "photos/W0005.png")
        press(f"#as-{shop.garments['W0005'].category}")
        page.fill("#budget", "1")
        press("#make", "phone-error")
        expect(page.locator("#notice")).to_have_text("No look fits a budget of 1.")
        page.fill("#budget", "250")
        press("#make", "phone")
        totals = page.locator("#looks .total").all_inner_texts()
        assert 0 < max(float(text.split()[1]) for text in totals) <= 250
        expect(page.locator("#looks .tile").first).to_contain_text("Your photo")
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        page.set_viewport_size({"width": 1000, "height": 1200})
        page.goto(f"{client.base_url}/docs/")
        page.get_by_text("/api/shop").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"categories"')
        page.screenshot(path=shots / "api.png")
    assert not faults
