"""The paper's Algorithm 1 and generation loop in plain Python: the oracle for the array search."""

import math
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Node:
    items: list
    value: float
    intent: np.ndarray
    prior: float = 1.0
    visits: int = 0
    total: float = 0.0
    pool: list | None = None
    children: list = field(default_factory=list)


@dataclass
class Oracle:
    evaluate: object  # list of ids -> (value, intent)
    latents: np.ndarray
    config: object
    limit: int
    allowed: object = lambda items, item: True
    finished: object = lambda items: True

    def node(self, items, prior=1.0):
        return Node(items, *self.evaluate(items), prior)

    def retrieve(self, node):
        similarity = self.latents @ node.intent
        pool = []
        for item in np.argsort(-similarity, kind="stable").tolist():
            if item not in node.items and self.allowed(node.items, item):
                pool.append(item)
            if len(pool) == self.config.candidates:
                break
        weights = [math.exp(similarity[item] / self.config.prior_temperature) for item in pool]
        return [(item, weight / sum(weights)) for item, weight in zip(pool, weights, strict=True)]

    def simulate(self, root):
        config, path = self.config, [root]
        while len((node := path[-1]).items) < self.limit:
            if node.pool is None:
                node.pool = self.retrieve(node)
            width = config.c_widening * max(node.visits, 1) ** config.alpha_widening
            if node.pool and len(node.children) < width:
                item, prior = node.pool.pop(0)
                node.children.append(self.node([*node.items, item], prior))
                path.append(node.children[-1])
                break
            if not node.children:
                break
            reach = config.c_puct * math.sqrt(node.visits)
            puct = [c.total / c.visits + reach * c.prior / (1 + c.visits) for c in node.children]
            path.append(node.children[puct.index(max(puct))])
        for node in path:
            node.visits += 1
            node.total += path[-1].value

    def search(self, items):
        root = self.node(items)
        for _ in range(self.config.simulations):
            self.simulate(root)
        return root

    def compose(self, items):
        while (root := self.search(items)).children:
            best = max(root.children, key=lambda child: child.visits)
            too_small = best.value - root.value < self.config.min_gain
            if too_small and len(items) > 1 and self.finished(items):
                break
            items = best.items
        return items
