import functools

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from data_pipeline.compute.precision import product
from data_pipeline.outfits.sets import padded
from data_pipeline.store.prepared import PreparedData
from uscm_jax.models import losses, pairs, standardising
from uscm_jax.models.base import Batch, Items, Sets, dropout
from uscm_jax.models.set_encoder import EncoderSize, SetEncoder
from uscm_jax.models.style import StyledUSCM
from uscm_jax.models.uscm import USCM
from uscm_jax.runs.inputs import items_for
from uscm_jax.scoring.index import embed_items

RNG = np.random.default_rng(0)
OUTFITS = [[3, 1, 4], [5], [9, 2, 6, 8, 7], [0, 3]]
both_ways = pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["plain", "jitted"])


def textbook_encoder(params, x, heads):
    """Pre-norm layers over one unpadded sequence [T, W], from stock Flax parts."""
    for name in sorted(set(params) - {"task"}):

        def dense(part, x, layer=params[name]):
            return x @ layer[part]["kernel"] + layer[part].get("bias", jnp.zeros(1))[None]

        def norm(part, x, layer=params[name]):
            return nn.LayerNorm(1e-5).apply({"params": layer[part]}, x)

        normed = norm("attention_norm", x)
        qkv = (dense(part, normed).reshape(len(x), heads, -1) for part in ("query", "key", "value"))
        x = x + dense("mix", nn.dot_product_attention(*qkv).reshape(x.shape))
        x = x + dense("contract", nn.gelu(dense("expand", norm("feedforward_norm", x))))
    return x


@both_ways
def test_the_packed_encoder_is_a_textbook_transformer(wrap):
    encoder = SetEncoder(EncoderSize(8, 2, 2, 12), "float32")
    table = jnp.asarray(RNG.normal(size=(10, 8)), jnp.float32)
    sets = Sets(padded([*OUTFITS[:2], [], *OUTFITS[2:], []]).reshape(2, 3, -1), tokens=9)
    variables = jax.jit(lambda: encoder.init(jax.random.key(0), table, sets, False))()
    variables = jax.tree.map(lambda x: x + 0.1 * RNG.normal(size=x.shape), variables)
    params = variables["params"]
    textbook = jax.jit(functools.partial(textbook_encoder, params, heads=2))

    packed = wrap(lambda table: encoder.apply(variables, table, sets, False))(table)
    expected = [
        textbook(jnp.concatenate([params["task"][0], table[np.array(o)]]))[0] for o in OUTFITS
    ]
    chex.assert_trees_all_close(packed[:, :2].reshape(4, 8), jnp.stack(expected), atol=1e-5)
    alone = wrap(lambda table: encoder.apply(variables, table, False, method="alone"))(table)
    chex.assert_trees_all_close(alone, jax.vmap(textbook)(table[:, None])[:, 0], atol=1e-5)


@pytest.mark.parametrize("kind", [USCM, StyledUSCM])
def test_the_model_ignores_item_order_and_padding(kind):
    model = kind(width=8, layers=2, heads=2, feedforward=12, latent=4)
    items = Items(jnp.asarray(RNG.normal(size=(10, 6)), jnp.float32), np.zeros(10, int))

    @jax.jit
    def read(sets):
        def apply(model):
            return model(model.embed(items, False), Sets(sets[None], sets.size + len(sets)), False)

        return model.init_with_output(jax.random.key(0), method=apply)[0]

    reading = read(padded(OUTFITS))
    chex.assert_shape(reading.intent, (1, 4, 4))
    chex.assert_trees_all_close(reading, read(padded([o[::-1] for o in OUTFITS], 9)), atol=1e-5)
    assert len(np.unique(reading.value)) == 4


@both_ways
def test_focal_loss_has_alpha_one_half_and_gamma_two(wrap):
    loss = wrap(losses.focal)(jnp.log(jnp.array([3.0, 3.0])), jnp.array([1.0, 0.0]))
    expected = -0.5 * (0.25**2 * np.log(0.75) + 0.75**2 * np.log(0.25)) / 2
    chex.assert_trees_all_close(loss, expected, rtol=1e-5)


@both_ways
def test_info_nce_does_not_count_a_repeated_item_as_a_negative(wrap):
    vectors = jnp.eye(2)[jnp.array([0, 0, 1])]
    loss = wrap(losses.info_nce)(vectors, vectors, jnp.array([7, 7, 8]), 0.5)
    expected = (2 * np.log1p(np.exp(-2)) + np.log1p(2 * np.exp(-2))) / 3
    chex.assert_trees_all_close(loss, expected, rtol=1e-5)


def test_pair_similarity_is_the_mean_cosine():
    vectors = jnp.array([[1, 0], [0, 1], [0.6, 0.8]])
    mean = pairs.pair_similarity(vectors, padded([[0, 1, 2], [1, 2], [2]]))[:, 0]
    chex.assert_trees_all_close(mean, jnp.array([1.4 / 3, 0.8, 0]), atol=1e-6)


def test_full_whitening_evens_out_the_variance():
    features = RNG.normal(size=(2000, 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]]
    centre, matrix = standardising.whitening(features, (), 1.0).values()
    white = (features / np.linalg.norm(features, axis=1, keepdims=True) - centre) @ matrix
    chex.assert_trees_all_close(np.cov(white.T), np.eye(3), atol=0.04)


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = nn.apply(dropout, nn.Dense(1))(
        {}, jnp.ones((400, 101)), 0.3, True, rngs={"dropout": jax.random.key(0)}
    )
    chex.assert_trees_all_close(((kept == 0).mean(), kept.mean()), (0.3, 1.0), atol=0.015)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.1)])
def test_products_have_the_gradients_of_matmul(dtype, tolerance):
    x, y = (jnp.asarray(RNG.normal(size=shape), jnp.float32) for shape in [(2, 3, 4), (4, 5)])
    ours = jax.value_and_grad(lambda x, y: jnp.sin(product(x, y, dtype)).sum(), (0, 1))(x, y)
    plain = jax.value_and_grad(lambda x, y: jnp.sin(x @ y).sum(), (0, 1))(x, y)
    chex.assert_trees_all_close(ours, plain, atol=tolerance)
    chex.assert_trees_all_equal_dtypes(ours, plain)


def test_only_features_that_say_so_have_stages():
    wide = np.ones((2, 3840))
    assert [len(standardising.stages(wide, widths)) for widths in ((), (3000, 840))] == [1, 2]


def test_the_default_models_losses_are_those_of_their_definitions():
    model = StyledUSCM(
        width=4,
        layers=1,
        heads=1,
        feedforward=4,
        dropout=0,
        latent=3,
        towers=2,
        tower_hidden=5,
        tower_width=4,
    )
    outfits, asked = [[0, 1, 2], [3, 1], [3, 4, 5], [6, 5]], [[0], [3], [3, 4], [5]]
    category, uses = np.array([0, 1, 2, 0, 1, 2, 0]), np.arange(1.0, 8)
    items, sets = Items(np.float32(RNG.normal(size=(7, 6))), category), padded(outfits)[None]
    batch = Batch(np.arange(7), uses, sets, sets, np.ones((1, 4)), padded(asked, 3)[None], None)

    def parts(model):
        embedded = model.embed(items, False)
        intents = model(embedded, Sets(batch.questions, 30), False).intent[0]
        return model.losses(items, batch, 30), embedded, intents @ model.latents(embedded, False).T

    found, embedded, cosines = jax.device_get(
        jax.jit(lambda: model.init_with_output(jax.random.key(0), method=parts)[0])()
    )

    def surprise(logits, answer, outfit, pool):
        """Of the answer, against every other outfit's use of an item of the pool."""
        negatives = [x for other in outfits for x in other if x in pool and x not in outfit]
        return np.log(np.exp(logits[[answer, *negatives]]).sum()) - logits[answer]

    policy = [
        np.mean(
            [
                surprise(row / model.temperature, x, outfit, range(7))
                for x in outfit
                if x not in given
            ]
        )
        for row, outfit, given in zip(cosines, outfits, asked, strict=True)
    ]
    picks = [
        surprise(
            tower
            @ (tower[outfit].sum(0) - tower[x])
            / (len(outfit) - 1) ** 0.5
            / model.tower_temperature,
            x,
            outfit,
            np.flatnonzero(category == category[x]),
        )
        for tower in np.split(embedded.style * 2**0.5, 2, axis=1)
        for outfit in outfits
        for x in outfit
    ]
    assert found["policy"] == pytest.approx(model.policy_weight * np.mean(policy), rel=1e-4)
    assert found["style"] == pytest.approx(np.mean(picks), rel=1e-4)
    assert found["popularity"] == pytest.approx(np.mean((embedded.popularity - np.log(uses)) ** 2))


def test_a_model_can_take_more_of_an_item_than_its_photo(shop):
    class PriceAware(USCM):
        @nn.nowrap
        def metadata(self, catalog, features):
            return np.float32(catalog.prices[:, None])

        def embed(self, items, train):
            return super().embed(items._replace(features=items.metadata), train)

        def popularity(self, embedded):
            return embedded.token[:, 0]

    model, data = (
        PriceAware(width=1, layers=1, heads=1, policy_weight=0),
        PreparedData.open(shop.data),
    )
    items = items_for(model, data.catalog, data.features())
    variables = model.init(jax.random.key(0), items, False, method="embed")
    chex.assert_trees_all_close(
        embed_items(model, variables, items).popularity, data.catalog.prices
    )
