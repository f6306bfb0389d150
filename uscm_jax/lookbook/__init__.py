"""Self-contained pages of cards, one card for each result."""

from uscm_jax.lookbook.page import MOST_CARDS, inline, write

__all__ = ["MOST_CARDS", "inline", "write"]
