import numpy as np
import pytest
from toys import Toy, members

import mcts


def plain_beam(oracle, seed, config, beam):
    def options(items):
        value, pool = oracle.evaluate(items)[0], oracle.retrieve(oracle.node(items))
        grown = [[*items, item] for item, _ in pool] if len(items) < 5 else []
        must_grow = len(items) == 1 or not oracle.finished(items)
        kept = [s for s in grown if must_grow or oracle.evaluate(s)[0] - value >= config.min_gain]
        return kept or [items]

    def best(sets):
        different = {frozenset(items): items for items in reversed(sets)}
        ordered = [items for items in sets if different[frozenset(items)] is items]
        return sorted(ordered, key=lambda items: -oracle.evaluate(items)[0])

    sets = best(options(seed))[: beam.width]
    for _ in range(3):
        if beam.compete:
            sets = best([option for items in sets for option in options(items)])[: beam.width]
        else:
            sets = [best(options(items))[0] for items in sets]
    return best(sets)[0]


@pytest.mark.parametrize("beam", [mcts.Beam(3), mcts.Beam(3, compete=False)], ids=repr)
def test_the_beam_equals_a_plain_one(beam):
    toy, config = Toy.draw(np.random.default_rng(0), 40), mcts.Config(candidates=4)
    seeds = [[item] if item % 2 else [item, item + 20] for item in range(12)]
    found, oracle = toy.solve(beam, seeds, 5, config, constrained=True), toy.oracle(config, 5, True)
    expected = [plain_beam(oracle, seed, config, beam) for seed in seeds]
    assert [members(sets[0]) for sets in found.items] == expected
    assert found.value[:, 0].tolist() == [toy.evaluate(items)[0] for items in expected]
