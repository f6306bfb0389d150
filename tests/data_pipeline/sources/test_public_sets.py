"""The first three tests read the data sets' real files. The others write small ones of our own."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from data_pipeline.catalog.garments import PHOTO_WORDS
from data_pipeline.io.errors import BadRows
from data_pipeline.sources import read_source
from uscm_jax import InputError, prepare


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def photo(shade):
    Image.new("RGB", (8, 8), (shade * 20, 0, 0)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def test_real_polyvore_outfits_files(mango, tmp_path):
    real = mango.parent / "polyvore-outfits"
    (tmp_path / "nondisjoint").symlink_to(real / "nondisjoint")
    (tmp_path / "polyvore_item_metadata.json").symlink_to(
        real / "polyvore_item_metadata.sample.json"
    )
    source = read_source(tmp_path, None, {}, BadRows())
    judged, asked = (source.questions[f"valid.{task}.jsonl"] for task in ("compatibility", "fitb"))
    real_outfits = {frozenset(line["items"]) for line in judged if line["label"]}
    assert (len(set(source.outfits.columns["outfit_id"])), len(judged), len(asked)) == (
        5000,
        10000,
        5000,
    )
    assert all(frozenset([*q["items"], q["choices"][q["answer"]]]) in real_outfits for q in asked)
    assert {item for line in judged for item in line["items"]} <= set(source.items.columns["id"])


def test_real_maryland_files(mango):
    source = read_source(mango.parent / "maryland-polyvore", None, {}, BadRows())
    first = [column[0] for column in source.items.columns.values()]
    assert len(set(source.outfits.columns["outfit_id"])) == 1497
    assert [first[0], *first[2:4], first[5]] == ["148259102", "tops", "Cardigans", "22.00"]
    assert source.items.columns["category"][1] == "other"  # a concealer


def test_real_polyvore_t_files_with_the_photos_that_are_here(mango, tmp_path):
    root = mango.parent / "maryland-polyvore"
    data = prepare(
        mango.parent / "polyvore-t", tmp_path, photo_root=root, encoder="pixels", skip_bad=True
    )
    assert len(data.outfits("valid") + data.outfits("test")) == 28
    assert {"tops", "bottoms", "all-body", "shoes", "bags"} <= set(data.catalog.column("category"))


@pytest.mark.parametrize("packed", [False, True], ids=["original", "parquet"])
def test_small_polyvore_outfits(tmp_path, packed):
    def outfit(name, *items):
        return {
            "set_id": name,
            "items": [{"item_id": x, "index": n} for n, x in enumerate(items, 1)],
        }

    kinds = dict(zip("abcd", ["tops", "shoes"] * 2, strict=True))
    files = {
        "polyvore_item_metadata.json": {
            x: {"semantic_category": k, "url_name": x} for x, k in kinds.items()
        },
        "disjoint/train.json": [outfit("1", "a", "d")],
        "disjoint/test.json": [outfit("2", "a", "b"), outfit("3", "c", "d")],
        "disjoint/compatibility_test.txt": "1 2_1\t2_2 \n0 2_1 3_2\n",
        "disjoint/fill_in_blank_test.json": [{"question": ["2_1"], "answers": ["3_2", "2_2"]}],
        "nondisjoint/train.json": [],
    }
    write(
        tmp_path, files | {f"images/{x}.jpg": photo(n) for n, x in enumerate(kinds) if not packed}
    )
    rows = [{"item_id": x, "image": {"bytes": photo(n), "path": ""}} for n, x in enumerate(kinds)]
    (tmp_path / "data/disjoint").mkdir(parents=True)
    parquet.write_table(pa.Table.from_pylist(rows), tmp_path / "data/disjoint/test.parquet")
    with pytest.raises(InputError, match="both variants"):
        prepare(tmp_path, tmp_path / "out", encoder="pixels")
    data = prepare(tmp_path / "disjoint", tmp_path / "out", encoder="pixels")
    asked, rows = data.questions("test"), data.catalog.rows
    assert asked.labels.tolist() == [1, 0] and asked.filled().tolist() == [[rows["b"], rows["a"]]]
    assert data.catalog.photo(rows["c"]).read_bytes() == photo(2)


def test_small_ifashion(tmp_path, monkeypatch):
    items = "a,7,//photos.invalid/a,Reed, white\nb,7,x,Ash\nc,7,x,Dune\nd,9,x,Moss\ne,9,x,\na,7,x,"
    write(tmp_path, {"item_data.txt": items, "outfit_data.txt": "1,a;d\n2,b;c;d\n"})
    np.save(tmp_path / "features.npy", np.eye(99)[[0, 0, 1, 2]])
    monkeypatch.setattr("data_pipeline.ingest.gathering.fetch_missing", lambda *_: {})
    seen = np.array(["shirt", "shirt", "hat", "boots"])[:, None] == list(PHOTO_WORDS)
    monkeypatch.setattr("data_pipeline.ingest.categorising.word_scores", lambda *_: seen)
    catalog = prepare(
        tmp_path, tmp_path / "out", encoder="siglip", features=tmp_path / "features.npy"
    ).catalog
    assert catalog.column("category") == ["tops", "tops", "tops", "shoes"]
    assert (catalog.cell("image", 0), catalog.title(0)) == (
        "http://photos.invalid/a",
        "Reed, white",
    )


def test_small_polyvore_u(tmp_path):
    lists = {"top": "t0.jpg\nt1.jpg\n", "bottom": "b0.jpg\n", "shoe": "s0.jpg\n"}
    files = {f"tuples_519/image_list_{kind}": names for kind, names in lists.items()}
    files["tuples_519/tuples_train_posi"] = "user,top,top,bottom,shoe\n0,0,1,0,0\n"
    files["tuples_519/tuples_val_posi"] = "user,top,top,bottom,shoe\n3,1,-1,0,0\n"
    names = "".join(lists.values()).split()
    write(tmp_path, files | {f"images/291x291/{name}": photo(n) for n, name in enumerate(names)})
    data = prepare(tmp_path, tmp_path / "out", encoder="pixels")
    assert [data.outfits(split)[0].items for split in ("train", "valid")] == [
        tuple(names),
        tuple(names[1:]),
    ]
    write(tmp_path, {"tuples_519/tuples_val_posi": "user,top\n0,9\n"})
    with pytest.raises(InputError, match="not laid out as Polyvore-U"):
        prepare(tmp_path, tmp_path / "out")
