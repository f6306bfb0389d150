"""The generation workload on mctx and stock Flax layers: the fastest batched peer.

mctx has neither progressive widening nor terminal nodes, so it evaluates and retrieves at every
simulation, and its outfits are not LE-MCTS's. Compilation and one warm-up step are not timed.
"""

import argparse
import functools
import json
import time
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import mctx

WIDTH, HEADS, FEEDFORWARD, LAYERS, LATENT, CANDIDATES, PLACES = 512, 16, 2024, 6, 128, 10, 6


class Encoder(nn.Module):
    dtype: Any

    @nn.compact
    def __call__(self, features: jax.Array, held: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Features [B, S, W] and their mask [B, S] to value [B] and intent [B, D]."""

        def dense(width: int, x: jax.Array) -> jax.Array:
            dot = functools.partial(jax.lax.dot_general, preferred_element_type=jnp.float32)
            return nn.Dense(width, dtype=self.dtype, param_dtype=self.dtype, dot_general=dot)(x)

        task = self.param("task", nn.initializers.normal(0.02), (WIDTH,))
        x = jnp.insert(features, 0, task, axis=1)
        visible = jnp.insert(held, 0, True, axis=1)[:, None, None]
        for _ in range(LAYERS):
            qkv = dense(3 * WIDTH, nn.LayerNorm()(x)).reshape(*x.shape[:2], HEADS, -1)
            attended = nn.dot_product_attention(*jnp.split(qkv, 3, axis=-1), mask=visible)
            x = x + dense(WIDTH, attended.reshape(x.shape))
            x = x + dense(WIDTH, nn.gelu(dense(FEEDFORWARD, nn.LayerNorm()(x))))
        return nn.Dense(1)(x[:, 0]).squeeze(1), normalised(nn.Dense(LATENT)(x[:, 0]))


class Shop(NamedTuple):
    variables: Any
    features: jax.Array  # [N, W]
    latents: jax.Array  # [N, D]


class Node(NamedTuple):
    outfit: jax.Array  # [B, S] padded with -1
    pool: jax.Array  # [B, K]

    def after(self, action: jax.Array) -> jax.Array:
        item = jnp.take_along_axis(self.pool, action[:, None], axis=1)
        is_next = jnp.arange(PLACES) == (self.outfit >= 0).sum(1, keepdims=True)
        return jnp.where(is_next, item, self.outfit)


def normalised(x: jax.Array) -> jax.Array:
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)


def step(encoder: Encoder, simulations: int, shop: Shop, outfit: jax.Array) -> jax.Array:
    """Adds one item to each outfit."""

    def visit(shop: Shop, outfit: jax.Array) -> tuple[jax.Array, jax.Array, Node]:
        value, intent = encoder.apply(shop.variables, shop.features[outfit], outfit >= 0)
        scores, items = jax.lax.top_k(intent @ shop.latents.T, CANDIDATES + PLACES)
        is_new = (items[..., None] != outfit[:, None]).all(-1)
        logits, places = jax.lax.top_k(jnp.where(is_new, scores, -jnp.inf), CANDIDATES)
        return logits, value, Node(outfit, jnp.take_along_axis(items, places, axis=1))

    def transition(shop: Shop, _key: jax.Array, action: jax.Array, node: Node) -> tuple[Any, Node]:
        logits, value, child = visit(shop, node.after(action))
        free = {"reward": jnp.zeros_like(value), "discount": jnp.ones_like(value)}
        return mctx.RecurrentFnOutput(prior_logits=logits, value=value, **free), child

    logits, value, root = visit(shop, outfit)
    output = mctx.muzero_policy(
        params=shop,
        rng_key=jax.random.key(0),
        root=mctx.RootFnOutput(prior_logits=logits, value=value, embedding=root),
        recurrent_fn=transition,
        num_simulations=simulations,
        max_depth=PLACES - 1,
        dirichlet_fraction=0.0,
        temperature=0.0,
    )
    return root.after(output.action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=100)
    parser.add_argument("--library", type=int, default=251_008)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    args = parser.parse_args()
    encoder, keys = Encoder(jnp.dtype(args.dtype)), iter(jax.random.split(jax.random.key(0), 4))
    tables = [normalised(jax.random.normal(next(keys), (args.library, n))) for n in (WIDTH, LATENT)]
    shop = Shop(encoder.init(next(keys), tables[0][None, :1], jnp.ones((1, 1), bool)), *tables)
    items = jax.random.randint(next(keys), (args.batch, PLACES), 0, args.library)
    seeds = {size: jnp.where(jnp.arange(PLACES) < size, items, -1) for size in (1, 2)}
    grow = jax.jit(functools.partial(step, encoder, args.simulations))
    jax.block_until_ready(grow(shop, seeds[1]))

    start = time.perf_counter()
    for size, outfit in seeds.items():
        for _ in range(size, PLACES):
            outfit = grow(shop, outfit)
        jax.block_until_ready(outfit)
    print(json.dumps({"outfits_per_second": 2 * args.batch / (time.perf_counter() - start)}))


if __name__ == "__main__":
    main()
