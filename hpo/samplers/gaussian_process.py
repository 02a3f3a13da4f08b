"""A small Gaussian process: what the results so far say about candidates not yet tried."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.special import ndtr

Floats = NDArray[np.float64]


class ScalePriors(NamedTuple):
    """Log-normal, as (median, spread of the logarithm). With so few trials they matter more than the fit."""

    length: tuple[float, float] = (0.7, 0.5)
    signal: tuple[float, float] = (2.0, 0.7)
    noise: tuple[float, float] = (0.12, 0.8)
    # The variance of each parameter's effect by itself, if modelled.
    additive: tuple[float, float] | None = None
    steps: int = 12  # Of the fit. Wider priors need more.


def _matern(squared: Floats) -> tuple[Floats, Floats]:
    """Return the Matérn 5/2 kernel at these squared distances, and its slope in them."""
    root = np.sqrt(5 * np.maximum(squared, 0))
    decay = np.exp(-root)
    return (1 + root + root * root / 3) * decay, -5 / 6 * (1 + root) * decay


def fit_scales(
    features: Floats, targets: Floats, errors: Floats, owners: NDArray[np.intp], priors: ScalePriors
) -> Floats:
    """Return the likeliest length for each parameter, then any additive, signal and noise variance, as logs.

    `errors` is each target's own noise, and `owners` gives each feature's parameter.
    """
    count = int(owners.max()) + 1
    gaps = np.square(features[:, None] - features[None]) @ np.eye(count)[owners]
    variances = filter(None, [priors.additive, priors.signal, priors.noise])
    medians, spreads = np.array([*[priors.length] * count, *variances]).T
    centre, eye = np.log(medians), np.eye(len(targets))

    def surprise(scales: Floats) -> tuple[float, Floats]:
        weights, signal, noise = np.exp(-2 * scales[:count]), *np.exp(scales[-2:])
        kernel, slope = _matern(gaps @ weights)
        covariance = signal * kernel + 1 + np.diag(noise + errors**2)
        if priors.additive:
            alone, slopes = np.exp(scales[count]) * np.array(_matern(gaps * weights))
            covariance += alone.sum(axis=2)
        factor = cho_factor(covariance, lower=True, check_finite=False)
        inverse = cho_solve(factor, eye, check_finite=False)
        alpha = inverse @ targets
        pull = (inverse - np.outer(alpha, alpha)) / 2
        by_length = -2 * signal * weights * np.tensordot(pull * slope, gaps, 2)
        if priors.additive:
            by_length -= 2 * weights * np.tensordot(pull, slopes * gaps, 2)
            by_length = np.append(by_length, np.tensordot(pull, alone, 2).sum())
        gradient = np.append(by_length, [signal * (pull * kernel).sum(), noise * np.trace(pull)])
        strayed = (scales - centre) / spreads
        value = targets @ alpha / 2 + np.log(np.diag(factor[0])).sum() + strayed @ strayed / 2
        return value, gradient + strayed / spreads

    bounds = [(middle - 4, middle + 4) for middle in centre]
    return np.asarray(
        minimize(surprise, centre, jac=True, bounds=bounds, options={"maxiter": priors.steps, "ftol": 1e-3}).x
    )


class Surrogate:
    """Candidates still running are assumed to score as predicted, which steers the next ones elsewhere."""

    def __init__(
        self,
        features: Floats,
        targets: Floats,
        errors: Floats,
        running: Floats,
        owners: NDArray[np.intp],
        scales: Floats,
    ) -> None:
        self._stretch = np.exp(-scales[:-2])[owners]
        self._members = np.eye(owners.max() + 1)[owners]
        self._additive = np.exp(scales[self._members.shape[1] : -2]).sum()  # Zero if it is not modelled.
        self._signal, noise = np.exp(scales[-2:])
        self._points = np.vstack((features, running)) * self._stretch
        covariance = self._covariance(self._points) + np.diag(noise + np.pad(errors, (0, len(running))) ** 2)
        self._factor = np.linalg.cholesky(covariance)
        known = len(targets)
        self._alpha = cho_solve((self._factor[:known, :known], True), targets, check_finite=False)

    def _covariance(self, points: Floats) -> Floats:
        squared = (
            np.square(points).sum(1)[:, None] + np.square(self._points).sum(1) - 2 * points @ self._points.T
        )
        covariance: Floats = self._signal * _matern(squared)[0] + 1
        if self._additive:  # What one parameter does alone is learnt from every trial, however far away.
            gaps = np.square(points[:, None] - self._points) @ self._members
            covariance += self._additive * _matern(gaps)[0].sum(axis=2)
        return covariance

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation."""
        covariance = self._covariance(features * self._stretch)
        explained = solve_triangular(self._factor, covariance.T, lower=True, check_finite=False)
        variance = (
            self._signal + 1 + self._additive * self._members.shape[1] - np.square(explained).sum(axis=0)
        )
        return covariance[:, : len(self._alpha)] @ self._alpha, np.sqrt(np.maximum(variance, 1e-9))


def expected_improvement(mean: Floats, deviation: Floats, best: float) -> Floats:
    lead = (mean - best) / deviation
    return np.asarray(deviation * (lead * ndtr(lead) + np.exp(-lead * lead / 2) / math.sqrt(2 * math.pi)))
