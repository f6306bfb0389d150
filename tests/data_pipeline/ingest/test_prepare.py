import itertools
import subprocess
import sys

import chex
import numpy as np
import pytest
from PIL import Image

from data_pipeline.catalog.photos import open_photo
from data_pipeline.encoders import Identity
from data_pipeline.outfits import splits
from data_pipeline.outfits.sets import SPLITS, Outfit
from data_pipeline.store.manifest import DATA
from data_pipeline.store.prepared import PreparedData
from uscm_jax import InputError, prepare

CATALOG = """id,image,category,title
007,a.png,tops,Café top
7,b.png,bottoms,"Jeans, blue"
S,c.png,shoes,Boots
"""
OUTFITS = "outfit_id,item_id,split\n1,007,train\n1,7,train\n2,7,test\n2,S,test\n"
FEATURES = np.eye(3, 4, dtype=np.float32)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, colour in zip("abc", ("red", "blue", "black"), strict=True):
        Image.new("RGB", (20, 30), colour).save(f"{name}.png")
    (tmp_path / "catalog.csv").write_text(CATALOG, encoding="utf-8")
    (tmp_path / "outfits.csv").write_text(OUTFITS)
    np.save("features.npy", FEATURES)
    return tmp_path


def test_a_prepared_folder_holds_what_was_given(files):
    data = prepare(
        "catalog.csv", "data", outfits="outfits.csv", encoder="mine", features="features.npy"
    )
    assert data.catalog.ids == ["007", "7", "S"]
    assert data.catalog.photo(1) == files / "b.png"
    assert [data.outfits(split) for split in SPLITS] == [
        [("1", ("007", "7"))],
        [],
        [("2", ("7", "S"))],
    ]
    assert isinstance(data.features().values, np.memmap)
    chex.assert_trees_all_equal(np.asarray(data.features().values), FEATURES)


def test_the_outfits_are_a_tfds_data_set_that_needs_no_tensorflow(shop):
    program = (
        "import sys, tensorflow_datasets as tfds; sys.modules['tensorflow'] = None;"
        "print(len(tfds.builder_from_directory(sys.argv[1]).as_data_source(split='train')))"
    )
    (folder,) = shop.data.glob("outfits-*/outfits/1.0.0")
    printed = subprocess.check_output([sys.executable, "-c", program, folder], text=True)
    assert int(printed) == len(PreparedData.open(shop.data).outfits("train")) > 500


def test_columns_can_have_the_shops_own_names(files, uscm):
    (files / "catalog.csv").write_text(CATALOG.replace("id,", "SKU,"), encoding="utf-8")
    (files / "outfits.csv").write_text(OUTFITS.replace("item_id", "sku"))
    tables = "catalog.csv", "--outfits", "outfits.csv", "--column", "id=SKU", "item_id=sku"
    uscm("prepare", *tables, "--encoder", "pixels", "--out", "data")
    assert PreparedData.open("data").outfit_rows("train").tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("catalog.csv", "Boots", "Boots\n7,c.png,hats,", "row 5: id '7' is already in row 3"),
        (
            "catalog.csv",
            "image",
            "snap",
            "catalog.csv, row 1: the header has no column 'image'",
        ),
        ("catalog.csv", "shoes,Boots", "feet,Moss", "catalog.csv, row 4: unknown category 'feet'"),
        ("catalog.csv", "b.png", "gone.png", "catalog.csv, row 3: cannot read the photo"),
        ("catalog.csv", "b.png", "outfits.csv", "catalog.csv, row 3: cannot read the photo"),
        ("catalog.csv", "Boots", "Boots, tall", "catalog.csv, row 4: 5 cells"),
        ("catalog.csv", 'blue"', "blue", "catalog.csv, row 3: unexpected end of data"),
        ("outfits.csv", "2,S", "2,T", "outfits.csv, row 5: unknown item id 'T'"),
        ("outfits.csv", "S,test", "S,train", "outfits.csv, row 5: outfit '2' is in both"),
        ("outfits.csv", "S,test", "S,later", "outfits.csv, row 5: unknown split"),
    ],
)
def test_bad_tables_get_one_line_with_the_file_and_the_row(files, refusal, file, old, new, message):
    (files / file).write_bytes((files / file).read_bytes().replace(old.encode(), new.encode()))
    arguments = ["catalog.csv", "--outfits", "outfits.csv", "--encoder", "pixels", "--out", "data"]
    assert message in refusal("prepare", *arguments)
    assert not (files / "data/manifest.json").exists()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (FEATURES * [[1], [np.nan], [1]], "row 1 from 0: the features of item '7' are not finite"),
        (FEATURES * [[1], [1], [1e300]], "row 2 from 0: the features of item 'S' are not finite"),
        (FEATURES * [[0], [1], [1]], "row 0 from 0: the features of item '007' are all zero"),
        (FEATURES[:2], "each of the 3 catalogue rows"),
        (np.array([{}, {}, {}]), "not a whole .npy array"),
    ],
)
def test_bad_features_are_refused_and_harm_nothing(files, refusal, features, message):
    before = prepare("catalog.csv", "data", features="features.npy").manifest
    np.save("bad.npy", features)
    assert message in refusal("prepare", "catalog.csv", "--features", "bad.npy", "--out", "data")
    assert PreparedData.open("data").manifest == before


def test_a_foreign_or_busy_folder_is_left_alone(files):
    (files / "theirs").mkdir()
    (files / "theirs/manifest.json").write_text("{}")
    with pytest.raises(InputError, match="was not made by `uscm prepare`"):
        prepare("catalog.csv", "theirs", features="features.npy")
    assert [path.read_text() for path in (files / "theirs").iterdir()] == ["{}"]
    with DATA.claim(files / "data"), pytest.raises(InputError, match="another job"):
        prepare("catalog.csv", "data", features="features.npy")


def test_preparing_again_adds_features_keeps_outfits_and_spares_readers(files):
    old = prepare(
        "catalog.csv", "data", outfits="outfits.csv", encoder="mine", features="features.npy"
    )
    header, *rows = CATALOG.splitlines()
    (files / "catalog.csv").write_text("\n".join([header, *rows[::-1]]), encoding="utf-8")
    new = prepare("catalog.csv", "data", encoder="pixels")
    assert new.features().encoder.name == "pixels"
    assert new.outfits("train") == old.outfits("train") != []
    chex.assert_trees_all_equal(np.asarray(new.features(Identity("mine")).values), FEATURES[::-1])

    Image.new("RGB", (20, 30), "green").save("a.png")
    with pytest.raises(InputError, match="features of the encoder mine are needed"):
        prepare("catalog.csv", "data", encoder="pixels").features(Identity("mine"))
    chex.assert_trees_all_equal(np.asarray(old.features().values), FEATURES)


def test_a_split_drops_copies_and_keeps_near_copies_together():
    rng = np.random.default_rng(0)
    bases = [tuple(map(str, rng.choice(5000, 5, replace=False))) for _ in range(300)]
    families = [[base, base[::-1], base[:4], (*base[1:], "x"), (*base, "y")] for base in bases]
    outfits = [
        Outfit(f"{n}/{k}", items) for n, kin in enumerate(families) for k, items in enumerate(kin)
    ]
    dealt = splits.split(outfits)
    assert sum(map(len, dealt.values())) == 300 * 4
    kin = {name: {outfit.id.split("/")[0] for outfit in held} for name, held in dealt.items()}
    assert all(not a & b for a, b in itertools.combinations(kin.values(), 2))
    assert 15 < len(kin["valid"]) < 45 and 15 < len(kin["test"]) < 45


def test_photos_are_upright_and_on_white(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert open_photo(tmp_path / "clear.png", 4).getpixel((0, 0)) == (255, 255, 255)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("CMYK", (8, 4)).save(tmp_path / "turned.jpg", exif=exif)
    assert open_photo(tmp_path / "turned.jpg", 8).size == (4, 8)
