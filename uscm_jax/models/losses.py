"""Loss terms that several models share."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float


def focal(logits: jax.Array, labels: jax.Array) -> jax.Array:
    return optax.sigmoid_focal_loss(logits, labels, alpha=0.5, gamma=2.0).mean()


def cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """With real outfits and negatives weighing the same, however many there are of each."""
    each = optax.sigmoid_binary_cross_entropy(logits, labels)
    real = labels == 1
    return (each.mean(where=real) + each.mean(where=~real)) / 2


def contrastive(logits: jax.Array, answers: jax.Array, negatives: jax.Array) -> jax.Array:
    """Cross-entropy [Q] of each answer [Q] against its `negatives` [Q, C] in logits [Q, C]."""
    is_answer = answers[:, None] == jnp.arange(logits.shape[1])[None]
    everyone = jax.nn.logsumexp(jnp.where(negatives | is_answer, logits, -1e9), axis=1)
    return everyone - jnp.where(is_answer, logits, 0).sum(1)


def info_nce(
    intents: Float[Array, "B D"], latents: Float[Array, "B D"], items: jax.Array, temperature: float
) -> jax.Array:
    """InfoNCE of intents [B, D] with their answers' latents [B, D].

    An item [B] that answers two rows is not a negative for either.
    """
    logits = intents @ latents.T / temperature
    return contrastive(logits, jnp.arange(len(items)), items[:, None] != items[None]).mean()


def triplet(
    intents: Float[Array, "B D"], latents: Float[Array, "B D"], items: jax.Array, margin: float
) -> jax.Array:
    """A set-wise ranking loss on `info_nce`'s inputs: the hinge's mean, plus a hard case.

    That is the hardest negative that the answer still beats: the very hardest collapses the space.
    """
    cosines = intents @ latents.T
    negatives = items[:, None] != items[None]
    hinges = jax.nn.relu(margin + cosines - jnp.diagonal(cosines)[:, None]) * negatives
    return (
        hinges.sum() / jnp.maximum(negatives.sum(), 1)
        + jnp.where(hinges < margin, hinges, 0).max(1).mean()
    )
