"""LE-MCTS: builds good sets from a large library, many at once, in fixed-shape arrays."""

from mcts.base import EMPTY, Chunks, Config, Model, Seeds, Work
from mcts.beam import Beam
from mcts.compose import Composition, compose
from mcts.constraints import Constraint, Offers, QuotaRules, Quotas
from mcts.retrieval import Library, nearest, top_k
from mcts.search import Search, search

__all__ = [
    "EMPTY",
    "Beam",
    "Chunks",
    "Composition",
    "Config",
    "Constraint",
    "Library",
    "Model",
    "Offers",
    "QuotaRules",
    "Quotas",
    "Search",
    "Seeds",
    "Work",
    "compose",
    "nearest",
    "search",
    "top_k",
]
