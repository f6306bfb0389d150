import json
import re
import subprocess
import sys

import numpy as np
import pytest

from uscm_jax import prepare


@pytest.fixture
def on(shop, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "--run", run, "--data", shop.data


def write_lines(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_commands_give_the_stylists_results_in_input_order(uscm, on, stylist, tmp_path):
    outfits = [["W0003", "W0001"], ["W0002"]]
    file = write_lines(
        tmp_path / "in.jsonl",
        {"items": outfits[0], "note": 1},
        {"items": outfits[1], "category": "shoes"},
    )
    assert uscm("generate", *on, "--seeds", file) == [
        look.to_json() for look in stylist.complete(outfits)
    ]
    assert uscm("generate", *on, "--items", *outfits[0])[0]["seed"] == outfits[0]
    scores = uscm("score", *on, file)
    assert [line["items"] for line in scores] == outfits
    assert [line["score"] for line in scores] == pytest.approx(stylist.score(outfits), abs=1e-5)
    suggestions = [line["suggestions"] for line in uscm("suggest", *on, file, "--top", 3)]
    assert suggestions == stylist.suggest(outfits, top=3, categories=[None, "shoes"])


def test_the_lookbook_is_self_contained_and_holds_each_photo_once(uscm, on, shop, tmp_path):
    title = "</title><script>alert(1)</script>"
    assert (
        uscm("generate", *on, "--all", "--out", "looks.jsonl", "--html", "a.html", "--title", title)
        == []
    )
    looks = [json.loads(line) for line in (tmp_path / "looks.jsonl").read_text().splitlines()]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    cards = page.split('<div class="card"')[1:]
    assert len(cards) == len(looks) == page.count("data:image/webp") == len(shop.garments)
    assert all(item in cards[5] for item in looks[5]["items"])
    assert cards[5].count("<mark>Seed") == 1
    assert title not in page and not re.search(r"https?://(?!www.w3.org/2000/svg)", page)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"items": ["W0001", "nope"]}', "unknown item id 'nope'"),
        ('{"items": ["W0001", "W0001"]}', "item 'W0001' stands twice"),
        ('{"items": []}', "there are no items"),
        (json.dumps({"items": [f"W000{n}" for n in range(7)]}), "7 items are more than 6"),
        ('{"items": [7]}', "[7] is not a list of ids"),
        ('{"items": "W0001"}', "'W0001' is not a list of ids"),
        ("W0001", "this is not a JSON object"),
    ],
)
def test_a_bad_seed_is_named_and_earlier_output_survives(refusal, on, tmp_path, line, message):
    (tmp_path / "seeds.jsonl").write_text('{"items": ["W0001"]}\n\n' + line)
    (tmp_path / "out.jsonl").write_text("earlier")
    said = refusal("generate", *on, "--seeds", "seeds.jsonl", "--out", "out.jsonl")
    assert f"seeds.jsonl, line 3: {message}" in said
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


def test_an_interrupted_job_leaves_earlier_output_whole(uscm, on, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    (tmp_path / "out.jsonl").write_text("earlier")
    monkeypatch.setattr("uscm_jax.generation.looks.Look.to_json", interrupted)
    with pytest.raises(SystemExit):
        uscm("generate", *on, "--items", "W0001", "--out", "out.jsonl", "--html", "page.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out.jsonl.progress", "out.jsonl"]
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


def test_other_mistakes_get_one_line(refusal, on, shop, run, tmp_path):
    np.save("other.npy", np.ones((len(shop.garments), 253)))
    prepare(shop.folder / "catalog.csv", "other", encoder="siglip", features="other.npy")
    file = write_lines(tmp_path / "in.jsonl", {"items": ["W0001"], "category": "hats"})
    assert "features of the encoder pixels are needed" in refusal(
        "score", "--run", run, "--data", "other", file
    )
    assert "no uscm-run manifest" in refusal("score", "--run", shop.data, "--data", shop.data, file)
    assert "gone.jsonl: No such file" in refusal("score", *on, "gone.jsonl")
    assert "would overwrite" in refusal("score", *on, file, "--out", file)
    assert "would overwrite" in refusal("score", *on, file, "--out", run / "manifest.json")
    assert "give --items, --seeds or --all" in refusal("generate", *on)
    assert "unknown category 'socks'" in refusal("generate", *on, "--all", "--ban", "socks")
    assert "give a positive number" in refusal("generate", *on, "--all", "--budget", 0)
    assert "0 cannot be used" in refusal("generate", *on, "--all", "--simulations", 0)
    assert "no training outfits" in refusal("train", "--data", "other", "--out", "run")
    assert "was not made by `uscm train`" in refusal("train", "--data", shop.data, "--out", "other")
    assert "was not made by `uscm demo`" in refusal("demo", "--out", "other")


def test_help_does_not_import_jax():
    command = [sys.executable, "-X", "importtime", "-m", "uscm_jax.train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--preset" in done.stdout
    assert not re.search(r"\| +(jax|numpy)$", done.stderr, re.MULTILINE)
