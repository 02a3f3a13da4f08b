import numpy as np
import pytest

from hpo.analysis.effects import estimate_effects
from hpo.evaluation.trial import Trial
from hpo.space.readers import load_space

SPACE = load_space(
    {"a": ["low", "mid", "high"], "b": [0, 1], "c": [0, 1], "d": [{"range": [1, 9]}, 10, 11], "e": [0, 1]}
)


def effects(rows, formula, noise, seed=0):
    rng = np.random.default_rng(seed)
    trials = [
        Trial(
            "array",
            number,
            0,
            one.params,
            one.levels,
            "complete",
            formula(**one.levels) + rng.normal(0, noise),
            [],
            "",
            0,
        )
        for number, one in enumerate(SPACE.candidates(rows, 1, 0))
    ]
    return estimate_effects(SPACE, trials)


def test_known_effects_and_an_interaction_are_recovered():
    found = effects(
        SPACE.array(3, 0, "fipog"), lambda a, b, c, d, e: 2 * a + 3 * (b == c) - (d == 0), noise=0.01
    )
    first, second, *rest = found["effects"]
    assert (first["parameter"], first["best"], first["worst"], second["worst"]) == (
        "a",
        "high",
        "low",
        "1 to 9",
    )
    assert first["interval"][0] < 4 < first["interval"][1]
    assert first["interval"][0] > 1
    assert all(one["interval"][0] < 0 for one in rest)
    assert found["interactions"][0]["parameters"] == ["b", "c"]


def test_the_full_grid_gives_the_exact_sizes():
    found = effects(SPACE.grid(), lambda a, b, c, d, e: 2 * a + 3 * (b == c), noise=0.001)
    assert found["effects"][0]["interval"] == pytest.approx([4, 4], abs=0.03)
    assert found["interactions"][0]["interval"] == pytest.approx([6, 6], abs=0.1)


def test_pure_noise_is_seldom_taken_for_an_effect():
    rows = SPACE.array(2, 0, "fipog")
    found = [
        one for seed in range(16) for kind in effects(rows, lambda **_: 0, 1, seed).values() for one in kind
    ]
    assert len(found) == 160
    assert np.mean([one["interval"][0] > 0 for one in found]) < 0.08


def test_equal_scores_or_too_few_trials_give_nothing():
    assert effects(SPACE.grid(), lambda **_: 1, 0) == effects(SPACE.grid()[:3], lambda **_: 1, 1)
    assert effects(SPACE.grid(), lambda **_: 1, 0) == {"effects": [], "interactions": []}
