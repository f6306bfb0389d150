"""The generation workload as the paper runs it: one PyTorch call for each node of each outfit.

The search is the plain Algorithm 1 that the tests hold the product to.
"""

import argparse
import json
import math
import sys
import time
from pathlib import Path

import torch
from torch.nn.functional import normalize
from torch_uscm import DEVICE, USCM

from mcts import Config

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from algorithm1 import Node, Oracle


class TorchSearch(Oracle):
    def retrieve(self, node: Node) -> list[tuple[int, float]]:
        scores = self.latents.mv(node.intent)
        scores[node.items] = -math.inf
        scores, items = scores.topk(self.config.candidates)
        return list(zip(items.tolist(), scores.softmax(0).tolist(), strict=True))


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=100)
    parser.add_argument("--library", type=int, default=251_008)
    args = parser.parse_args()
    torch.manual_seed(0)
    model = USCM().eval().to(DEVICE)
    features, latents = (normalize(torch.randn(args.library, n, device=DEVICE)) for n in (512, 128))

    def evaluate(items: list[int]) -> tuple[float, torch.Tensor]:
        value, intent = model(features[items][None])
        return value.item(), intent[0]

    search = TorchSearch(evaluate, latents, Config(args.simulations, min_gain=-math.inf), limit=6)
    seeds = [[0], [1, 2], [3], [4, 5]]
    search.retrieve(search.node(seeds[0]))
    start = time.perf_counter()
    for seed in seeds:
        search.compose(seed)
    print(json.dumps({"outfits_per_second": len(seeds) / (time.perf_counter() - start)}))


if __name__ == "__main__":
    main()
