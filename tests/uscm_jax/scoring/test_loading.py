import dataclasses

import chex
import jax
import numpy as np

from uscm_jax.scoring import loading


def test_the_cache_saves_the_work_and_is_never_stale_or_damaged(stylist, tmp_path, monkeypatch):
    calls, embed = [], loading.embed_items
    monkeypatch.setattr(loading, "embed_items", lambda *given: calls.append(1) or embed(*given))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def embedding(run=stylist.run):
        return loading.load_index(run, stylist.data).embedding

    chex.assert_trees_all_equal(embedding(), embedding(), stylist.index.embedding)
    assert len(calls) == 1

    (entry,) = tmp_path.glob("*/embeddings/*")
    content = bytearray(entry.read_bytes())
    content[-100] ^= 1
    entry.write_bytes(content)
    chex.assert_trees_all_equal(embedding(), stylist.index.embedding)
    assert len(calls) == 2

    moved = jax.tree.map(lambda x: x + 0.01, stylist.run.variables)
    retrained = embedding(dataclasses.replace(stylist.run, variables=moved))
    assert not np.allclose(retrained.latents, stylist.index.embedding.latents)
