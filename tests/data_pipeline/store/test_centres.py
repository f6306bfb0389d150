import chex
import numpy as np

from data_pipeline.store.centres import Centres


def catalogue(rng, items, styles=1):
    categories, style = rng.integers(4, size=items), rng.integers(styles, size=items)
    features = rng.normal(size=(items, 32)) + 3 * np.eye(32)[categories] + 5
    return features + 8 * style[:, None] * np.eye(32)[9], categories, style


def test_two_ways_of_photographing_are_both_taken_out():
    features, categories, style = catalogue(np.random.default_rng(0), 2000, styles=2)
    left = Centres.fit(features, categories).subtract(features, categories)
    assert np.linalg.norm(left[style == 0].mean(0) - left[style == 1].mean(0)) < 0.02
    assert not Centres.fit(*catalogue(np.random.default_rng(0), 2000)[:2]).axis.any()


def test_a_few_arrivals_change_no_centre_and_a_new_range_does():
    features, categories, _ = catalogue(np.random.default_rng(1), 2000)
    earlier = Centres.fit(features[:1950], categories[:1950])
    chex.assert_trees_all_equal(Centres.fit(features, categories, earlier), earlier)
    moved = Centres.fit(features + 6 * np.eye(32)[20], categories, earlier)
    assert np.abs(moved.categories - earlier.categories).max() > 0.1


def test_a_category_of_one_keeps_its_look():
    features, categories, _ = catalogue(np.random.default_rng(2), 300)
    categories[0] = 7
    left = Centres.fit(features, categories).subtract(features, categories)
    assert np.linalg.norm(left[0]) > 0.5 * np.linalg.norm(left[1:], axis=1).mean()
