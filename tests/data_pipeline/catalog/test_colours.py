import numpy as np
import pytest
from PIL import Image, ImageDraw

from data_pipeline.catalog import colours
from data_pipeline.store.prepared import PreparedData
from uscm_jax import prepare


def measured(path, backdrop, *fills):
    photo = Image.new("RGB", (200, 300), backdrop)
    for fill, box in zip(fills, [(50, 60, 150, 240), (50, 200, 150, 240)], strict=False):
        ImageDraw.Draw(photo).rectangle(box, fill)
    photo.save(path)
    values = np.frombuffer(bytes.fromhex(colours.measure(path)), np.int8)
    return dict(zip(colours.NAMES, values.tolist(), strict=True))


@pytest.mark.parametrize(
    ("backdrop", "fill", "lab"),
    [
        ("white", "red", (54, 81, 70)),
        ("beige", "navy", (11, 41, -67)),
        ("black", "white", (100, 0, 0)),
        ("white", "white", (100, 0, 0)),
    ],
)
def test_the_colour_is_the_garments_and_not_the_backdrops(tmp_path, backdrop, fill, lab):
    found = measured(tmp_path / "photo.png", backdrop, fill)
    assert (found["lightness"], found["a"], found["b"]) == pytest.approx(lab, abs=2)
    assert found["second share"] == 0


def test_a_second_colour_is_measured_with_its_share(tmp_path):
    found = measured(tmp_path / "photo.png", "white", "black", "red")
    assert (found["lightness"], found["second a"]) == pytest.approx((0, 81), abs=2)
    assert found["second share"] == pytest.approx(22, abs=4)


def test_a_photo_is_measured_only_once(shop, tmp_path, monkeypatch):
    first = prepare(shop.folder / "catalog.csv", tmp_path, encoder="pixels").catalog
    monkeypatch.setattr(colours, "measure", None)
    monkeypatch.setattr("concurrent.futures.ThreadPoolExecutor.submit", None)
    assert colours.cells_for(PreparedData.open(tmp_path).catalog, first) == first.column(
        "photo colours"
    )
    assert np.isfinite(colours.colours_of(first)).all()
