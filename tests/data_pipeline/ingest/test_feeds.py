"""Product feeds as shops really have them."""

import csv
import gzip
import io
import json
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from PIL import Image, ImageCms
from pyarrow import parquet

from data_pipeline.catalog import photos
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


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Autumn range"], HEADER, [7, *TYPED[0][1:]], [7, *TYPED[1][1:]], TYPED[2]):
        sheet.append(row)
    sheet["A3"].number_format = "000"
    book.save(path)


def typed_parquet(path):
    table = pa.Table.from_pylist(RECORDS)
    table = table.set_column(4, "price", table["price"].cast(pa.float32()))
    table = table.append_column("cost", pa.array([Decimal("1.250")] * 3))
    parquet.write_table(table.append_column("seen", pa.array([1, 2, 3], pa.timestamp("ns"))), path)


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in TYPED]
SAVED = {
    "bom.csv": lambda path: path.write_bytes(FEED.encode("utf-8-sig")),
    "utf-16.csv": lambda path: path.write_bytes(FEED.encode("utf-16")),
    "european.csv": lambda path: path.write_bytes(EUROPEAN.replace("\n", "\r\n").encode("cp1252")),
    "tabs.tsv": lambda path: path.write_text("\n".join(map("\t".join, [HEADER, *ROWS])), "utf-8"),
    "book.xlsx": workbook,
    "feed.parquet": lambda path: parquet.write_table(pa.Table.from_pylist(RECORDS), path),
    "feed.json": lambda path: path.write_text(json.dumps({"products": RECORDS})),
    "feed.csv.gz": lambda path: path.write_bytes(gzip.compress(FEED.encode())),
    "typed.parquet": typed_parquet,
    "feed.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_feed_as_people_save_it_reads_like_the_clean_one(files, name):
    SAVED[name](files / name)
    catalog = prepare(name, "data", encoder="pixels").catalog
    assert [[catalog.cell(column, row) for column in HEADER] for row in range(3)] == ROWS


def test_a_mapping_overrides_and_a_gap_is_pointed_out(files, said):
    rows = (f"{n},a.png,{['Boots', 'Teile'][n % 2]}" for n in range(200))
    (files / "feed.csv").write_text("\n".join(["id,image,category", *rows]))
    (files / "words.csv").write_text("word,category\nteile,tops\nBoots,other\n")
    catalog = prepare("feed.csv", "data", encoder="pixels", categories="words.csv").catalog
    assert catalog.column("category")[:2] == ["other", "tops"]
    assert "give no shoes at all" in said.text and "200 placeholder photo" in said.text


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
    (files / "feed.tsv").write_text(
        "\n".join(rows).replace("availability", "Units on hand"), "utf-8"
    )
    with pytest.raises(InputError, match="--column in_stock=units_on_hand"):
        prepare("feed.tsv", "other", encoder="pixels")
    assert prepare(
        "feed.tsv", "other", encoder="pixels", columns={"in_stock": ""}
    ).catalog.in_stock.all()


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
    assert (
        prepare("feed.csv", "data", accept_losses=True).features().file == before.features().file
        and not counts
    )
    Image.new("RGB", (20, 30), "green").save("b.png")
    again = prepare("feed.csv", "data")
    assert counts == [1]
    assert again.features().file == prepare("feed.csv", "new", encoder="pixels").features().file


def test_outfits_outlive_a_product_that_leaves_the_feed(files):
    (files / "outfits.csv").write_text("outfit_id,item_id,split\n1,007,train\n1,7,train\n1,S,train")
    prepare("feed.csv", "data", outfits="outfits.csv", encoder="pixels")
    (files / "less.csv").write_text("\n".join(FEED.splitlines()[:3]), encoding="utf-8")
    assert prepare("less.csv", "data", accept_losses=True).outfits("train")[0].items == ("007", "7")
    prepare("less.csv", "data", outfits="outfits.csv", skip_bad=True)
    assert prepare("feed.csv", "data").outfits("train")[0].items == ("007", "7", "S")


def test_a_product_is_the_rows_of_a_group_that_share_a_photo(files):
    rows = (
        "1,a.png,tops,g",
        "2,b.png,tops,g",
        "3,b.png,tops,g",
        "4,c.png,tops,",
        "5,c.png,tops,",
        "6,c.png,bottoms,",
    )
    (files / "feed.csv").write_text("\n".join(["id,image,category,group_id", *rows]))
    catalog = prepare("feed.csv", "data", encoder="pixels").catalog
    assert catalog.ids == ["1", "2", "4", "6"] and catalog.kinds.tolist() == [0, 0, 2, 3]
    assert catalog.rows_of(list("123456"), "") == [0, 1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("€10 \u22125", "utf-8"), ("Белая рубашка из хлопка", "cp1251"), ("Crème, niño", "cp1252")],
)
def test_text_keeps_its_letters_and_a_guessed_encoding_is_named(files, said, title, encoding):
    (files / "feed.csv").write_text(f'id,image,category,title\n1,a.png,tops,"{title}"', encoding)
    assert prepare("feed.csv", "data", encoder="pixels").catalog.title(0) == title
    assert ("is read as" in said.text) == (encoding != "utf-8")


def test_stray_quotes_lose_no_row(files):
    text = 'id,title,image,category\n1,"Reed,a.png,tops\n2,Heel 3",b.png,shoes\n'
    (files / "feed.tsv").write_text(text.replace(",", "\t"))
    assert prepare("feed.tsv", "data", encoder="pixels").catalog.column("image") == [
        "a.png",
        "b.png",
    ]
    (files / "feed.csv").write_text(text)
    with pytest.raises(InputError, match="row 2: a stray quote"):
        prepare("feed.csv", "data")


def test_prices_of_nothing_and_of_two_currencies(files):
    header = "id,image,category,price,currency\n"
    (files / "feed.csv").write_text(
        header + "1,a.png,tops,0,USD\n2,b.png,tops,-5,USD\n3,c.png,tops,4,usd"
    )
    assert prepare("feed.csv", "data", encoder="pixels").catalog.column("price") == ["", "", "4"]
    (files / "feed.csv").write_text(header + "1,a.png,tops,20,USD\n2,,tops,3000,JPY")
    with pytest.raises(InputError, match=r"(?s)JPY.*USD.*photo cell is empty.*1 bad row:"):
        prepare("feed.csv", "data")


def test_a_photo_is_shown_in_the_colours_of_its_profile(files):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    swapped = bytes(profile).replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    Image.new("RGB", (4, 4), "red").save("swapped.png", icc_profile=swapped)
    assert photos.open_photo(files / "swapped.png", 4).getpixel((0, 0)) == pytest.approx(
        (0, 0, 255), abs=2
    )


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
        right = [
            x["category"] == ours.cell("category", ours.rows[x["id"]]) for x in csv.DictReader(file)
        ]
    assert np.mean(right) > 0.99 and ours.photo(0).exists()
