"""Preparing again: what is refused, what is remembered, and what is mended."""

import itertools

import numpy as np
import pytest
from PIL import Image

from data_pipeline.ingest import features
from data_pipeline.outfits.sets import SPLITS
from data_pipeline.store.prepared import PreparedData
from uscm_jax import InputError, prepare

ROWS = [f"{x},{x}.png,{'Shoes' if x == 'j' else 'Tops'},3,9" for x in "abcdefghij"]


def night(rows=ROWS, header="id,image,category,left,price", **options):
    with open("feed.csv", "w") as file:  # noqa: PTH123
        file.write("\n".join([header, *rows]))
    return prepare("feed.csv", "data", encoder="pixels", **options)


@pytest.fixture
def first(here):
    return night(columns={"in_stock": "left"})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[3:], "3 of the 10 sellable products would go"),
        (ROWS[:-1], "all sellable shoes would go"),
        ([row.replace(",3,", ",,") for row in ROWS], "10 of the 10 sellable"),
        ([row.replace("png", "gone", row < "e") for row in ROWS], "4 of the 10 sellable"),
        ([row.removesuffix("9") for row in ROWS], "the price column would go"),
        ([row + "00" for row in ROWS], "10 of the 10 prices would change over 5-fold"),
    ],
)
def test_a_harmful_feed_is_refused_unless_it_is_accepted(first, rows, message):
    with pytest.raises(InputError, match=f"{message}.*--accept-losses"):
        night(rows, skip_bad=True)
    assert PreparedData.open("data").manifest == first.manifest
    assert night(rows, skip_bad=True, accept_losses=True).manifest != first.manifest


def test_mappings_are_remembered_and_a_product_that_returns_is_not_encoded(first, monkeypatch):
    monkeypatch.setattr(features, "encoded", None)
    for _ in range(3):
        assert night([ROWS[1].replace(",3,", ",0,"), *ROWS[2:]]).catalog.in_stock.sum() == 8
    assert night().features().file == first.features().file


@pytest.mark.parametrize("part", ["items-*", "features-*"])
def test_a_flipped_bit_is_named_and_preparing_again_mends_it(here, first, part):
    (path,) = (here / "data").glob(part)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"{path.name}: this part is missing or damaged"):
        PreparedData.open("data")
    assert night().manifest == first.manifest


def test_a_damaged_manifest_gets_one_line(here, first, refusal):
    path = here / "data/manifest.json"
    path.write_text(path.read_text().replace('"items"', '"itemz"'))
    assert "manifest.json: this is damaged" in refusal("inspect", "--data", "data")


@pytest.mark.parametrize(
    "cell", ["../private/scan.png", "..\\private\\scan.png", "{}/private/scan.png"]
)
def test_a_feed_cannot_name_a_photo_outside_its_folders(tmp_path, monkeypatch, cell):
    for name in ("private", "shop"):
        (tmp_path / name).mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "private/scan.png")
    monkeypatch.chdir(tmp_path / "shop")
    rows = [f"1,{cell.format(tmp_path)},Tops,3,9"]
    with pytest.raises(InputError, match=r"is outside.*--photo-root"):
        night(rows)
    assert night(rows, photo_root=tmp_path / "private").catalog.photo(0).exists()


def test_no_result_replaces_the_export(first, refusal):
    assert "would overwrite" in refusal("inspect", "--data", "data", "--out", "feed.csv")
    assert "is not written" in refusal("inspect", "--data", "data", "--html", "a.png")


def test_sizes_of_one_outfit_share_a_split(here):
    rows = [f"{n}{size},none,tops,{n}" for n in range(400) for size in "SML"]
    (here / "feed.csv").write_text("\n".join(["id,image,category,group_id", *rows]))
    members = (f"{n // 2}{size},{n}{size}" for n in range(400) for size in "SML")
    (here / "outfits.csv").write_text("\n".join(["outfit_id,item_id", *members]))
    np.save("features.npy", np.ones((len(rows), 2)))
    data = prepare("feed.csv", "data", outfits="outfits.csv", features="features.npy")
    splits = [{frozenset(outfit.items) for outfit in data.outfits(split)} for split in SPLITS]
    assert all(splits) and not any(a & b for a, b in itertools.combinations(splits, 2))


def test_outfits_and_baskets_each_replace_only_their_own_kind(here, first):
    def given(**tables):
        for name, rows in tables.items():
            header = {"outfits": "outfit_id,item_id,split", "baskets": "order_id,item_id"}[name]
            (here / f"{name}.csv").write_text("\n".join([header, *rows.split()]))
        data = night(**{name: f"{name}.csv" for name in tables})
        return {"".join(sorted(x.items)) for split in SPLITS for x in data.outfits(split)}

    assert given(outfits="1,a,train 1,j,train") == {"aj"}
    assert given(baskets="7,b 7,j") == {"aj", "bj"}
    assert given(outfits="1,c,train 1,j,train") == {"bj", "cj"}
    assert given(baskets="7,d 7,j") == {"cj", "dj"}

    for path in here.glob("data/outfits-*/**/*array_record*"):
        path.write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged; prepare it again with --outfits"):
        given(baskets="7,e 7,j")
    assert given(outfits="1,a,train 1,j,train", baskets="7,e 7,j") == {"aj", "ej"}


@pytest.mark.parametrize(
    ("header", "columns", "kept"),
    [("label", {}, 1), ("label", {"label": ""}, 2), ("fine", {"label": "fine"}, 1)],
)
def test_an_outfit_tables_label_can_be_named_or_ignored(here, first, header, columns, kept):
    (here / "outfits.csv").write_text(f"outfit_id,item_id,{header}\n1,a,1\n1,j,1\n2,b,0\n2,c,0")
    data = night(outfits="outfits.csv", columns=columns)
    assert sum(len(data.outfits(split)) for split in SPLITS) == kept
