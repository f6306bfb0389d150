"""The models that the two papers compare theirs with."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.compute.precision import Linear
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.models.adapted import FIVE_TYPES, MARGIN, Adapted, AdaptedModel, Mlp
from uscm_jax.models.base import Batch, ModelOutput, Sets
from uscm_jax.models.comparison import MaskedCosine, pair_slot, pairs_of
from uscm_jax.models.losses import triplet
from uscm_jax.models.uscm import USCM

BANK = 256


def _mean(x: jax.Array, present: jax.Array) -> jax.Array:
    """Of x [..., S, W] over the places that are present [..., S]."""
    weight = present[..., None].astype(jnp.float32)
    return (x * weight).sum(-2) / jnp.maximum(weight.sum(-2), 1)


class OutfitTransformer(USCM):
    """Sarkar et al.: one transformer scores, and another retrieves under a ranking loss."""

    separate: bool = True

    @nn.nowrap
    def ranking_loss(
        self, intents: Float[Array, "B D"], latents: Float[Array, "B D"], items: jax.Array
    ) -> jax.Array:
        return triplet(intents, latents, items, MARGIN)


class Pooling(AdaptedModel):
    """Li et al.: a classifier of the items' average."""

    def setup(self) -> None:
        super().setup()
        self.classifier = Mlp((1000,), self.dtype)

    def __call__(self, embedded: Adapted, sets: Sets, train: bool) -> ModelOutput:
        return ModelOutput(self.classifier(self.summary(embedded, sets.rows)))

    def summary(self, embedded: Adapted, rows: jax.Array) -> jax.Array:
        return _mean(embedded.vectors[rows], rows != EMPTY)


class Concatenation(Pooling):
    """Tangseng et al.: a classifier of five slots, one for each type."""

    def summary(self, embedded: Adapted, rows: jax.Array) -> jax.Array:
        types = jnp.where(rows != EMPTY, jnp.asarray(FIVE_TYPES)[embedded.category[rows]], EMPTY)
        members = embedded.vectors[rows]
        return jnp.concatenate([_mean(members, types == kind) for kind in range(5)], axis=-1)


class SelfAttention(Pooling):
    """Wang et al.: the items are their own queries, keys and values."""

    def summary(self, embedded: Adapted, rows: jax.Array) -> jax.Array:
        x, present = embedded.vectors[rows], rows != EMPTY
        logits = x @ x.swapaxes(-1, -2) * x.shape[-1] ** -0.5
        return _mean(nn.softmax(jnp.where(present[..., None, :], logits, -1e9)) @ x, present)


class TypeAware(AdaptedModel):
    """Vasileva et al., which MCN calls CSN: the mean of pair similarities learnt from triplets."""

    mask_weight: float = 5e-4

    def setup(self) -> None:
        super().setup()
        self.cosine = MaskedCosine(len(CATEGORIES), rectify=False)

    def __call__(self, embedded: Adapted, sets: Sets, train: bool) -> ModelOutput:
        one, other = pairs_of(sets.rows, -1)
        return ModelOutput(
            _mean(self._similarity(embedded, one, other)[..., None], other != EMPTY)[..., 0]
        )

    def outfit_losses(self, embedded: Adapted, batch: Batch) -> dict[str, jax.Array]:
        # A wholly swapped outfit follows each real one, with the same category in each place.
        swapped = batch.judged.reshape(*batch.outfits.shape[:2], -1, batch.outfits.shape[2])[
            :, :, 1
        ]
        (anchor, right), (_, wrong) = pairs_of(batch.outfits, -1), pairs_of(swapped, -1)
        gap = self._similarity(embedded, anchor, right) - self._similarity(embedded, anchor, wrong)
        return {
            "triplet": nn.relu(MARGIN - gap).mean(where=right != EMPTY),
            "mask": self.mask_weight * self.cosine.sparsity(),
        }

    def _similarity(self, embedded: Adapted, one: jax.Array, other: jax.Array) -> jax.Array:
        vectors, category = embedded.vectors, embedded.category
        return self.cosine(vectors[one], vectors[other], pair_slot(category[one], category[other]))


class BiLSTM(AdaptedModel):
    """Han et al.: how well each item is foreseen from those before it, and from those after.

    Items stand in the order of their categories. The paper's softmax runs over a mini-batch; out
    of training, the last batch's items serve, so that a score does not depend on its neighbours.
    """

    def setup(self) -> None:
        super().setup()
        self.readers = [
            nn.RNN(nn.OptimizedLSTMCell(self.width), reverse=reverse, keep_order=True)
            for reverse in (False, True)
        ]
        self.heads = [Linear(self.width, self.dtype) for _ in range(2)]

    def __call__(self, embedded: Adapted, sets: Sets, train: bool) -> ModelOutput:
        rows = sets.rows.reshape(-1, sets.rows.shape[-1])
        order = jnp.argsort(jnp.where(rows != EMPTY, embedded.category[rows], len(CATEGORIES)))
        x = embedded.vectors[jnp.take_along_axis(rows, order, 1)]
        present = rows != EMPTY
        readers: Any = self.readers
        before, after = (
            head(reader(x, seq_lengths=present.sum(1)))
            for head, reader in zip(self.heads, readers, strict=True)
        )
        bank, chances = self.variables["batch_stats"]["bank"], []
        for guess, target in (before[:, :-1], x[:, 1:]), (after[:, 1:], x[:, :-1]):
            right = (guess * target).sum(-1)
            chances.append(right - jnp.logaddexp(right, nn.logsumexp(guess @ bank.T, axis=-1)))
        value = _mean(jnp.stack(chances, axis=-1), present[:, 1:]).mean(-1)
        return ModelOutput(value.reshape(sets.rows.shape[:-1]))

    def outfit_losses(self, embedded: Adapted, batch: Batch) -> dict[str, jax.Array]:
        real = (batch.table != EMPTY).sum()
        self.put_variable("batch_stats", "bank", embedded.vectors[jnp.arange(BANK) * real // BANK])
        return {"next_item": -self(embedded, Sets(batch.outfits, 0), train=True).value.mean()}
