import dataclasses

import numpy as np
import pytest

from data_pipeline.encoders import Identity, load_encoder, pretrained
from data_pipeline.encoders.base import SIGLIP
from data_pipeline.features import encoded
from data_pipeline.sources.table import read_catalog
from uscm_jax import InputError
from uscm_jax.models.standardising import stages


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_siglip_agrees_with_the_reference_features(mango, siglip, dtype):
    catalog, rows = read_catalog(mango / "catalog.csv", {}), list(range(0, 9222, 1600))
    encoder = pretrained.photo_tower("siglip", dtype)
    ours = next(encoded(dataclasses.replace(catalog, table=catalog.table.take(rows)), encoder))
    pair = np.float32([ours, np.load(mango / "features/siglip-base-patch16-224.npy")[rows]])
    assert (pair.prod(0).sum(1) / np.linalg.norm(pair, axis=2).prod(0)).min() > 0.999
    assert encoder.identity == SIGLIP == Identity.of_name("siglip")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_each_resnet_stage_agrees_with_the_reference_features(mango, resnet, dtype):
    catalog, encoder = (
        read_catalog(mango / "catalog.csv", {}),
        pretrained.photo_tower("resnet50", dtype),
    )
    ours, theirs = (
        next(encoded(catalog, encoder)),
        np.load(mango / "features/resnet-50-stages.first64.npy"),
    )
    for pair in map(np.float32, zip(stages(ours), stages(theirs[: len(ours)]), strict=True)):
        assert (pair.prod(0).sum(1) / np.linalg.norm(pair, axis=2).prod(0)).min() > 0.999
    assert encoder.identity == Identity.of_name("resnet50")


def test_checkpoints_are_told_apart_by_their_weights(tmp_path):
    for name, weights in {"a/model": b"1", "b/model": b"2", "c/copy": b"1"}.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "model.safetensors").write_bytes(weights)
    a, b, c = (Identity.of_name(str(tmp_path / name)) for name in ("a/model", "b/model", "c/copy"))
    assert a.matches(c) and not a.matches(b)
    with pytest.raises(InputError, match="cannot read the checkpoint"):
        load_encoder(str(tmp_path / "a/model"))
