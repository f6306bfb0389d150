import shutil
from pathlib import Path

import jax
import numpy as np
import pyarrow as pa
import pytest
from random_siglip import write_random_siglip

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.encoders import Identity, load_encoder, pretrained
from data_pipeline.encoders.base import SIGLIP
from data_pipeline.encoders.encoding import encoded
from data_pipeline.encoders.resnet import _by_products
from data_pipeline.io.errors import BadRows
from data_pipeline.sources import read_source
from uscm_jax import InputError
from uscm_jax.models.standardising import stages


@pytest.fixture
def catalog(mango):
    source = read_source(mango / "catalog.csv", None, {}, BadRows())
    return Catalog(pa.table(source.items.columns), source.photo_root, mango)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("name", "file"),
    [("siglip", "siglip-base-patch16-224"), ("resnet50", "resnet-50-stages.first64")],
)
def test_a_port_agrees_with_the_reference_features(
    mango, catalog, siglip, resnet, name, file, dtype
):
    encoder, theirs = pretrained.photo_tower(name, dtype), np.load(mango / f"features/{file}.npy")
    rows = np.arange(8) * (len(theirs) // 8)
    for pair in map(
        np.float32,
        zip(
            *(stages(x, encoder.stages) for x in (encoded(catalog, encoder, rows), theirs[rows])),
            strict=True,
        ),
    ):
        assert (pair.prod(0).sum(1) / np.linalg.norm(pair, axis=2).prod(0)).min() > 0.999
    assert encoder.identity == Identity.of_name(name)


@pytest.mark.parametrize(("size", "stride"), [(1, 2), (3, 1), (7, 2)])
def test_the_convolution_that_training_uses_on_a_cpu_is_a_convolution(size, stride):
    rng, edges = np.random.default_rng(0), [(size // 2,) * 2] * 2
    x, kernel = (np.float32(rng.normal(size=shape)) for shape in [(2, 9, 8, 3), (size, size, 3, 4)])
    order = "NHWC", "HWIO", "NHWC"
    plain = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, edges, dimension_numbers=order)
    np.testing.assert_allclose(_by_products(x, kernel, (stride,) * 2, edges), plain, atol=1e-4)


def test_checkpoints_are_told_apart_by_their_weights(tmp_path):
    for name, weights in {"a/model": b"1", "b/model": b"2", "c/copy": b"1"}.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "model.safetensors").write_bytes(weights)
    a, b, c = (Identity.of_name(str(tmp_path / name)) for name in ("a/model", "b/model", "c/copy"))
    assert a.matches(c) and not a.matches(b)
    with pytest.raises(InputError, match="cannot read the checkpoint"):
        load_encoder(str(tmp_path / "a/model"))


@pytest.fixture
def references(tmp_path):
    """What `transformers` gave. tests/support/make_references.py wrote it."""
    shutil.unpack_archive(Path(__file__).parents[2] / "stored/references.zip", tmp_path)
    return np.load(tmp_path / "outputs.npz")


def test_clip_agrees_with_transformers_on_a_random_checkpoint(tmp_path, references):
    encoder = pretrained.photo_tower(str(tmp_path), "float32")
    ours = np.float32(
        encoded(Catalog(pa.table({"image": ["photo.png"]}), tmp_path, tmp_path), encoder)
    )
    np.testing.assert_allclose(ours / np.linalg.norm(ours), references["clip_photo"], atol=2e-3)
    ours = pretrained.text_tower(str(tmp_path), encoder.identity)(["bad cab", "H"])
    np.testing.assert_allclose(ours, references["clip_texts"], atol=1e-5)


def test_siglips_text_tower_agrees_with_transformers(siglip, references):
    ours = pretrained.text_tower("siglip", SIGLIP)(["Red boots!"])
    np.testing.assert_allclose(ours, references["siglip_text"], atol=1e-4)


def test_sharded_weights_load_and_open_clip_is_told_what_to_do(tmp_path):
    photos = np.random.default_rng(0).integers(256, size=(2, 224, 224, 3), dtype=np.uint8)
    folders = [write_random_siglip(tmp_path / str(n), 64, 1, shards=n) for n in (1, 3)]
    whole, sharded = (pretrained.photo_tower(str(x), "float32").encode(photos) for x in folders)
    assert np.array_equal(whole, sharded) and np.ptp(whole) > 0
    (tmp_path / "open_clip_config.json").write_text("{}")
    with pytest.raises(InputError, match=r"OpenCLIP.*--features"):
        pretrained.photo_tower(str(tmp_path))
