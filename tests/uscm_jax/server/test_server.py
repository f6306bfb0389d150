"""The server, started by the tests on 127.0.0.1."""

import queue
import shutil
import threading
import time

import pytest
from browsing import studio
from shops import first_of, restocked

from data_pipeline.catalog.searching import Finder
from uscm_jax import Rules, Stylist, prepare
from uscm_jax.server.batcher import Batcher

OUTFIT, TOKEN = ["W0001", "W0002", "W0003"], "0123456789abcdef"


@pytest.fixture(scope="module")
def client(stylist, tmp_path_factory):
    with studio(stylist, tmp_path_factory.mktemp("studio")) as client:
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


@pytest.mark.parametrize(
    ("categories", "rules", "shown"),
    [
        ("tops bottoms", Rules(), 1),
        ("tops bottoms shoes bags hats scarves sunglasses", Rules(), 1),
        ("tops bottoms bottoms shoes", Rules(), 0),
        ("tops bottoms shoes", Rules(ban="shoes"), 0),
        ("tops bottoms shoes", Rules(budget=1), 0),
    ],
)
def test_an_approved_look_is_shown_when_the_night_would_serve_it(
    shop, stylist, tmp_path, categories, rules, shown
):
    items = first_of(shop, *categories.split())
    with studio(stylist, tmp_path, rules=rules) as client:
        client.post("/api/verdicts", json={"items": items, "verdict": "approved"})
        looks = client.get("/api/looks", params={"id": items[0]}).json()["looks"]
    (tonight,) = stylist.complete([items[:1]], rules=rules, verdicts=tmp_path / "verdicts.jsonl")
    assert len(looks) == (tonight.items == items) == shown


def test_every_route_works_with_the_example_that_the_docs_offer(client, shop):
    described = client.get("/openapi.json").json()
    assert all(
        x["description"] for x in described["components"]["schemas"]["Rules"]["properties"].values()
    )
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            given = {
                x["name"]: y["value"]
                for x in route.get("parameters", [])
                for y in x.get("examples", {}).values()
            }
            body = route.get("requestBody", {}).get("content", {})
            sent = (
                {"json": body["application/json"]["example"]} if "application/json" in body else {}
            )
            if "image/*" in body:
                sent, given = (
                    {"content": (shop.folder / "photos/W0001.png").read_bytes()},
                    {"category": "tops"},
                )
            assert client.request(method, path, params=given, **sent).is_success, path


def test_search_knows_plurals_accents_and_the_starts_of_words(shop, run, tmp_path):
    titles = {"W0000": "Café dress", "W0001": "Gold ring", "W0002": "Gold earrings"}
    stylist = restocked(
        shop, run, tmp_path, lambda x: x | {"title": titles.get(x["id"], ""), "subcategory": ""}
    )
    finder = Finder(stylist.catalog)
    found = {
        words: finder.rows(words).tolist() for words in ("dresses", "ring", "CAFE", "gold ear")
    }
    assert found == {"dresses": [0], "ring": [1], "CAFE": [0], "gold ear": [2]}


def test_a_budget_of_any_size_gets_an_answer_that_helps(client):
    def ask(budget):
        return (
            client.post("/api/complete", json={"items": ["W0001"], "rules": {"budget": budget}})
            .raise_for_status()
            .json()
        )

    least = ask(1)["least_budget"]
    assert ask(least)["looks"][0]["price"] == least < ask(1e308)["looks"][0]["price"]
    assert ask(least - 0.01)["least_budget"] == least


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ({"headers": {"Host": "shop.example"}}, 403),
        ({"headers": {"Host": "localhost.shop.example:80"}}, 403),
        ({"headers": {"Origin": "http://shop.example"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"content": bytes(70_000)}, 413),
        ({"content": iter([bytes(70_000)])}, 413),
        ({"json": {"items": OUTFIT, "simulations": 5000}}, 422),
        ({"json": {"items": ["nope"]}}, 422),
        ({"json": {"items": OUTFIT, "rules": {"budget": -1}}}, 422),
        ({"json": {"items": OUTFIT, "rules": {"budjet": 5}}}, 422),
    ],
)
def test_foreign_large_or_bad_requests_are_refused(client, sent, status):
    response = client.post("/api/complete", **sent)
    assert response.status_code == status
    assert status == 413 or isinstance(response.json()["detail"], str)


def test_only_catalogue_photos_are_served(client, shop):
    assert client.get("/api/photo", params={"id": "W0001"}).content[8:12] == b"WEBP"
    for name in ("photos/W0001.png", str(shop.folder / "catalog.csv"), ""):
        assert client.get("/api/photo", params={"id": name}).status_code == 404
    refused = client.post("/api/photos", params={"category": "tops"}, content=b"text")
    assert refused.status_code == 422 and "uscm-uploads" not in refused.text
    assert refused.json()["problem"] == "cannot read the photo"


def test_another_address_needs_a_token(stylist, tmp_path, refusal, monkeypatch):
    monkeypatch.delenv("USCM_TOKEN", raising=False)
    assert "needs a sound token" in refusal(
        "serve", "--run", "none", "--data", "none", "--host", "shop.invalid"
    )
    with studio(stylist, tmp_path, token=TOKEN) as client:
        assert [client.get(path).status_code for path in ("/", "/api/shop", "/?token=é")] == [
            401
        ] * 3
        assert client.get("/api/shop", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        assert client.get("/", params={"token": TOKEN}, follow_redirects=True).is_success


def test_waiting_requests_share_a_batch_and_a_full_queue_answers_503(stylist, tmp_path):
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
    with studio(stylist, tmp_path, batcher=batcher) as client:
        assert client.post("/api/score", json={"items": OUTFIT}).status_code == 503
    release.set()
    assert (good.result(), type(bad.exception()), other.result()) == (0.5, ZeroDivisionError, 0.25)
    assert batches[1] == [2, 0, 4]


def test_new_data_is_taken_up_after_failures_while_requests_go_on(
    shop, stylist, tmp_path, monkeypatch
):
    failures = [RuntimeError("unforeseen"), OSError("passing")]

    def warm_up(_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr("uscm_jax.server.state.warm_up", warm_up)
    monkeypatch.setattr("uscm_jax.server.app.RETRY_SECONDS", 0)
    data = shutil.copytree(shop.data, tmp_path / "data")
    with studio(Stylist.load(stylist.run.folder, data), tmp_path) as client:
        lines = (shop.folder / "catalog.csv").read_text().splitlines()[:281]
        (tmp_path / "few.csv").write_text("\n".join(lines))
        prepare(tmp_path / "few.csv", data, photo_root=shop.folder)
        deadline = time.monotonic() + 60
        while client.get("/api/shop").json()["items"] != 280:
            assert client.post("/api/score", json={"items": OUTFIT}).is_success
            assert time.monotonic() < deadline
        assert client.post("/api/score", json={"items": ["W0299"]}).status_code == 422
