"""What jobs on one catalogue share. Each part is made when it is first needed, and then kept."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.generation.generator import Generator
from uscm_jax.generation.prompts import prompt_bias, prompt_clashes
from uscm_jax.models.attributes import attributes_of, knows
from uscm_jax.rules import roles
from uscm_jax.rules.eligibility import with_attributes, with_maternity
from uscm_jax.rules.options import Rules
from uscm_jax.rules.rulebook import Rulebook


class Workshop:
    def __init__(self, generator: Generator, catalog: Catalog, features: FeatureSet) -> None:
        self._generator, self._catalog, self._features = generator, catalog, features
        self.rulebook = functools.lru_cache(8)(self._rulebook)
        self.steered = functools.lru_cache(4)(self._steered)
        self.clustered = functools.lru_cache(2)(self._clustered)

    def attributes(self) -> Float[np.ndarray, "N K"]:
        return attributes_of(self._catalog, self._features)

    def _rulebook(self, rules: Rules) -> Rulebook:
        catalog = self._catalog
        if knows(self._features):
            catalog = with_maternity(catalog, self.attributes())
        return Rulebook(with_attributes(catalog, rules, self.attributes), rules)

    def _steered(self, prompt: str, plain: bool) -> Generator:
        """A `plain` one is the paper's: it has no category prior and no caution."""
        own, bonus = self._generator, self._generator.bonus
        own = Generator(own.index, bonus=bonus) if plain else own
        if not prompt:
            return own
        if (costs := prompt_clashes(prompt, self.attributes)) is not None:
            bonus = -costs if bonus is None else bonus - costs
        bias = prompt_bias(prompt, self._features, self._catalog.categories)
        return dataclasses.replace(own, prompt_bias=bias, bonus=bonus)

    def _clustered(self, prompt: str, rules: Rules) -> mcts.Clusters | None:
        return self.steered(prompt, False).clustered(self.rulebook(rules).quotas, roles.MOST)
