"""What each parameter, and each pair, does to the score.

A linear model with a term for each level and each pair of levels is fitted to the trials. An array has fewer
rows than that has terms, so the fit is Bayesian, expecting that few of them matter: terms that the trials
cannot tell apart are shrunk towards zero and get wide intervals.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from threadpoolctl import threadpool_limits

from ..evaluation.function import HUGE
from ..evaluation.intermediate import expected_scores
from ..evaluation.trial import Trial
from ..space.space import Space

Floats = NDArray[np.float64]

MIN_TRIALS = 6
_WARM_UP, _DRAWS = 100, 600
_MAX_TERMS = 250
# Typical sizes before any trial is seen, in standard deviations of the scores.
_EFFECT_SCALE, _PAIR_SCALE, _NOISE_SCALE = 0.3, 0.1, 0.5
_SHOWN_PAIRS = 5


def estimate_effects(space: Space, trials: Sequence[Trial], sign: int = 1) -> dict[str, list[dict[str, Any]]]:
    """Return "effects" and "interactions", largest first, each with a size and its 95% interval.

    An effect is the mean score at a parameter's best level less that at its worst. An interaction is the
    most by which the gap between two levels of one parameter changes between two levels of the other.
    `sign` is -1 if the scores were negated to make larger better; the levels' own sizes are then negated back.
    """
    levels = {parameter.name: parameter.levels for parameter in space.parameters}
    scores = expected_scores(trials)[:, 0].clip(-HUGE, HUGE)
    usable = [bool(trial.levels) and np.isfinite(score) for trial, score in zip(trials, scores, strict=True)]
    rows, targets = [trial.levels for trial in itertools.compress(trials, usable)], scores[usable]
    seen, contrasts = {}, {}
    for name in rows[0] if rows else ():
        seen[name], codes = np.unique([row[name] for row in rows], return_inverse=True)
        if 1 < len(seen[name]) <= len(targets) / 2:
            contrasts[name] = helmert(len(seen[name])).T[codes]
    if len(targets) < MIN_TRIALS or not contrasts or not np.ptp(targets):
        return {"effects": [], "interactions": []}

    def shown(name: str, level: int) -> str:
        return str(levels[name][seen[name][level]])

    pairs = _pairs_to_fit(contrasts, targets)
    products = [contrasts[a][:, :, None] * contrasts[b][:, None, :] for a, b in pairs]
    blocks = [*contrasts.values(), *(product.reshape(len(targets), -1) for product in products)]
    with threadpool_limits(1, "blas"):
        draws = _posterior(blocks, [_EFFECT_SCALE] * len(contrasts) + [_PAIR_SCALE] * len(pairs), targets)

    effects = []
    for name, terms in zip(contrasts, draws, strict=False):
        terms = terms @ helmert(len(seen[name]))
        best, worst = int(terms.mean(axis=0).argmax()), int(terms.mean(axis=0).argmin())
        effects.append(
            {"parameter": name, "best": shown(name, best), "worst": shown(name, worst)}
            | _size(terms[:, best] - terms[:, worst])
            | {
                "levels": [
                    {"level": shown(name, n)} | _size(sign * column) for n, column in enumerate(terms.T)
                ]
            }
        )
    interactions = []
    for (first, second), terms in zip(pairs, draws[len(contrasts) :], strict=False):
        down, across = helmert(len(seen[first])), helmert(len(seen[second]))
        table = down.T @ terms.reshape(_DRAWS, len(down), -1) @ across
        gaps = table.mean(axis=0)[:, None] - table.mean(axis=0)[None]
        a, b = np.unravel_index(np.ptp(gaps, axis=2).argmax(), gaps.shape[:2])
        c, d = int(gaps[a, b].argmax()), int(gaps[a, b].argmin())
        interactions.append(
            {"parameters": [first, second]}
            | {"levels": [[shown(first, int(a)), shown(first, int(b))], [shown(second, c), shown(second, d)]]}
            | _size(table[:, a, c] - table[:, b, c] - table[:, a, d] + table[:, b, d])
        )
    return {"effects": _largest_first(effects), "interactions": _largest_first(interactions)[:_SHOWN_PAIRS]}


def _size(draws: Floats) -> dict[str, Any]:
    return {"size": float(draws.mean()), "interval": np.quantile(draws, [0.025, 0.975]).tolist()}


def _largest_first(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(found, key=lambda one: -one["size"])


def _pairs_to_fit(contrasts: Mapping[str, Floats], targets: Floats) -> list[tuple[str, str]]:
    """Return every pair or, if that is too many terms, the pairs of the parameters that matter most alone."""
    pull = {
        name: float(np.abs((targets - targets.mean()) @ block).sum()) for name, block in contrasts.items()
    }
    pairs = sorted(itertools.combinations(contrasts, 2), key=lambda pair: -pull[pair[0]] * pull[pair[1]])
    terms = np.cumsum([contrasts[a].shape[1] * contrasts[b].shape[1] for a, b in pairs])
    return pairs[: np.searchsorted(terms, _MAX_TERMS)]


def _posterior(blocks: Sequence[Floats], scales: Sequence[float], targets: Floats) -> list[Floats]:
    """Draw each block's terms by Gibbs sampling, under a horseshoe prior on the block as a whole."""
    widths = np.array([block.shape[1] for block in blocks])
    owner = np.repeat(np.arange(len(blocks)), widths)
    table = np.column_stack((*blocks, targets / targets.std()))
    table -= table.mean(axis=0)
    # The same likelihood, in no more rows than there are terms.
    reduced = np.asarray(np.linalg.qr(table, mode="r"))
    design, scores = reduced[:, :-1], reduced[:, -1]
    # The noise is sampled as one more block, whose terms are the residuals.
    counts, prior = np.append(widths, len(targets) - 1), np.square([*scales, _NOISE_SCALE])
    rng, variances, draws = np.random.default_rng(0), prior.copy(), []
    for _ in range(_WARM_UP + _DRAWS):
        spread, noise = variances[owner], max(variances[-1], 1e-6)
        terms = rng.normal(size=len(owner)) * np.sqrt(spread)
        gap = scores - design @ terms - rng.normal(size=len(scores)) * np.sqrt(noise)
        terms += spread * (
            np.linalg.solve((design * spread) @ design.T + noise * np.eye(len(scores)), gap) @ design
        )
        squares = np.append(np.bincount(owner, terms**2), np.square(scores - design @ terms).sum())
        mixing = rng.exponential(size=len(counts)) / (1 / prior + 1 / variances)
        variances = (mixing + squares / 2) / rng.gamma((counts + 1) / 2)
        draws.append(terms)
    return np.split(np.array(draws[_WARM_UP:]) * targets.std(), np.cumsum(widths)[:-1], axis=1)
