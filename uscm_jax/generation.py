"""Seeds to looks in arrays: batches of a few fixed sizes, shared out over the devices."""

import functools
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

import mcts
from data_pipeline.categories import CATEGORIES
from data_pipeline.compiling import compiled
from data_pipeline.outfits import EMPTY
from uscm_jax import devices
from uscm_jax.grammar import Grammar, category_counts
from uscm_jax.index import Index, read_sets
from uscm_jax.models.base import OutfitModel

BATCHES = (1, 8, 32, 128, 512)  # seeds on a device; few sizes, so few compilations
MOST_NODES = 2**16  # in the trees of a device's batch, which bounds memory at any budget
ACCELERATOR_SCALE = 8  # an accelerator needs this much more at once to stay busy


@dataclass(frozen=True)
class Generator:
    index: Index
    grammar: Grammar | None = None
    categories: Any = None  # [N], with a grammar
    appeal: np.ndarray | None = None  # [N] added to the policy's logits

    @functools.cached_property
    def _on_mesh(self) -> tuple[Any, mcts.Library]:
        keys = self.index.embedding.latents
        if keys is None:  # no policy: the library only tells how many items there are
            keys = np.zeros((self.index.size, 1), np.float32)
        if self.grammar is not None:
            keys = np.column_stack([keys, np.eye(len(CATEGORIES), dtype=bool)[self.categories]])
        if self.appeal is not None:
            keys = np.column_stack([keys, self.appeal])
        library = mcts.Library.build(np.asarray(keys, jnp.dtype(self.index.model.dtype)))
        guide = _Guide(self.index.weights, self.grammar, self.categories)
        return devices.place((guide, library), devices.WHOLE)

    @staticmethod
    def batch_size(seeds: int, config: mcts.Config) -> int:
        """The batch to use for a job of this many seeds."""
        scale = 1 if jax.default_backend() == "cpu" else ACCELERATOR_SCALE
        sizes = (*BATCHES, BATCHES[-1] * scale)
        allowed = [size for size in sizes if size * config.simulations <= MOST_NODES * scale]
        enough = (size for size in allowed if size * jax.device_count() >= seeds)
        return next(enough, allowed[-1]) * jax.device_count()

    def compose(
        self,
        seeds: mcts.Seeds,
        config: mcts.Config,
        constraint: mcts.Constraint | None,
        batch: int,
        method: Callable[..., Any] = mcts.compose,
    ) -> mcts.Composition:
        """Grows seeds given as NumPy arrays, `batch` at a time. Keys are raw: see `seed_keys`."""
        count, parts = len(seeds.items), []
        constraint = devices.place(constraint, devices.WHOLE)
        # Dealt out in turn, so that a short batch still keeps every device busy.
        dealt = np.arange(batch).reshape(-1, jax.device_count()).T.ravel()
        for start in range(0, count, batch):
            rows = np.minimum(start + dealt, count - 1)
            part = jax.tree.map(lambda column: column[rows], seeds)  # noqa: B023
            part.items[start + dealt >= count] = EMPTY
            part = devices.place(part, devices.SPLIT)
            result = _compose(self.index.model, method, config, *self._on_mesh, constraint, part)
            parts.append(jax.tree.map(lambda x: np.asarray(x)[np.argsort(dealt)], result))
        return jax.tree.map(lambda *part: np.concatenate(part)[:count], *parts)


def seed_keys(
    random_seed: int, seeds: Sequence[Sequence[str]], attempts: Sequence[int]
) -> np.ndarray:
    """uint32 [B, 2] key data made from each seed's ids, so a look ignores its place in the job."""
    texts = (
        json.dumps([random_seed, sorted(ids), n]) for ids, n in zip(seeds, attempts, strict=True)
    )
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, "<u4").reshape(-1, 2)


class _Guide(NamedTuple):
    """What steers the search: the model, and the grammar on top of both its heads."""

    weights: Any
    grammar: Grammar | None
    categories: Any

    def read(self, model: OutfitModel, tokens: int, sets: jax.Array) -> tuple[jax.Array, jax.Array]:
        value, intent = read_sets(model, tokens, self.weights, sets)
        intent = jnp.zeros((len(sets), 1)) if intent is None else intent
        if self.grammar is None:
            return value, intent
        # The library's last columns name each item's category, and pick up that category's gain.
        gains = self.grammar.gains(category_counts(sets, self.categories)) * model.temperature
        return value + self.worth(sets), jnp.concatenate([intent, gains], axis=1)

    def worth(self, sets: jax.Array) -> jax.Array | float:
        grammar = self.grammar
        return 0.0 if grammar is None else grammar.worth(category_counts(sets, self.categories))


@functools.partial(compiled, static_argnums=(0, 1, 2))
def _compose(
    model: OutfitModel,
    method: Callable[..., Any],
    config: mcts.Config,
    guide: _Guide,
    library: mcts.Library,
    constraint: mcts.Constraint | None,
    seeds: mcts.Seeds,
) -> mcts.Composition:
    def on_one_device(guide: _Guide, library: Any, constraint: Any, seeds: mcts.Seeds) -> Any:
        chunks = mcts.Chunks.for_batch(*seeds.items.shape)
        if seeds.key is not None:
            seeds = seeds._replace(key=jax.random.wrap_key_data(seeds.key, impl="threefry2x32"))

        def evaluate(guide: _Guide, sets: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
            value, intent = guide.read(model, chunks.tokens, sets)
            spare = (0, 0), (0, library.latents.shape[-1] - intent.shape[1])  # a column of appeal
            return value, jnp.pad(intent, spare, constant_values=model.temperature)

        found = method(
            Partial(evaluate, guide), library, seeds, config, constraint=constraint, chunks=chunks
        )
        if not isinstance(found, mcts.Composition):
            return found
        return found._replace(value=found.value - guide.worth(found.items))  # the model's own score

    mesh, specs = devices.mesh(), (devices.WHOLE,) * 3 + (devices.SPLIT,)
    # Each device runs its own loop, of its own length, and they meet only at the end.
    result = jax.shard_map(
        on_one_device, mesh=mesh, in_specs=specs, out_specs=devices.SPLIT, check_vma=False
    )(guide, library, constraint, seeds)
    return jax.lax.with_sharding_constraint(result, jax.NamedSharding(mesh, devices.WHOLE))
