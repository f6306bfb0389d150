"""Product feeds as shops really have them."""

import csv
import io
import json
import logging

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from data_pipeline.catalog import cells, photos
from data_pipeline.catalog.vocabulary import category_of
from data_pipeline.ingest import features
from uscm_jax import InputError, prepare

FEED = """id,image,category,title,price,in_stock,gender
007,a.png,tops,Café top,19.99,true,women
7,b.png,bottoms,"Jeans, blue",1234.5,false,men
S,c.png,shoes,Boots,1.125,true,unisex
"""
HEADER, *ROWS = csv.reader(io.StringIO(FEED))
TYPED = [[*row[:4], float(row[4]), row[5] == "true", row[6]] for row in ROWS]
EUROPEAN = """Autumn range

 ID ;Image;Category;Title;Price;In Stock;Gender
007;a.png;T-Shirt;Café top;19,99 €;12;Female
;;;;;;
7;b.png;Women > Jeans;Jeans, blue;1.234,50 €;out of stock;Male
S;c.png;Footwear;Boots;EUR 1,125;Yes;Unisex
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, colour in zip("abc", ("red", "blue", "black"), strict=True):
        Image.new("RGB", (20, 30), colour).save(f"{name}.png")
    (tmp_path / "feed.csv").write_text(FEED, encoding="utf-8")
    return tmp_path


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("data_pipeline"), "propagate", True)
    caplog.set_level(logging.INFO, "data_pipeline")
    return caplog


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Autumn range"], HEADER, [7, *TYPED[0][1:]], [7, *TYPED[1][1:]], TYPED[2]):
        sheet.append(row)
    sheet["A3"].number_format = "000"
    book.save(path)


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in TYPED]
SAVED = {
    "bom.csv": lambda path: path.write_bytes(FEED.encode("utf-8-sig")),
    "utf-16.csv": lambda path: path.write_bytes(FEED.encode("utf-16")),
    "european.csv": lambda path: path.write_bytes(EUROPEAN.replace("\n", "\r\n").encode("cp1252")),
    "tabs.tsv": lambda path: path.write_text("\n".join(map("\t".join, [HEADER, *ROWS])), "utf-8"),
    "book.xlsx": workbook,
    "feed.parquet": lambda path: parquet.write_table(pa.Table.from_pylist(RECORDS), path),
    "feed.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_feed_as_people_save_it_reads_like_the_clean_one(files, name):
    SAVED[name](files / name)
    catalog = prepare(name, "data", encoder="pixels").catalog
    assert [[catalog.cell(column, row) for column in HEADER] for row in range(3)] == ROWS


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["$1,234", "$5.50"], ["1234", "5.5"]),
        (["$1,299", "$49"], ["1299", "49"]),
        (["1.234", "5,50"], ["1234", "5.5"]),
        (["1 234,50 zł", "1'000", "29,-", "100"], ["1234.5", "1000", "29", "100"]),
        (["₹1,23,456.00", ".5", ""], ["123456", "0.5", ""]),
        (["1,234", "7"], "may hold decimals or thousands"),
        (["$5", "€6", "€7"], "is not in €"),
        *(([cell], "is not a price") for cell in ("-5", "free", "10-20", "1.2.3", "from 20 up")),
    ],
)
def test_prices_are_read_or_refused_but_never_guessed(column, expected):
    read = cells.price_reader(column)
    if isinstance(expected, list):
        assert list(map(read, column)) == expected
    else:
        with pytest.raises(ValueError, match=expected):
            read(column[0])


def test_everyday_words_name_categories():
    words = {
        "tops": ["T-shirt", "Topwear", "Dress shirts", "Tops > Short Sleeve", "Blouses"],
        "shoes": ["Footwear", "Dress Shoes", "Women > Shoes > New in", "Boots with belt"],
        "all-body": ["Dresses", "Shirt dress", "all-body", "Dresses & Jumpsuits"],
        "jewellery": ["Jewelry", "Accessories > Rings"],
        "bottoms": ["Shorts", "Jeans > Boot Cut"],
        "other": ["Bikini tops", "Swimwear > Tops", "Bathing suits", "other"],
        None: [
            "Sale",
            "Shoes > Dress",
            "Home > New in",
            "Apparel & Accessories > Activewear",
            "Hats, scarves and gloves",
            "",
        ],
    }
    assert {
        ours: [w for w in some if category_of(w) == ours] for ours, some in words.items()
    } == words


def test_a_mapping_overrides_and_a_gap_is_pointed_out(files, said):
    rows = (f"{n},a.png,{['Boots', 'Teile'][n % 2]}" for n in range(200))
    (files / "feed.csv").write_text("\n".join(["id,image,category", *rows]))
    (files / "words.csv").write_text("word,category\nteile,tops\nBoots,other\n")
    catalog = prepare("feed.csv", "data", encoder="pixels", categories="words.csv").catalog
    assert catalog.column("category")[:2] == ["other", "tops"]
    assert "give no shoes at all" in said.text and "200 items share the photo 'a.png'" in said.text


def test_headers_and_cells_that_could_turn_a_rule_off_are_understood_or_named(files, said):
    rows = (
        "id\timage\tcategory\ttitle\tavailability\tgender",
        '1\ta.png\ttops\t"Love" 5 €\tno\tMen, Women',
    )
    (files / "feed.tsv").write_text("\n".join(rows), encoding="utf-8")
    catalog = prepare(
        "feed.tsv", "data", encoder="pixels", columns={"In Stock": "Availability"}
    ).catalog
    assert [catalog.cell(x, 0) for x in ("title", "in_stock", "gender")] == [
        '"Love" 5 €',
        "false",
        "unisex",
    ]
    with pytest.raises(InputError, match="--column in_stock=availability"):
        prepare("feed.tsv", "data", columns={"stock": "availability"})


def test_bad_rows_are_listed_in_one_pass_or_left_out_and_recorded(files):
    more = [
        "X,gone.png,hats,,1,y,",
        "Y,a.png,hats,,cheap,y,",
        "7,a.png,hats,,1,y,",
        "Z,a.png",
        "1.2E+11,a.png,hats,,1,y,",
    ]
    (files / "feed.csv").write_text(FEED + "\n".join(more), encoding="utf-8")
    (files / "outfits.csv").write_text("outfit_id,item_id\n1,007\n1,X\n1,S\n1,nope\n")
    with pytest.raises(InputError) as refusal:
        prepare("feed.csv", "data", outfits="outfits.csv", encoder="pixels")
    *lines, last = str(refusal.value).splitlines()
    assert sorted(line.split(":")[0] for line in lines) == [
        *(f"feed.csv, row {row}" for row in range(5, 10)),
        "outfits.csv, row 5",
    ]
    assert last.startswith("6 bad rows")
    data = prepare("feed.csv", "data", outfits="outfits.csv", encoder="pixels", skip_bad=True)
    assert data.catalog.ids == ["007", "7", "S"] and data.outfit_rows("train").tolist() == [[0, 2]]
    assert (files / "data" / data.manifest.skipped).read_text().splitlines() == lines


def test_ready_made_features_stay_with_their_rows_when_some_are_skipped(files):
    (files / "feed.csv").write_text(FEED.replace("Café top", "Café, top"), encoding="utf-8")
    np.save("features.npy", np.eye(3))
    data = prepare("feed.csv", "data", features="features.npy", skip_bad=True)
    assert data.catalog.ids == ["7", "S"] and (data.features().values == np.eye(3)[1:]).all()


def test_preparing_again_encodes_only_new_or_changed_photos(files, monkeypatch):
    before, encode, counts = prepare("feed.csv", "data", encoder="pixels"), features.encoded, []
    monkeypatch.setattr(features, "encoded", lambda *a: counts.append(len(a[2])) or encode(*a))
    (files / "feed.csv").write_text(FEED.replace("19.99,true", "5,false"), encoding="utf-8")
    assert prepare("feed.csv", "data").features().file == before.features().file and not counts
    Image.new("RGB", (20, 30), "green").save("b.png")
    again = prepare("feed.csv", "data")
    assert counts == [1]
    assert again.features().file == prepare("feed.csv", "new", encoder="pixels").features().file


def test_outfits_outlive_a_product_that_leaves_the_feed(files):
    (files / "outfits.csv").write_text("outfit_id,item_id,split\n1,007,train\n1,7,train\n1,S,train")
    prepare("feed.csv", "data", outfits="outfits.csv", encoder="pixels")
    (files / "less.csv").write_text("\n".join(FEED.splitlines()[:3]), encoding="utf-8")
    assert prepare("less.csv", "data").outfits("train")[0].items == ("007", "7")
    assert prepare("feed.csv", "data").outfits("train")[0].items == ("007", "7", "S")


def test_sizes_are_one_product_by_group_or_by_photo(files):
    rows = "1,a.png,tops,g", "2,b.png,tops,g", "3,b.png,tops,", "4,c.png,tops,", "5,b.png,bottoms,"
    (files / "feed.csv").write_text("\n".join(["id,image,category,group_id", *rows]))
    catalog = prepare("feed.csv", "data", encoder="pixels").catalog
    assert catalog.products.tolist() == [0, 0, 0, 3, 4]


def test_wallets_and_their_like_are_one_kind(files):
    rows = "1,a.png,accessories,Wallets", "2,b.png,accessories,Belt", "3,c.png,accessories,Purse"
    (files / "feed.csv").write_text("\n".join(["id,image,category,subcategory", *rows]))
    assert prepare("feed.csv", "data", encoder="pixels").catalog.kinds.tolist() == [0, 1, 0]


def test_a_folder_of_photos_of_any_kind_is_a_catalogue(files, monkeypatch):
    (files / "shop/Dresses").mkdir(parents=True)
    grey = Image.new("RGB", (20, 30), (128,) * 3)
    for mode, suffix in ("CMYK", "jpg"), ("L", "JPEG"), ("RGBA", "png"), ("RGB", "webp"):
        grey.convert(mode).save(f"shop/Dresses/{mode}.{suffix}")
    catalog = prepare("shop", "data", encoder="pixels").catalog
    assert catalog.ids[0] == "Dresses/CMYK.jpg" and catalog.column("category") == ["all-body"] * 4
    assert np.abs(photos.Photos.of(catalog, 4, 0)[np.arange(4)] - 128.0).max() < 3
    monkeypatch.setattr(photos, "MOST_PIXELS", 599)
    with pytest.raises(InputError, match="million pixels"):
        prepare("shop", "again", encoder="pixels")


def test_the_mango_export_needs_only_column_options(mango, siglip, tmp_path):
    columns = {"id": "cod_modelo_color", "image": "des_filename", "category": "des_product_family"}
    ours = prepare(
        mango / "datathon/dataset/product_data.csv",
        tmp_path,
        outfits=mango / "datathon/dataset/outfit_data.csv",
        columns=columns | {"outfit_id": "cod_outfit", "item_id": "cod_modelo_color"},
        encoder="siglip",
        features=mango / "features/siglip-base-patch16-224.npy",
    ).catalog
    with (mango / "catalog.csv").open(encoding="utf-8") as file:
        right = np.array([row["category"] for row in csv.DictReader(file)]) == ours.column(
            "category"
        )
    guessed = np.array(ours.column("shop_category")) == "Hats, scarves and gloves"
    assert right[~guessed].all() and right[guessed].mean() > 0.85 and ours.photo(0).exists()
