"""LE-MCTS: builds good sets from a large library, many at once, in fixed-shape arrays."""

from mcts.base import EMPTY, Chunks, Config, Seeds, Work
from mcts.beam import Beam
from mcts.clusters import Clusters
from mcts.compose import Composition, compose
from mcts.constraints import AllOf, AtMost
from mcts.contracts import Constraint, Mask, Model, Retriever
from mcts.library import Library, Query
from mcts.quotas import Offers, QuotaRules, Quotas
from mcts.search import Search, search

__all__ = [
    "EMPTY",
    "AllOf",
    "AtMost",
    "Beam",
    "Chunks",
    "Clusters",
    "Composition",
    "Config",
    "Constraint",
    "Library",
    "Mask",
    "Model",
    "Offers",
    "Query",
    "QuotaRules",
    "Quotas",
    "Retriever",
    "Search",
    "Seeds",
    "Work",
    "compose",
    "search",
]
