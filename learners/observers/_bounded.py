"""Comparing two normal measurements of magnitudes that are known to lie in [0, 1]."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp, roots_hermitenorm

_NODES, _WEIGHTS = roots_hermitenorm(12)
_WEIGHTS /= _WEIGHTS.sum()
_SHARES = ndtr(_NODES)
_ALONG = np.linspace(0, 1, 21)


class Posterior:
    """N(measured, sd²) truncated to [0, 1], accurate however far outside `measured` lies."""

    def __init__(self, measured: np.ndarray, sd: float) -> None:
        # The upper half is mirrored, so that all tails are lower tails, which have precise logarithms.
        self.sign, self.sd = np.where(measured > 0.5, -1.0, 1.0), sd
        self.near = np.minimum(measured, 1 - measured)
        self.log_top = log_ndtr(self.near / sd)
        self.beyond = np.exp(log_ndtr((self.near - 1) / sd) - self.log_top)

    def _mirrored(self, x: np.ndarray | float) -> np.ndarray:
        return 0.5 + self.sign * (x - 0.5)

    def cdf(self, u: np.ndarray) -> np.ndarray:
        above = np.exp(log_ndtr((self.near - self._mirrored(u)) / self.sd) - self.log_top)
        return self._mirrored((1 - above) / (1 - self.beyond))

    def quantile(self, share: np.ndarray | float) -> np.ndarray:
        log_above = self.log_top + np.log1p(self._mirrored(share) * (self.beyond - 1))
        return self._mirrored(self.near - self.sd * ndtri_exp(log_above))

    def mean(self) -> np.ndarray:
        low, high = (np.exp(-0.5 * ((self.near - edge) / self.sd) ** 2 - self.log_top) for edge in (0, 1))
        return self._mirrored(self.near + self.sd * (low - high) / (np.sqrt(2 * np.pi) * (1 - self.beyond)))


def belief_first(first: np.ndarray, second: np.ndarray, sigma_1: float, sigma_2: float) -> np.ndarray:
    """Q = ∫ p_1(u) F_2(u) du: the belief that the first magnitude is the larger, given both measurements."""
    if sigma_1 < sigma_2:
        return 1 - belief_first(second, first, sigma_2, sigma_1)
    return _above(Posterior(first[..., None], sigma_1), Posterior(second[..., None], sigma_2))


def _above(wide: Posterior, narrow: Posterior) -> np.ndarray:
    return 1 - wide.cdf(narrow.quantile(_SHARES)) @ _WEIGHTS


@lru_cache(maxsize=16)
def _boundary(sigma_1: float, sigma_2: float) -> CubicSpline:
    """The curve Q = ½ for sigma_1 >= sigma_2, as z_1 - z_2 against z_1 + z_2, where z = (measured - ½) / sd.

    The curve is symmetric about the origin and bends where the first measurement nears the range's edge.
    """
    low, middle = np.arcsinh(-100 / 3), np.arcsinh(0.5 / sigma_1 / 3)
    first = 3 * sigma_1 * np.sinh(low + (middle - low) * np.sqrt(_ALONG[:-1]))
    wide = Posterior(first[:, None], sigma_1)

    def log_odds(second: np.ndarray) -> np.ndarray:
        return ndtri(_above(wide, Posterior(second[:, None], sigma_2)))

    # Secant steps, from the measurement that would give the second posterior about the same median.
    median = wide.quantile(0.5)[:, 0]
    second = median - np.log(2) * sigma_2**2 * (1 / median - 1 / (1 - median))
    step, previous = 0.1 * sigma_2, log_odds(second)
    for _ in range(20):
        second = second + step
        current = log_odds(second)
        change = previous - current
        step = np.divide(step * current, change, out=np.zeros_like(change), where=np.abs(change) > 1e-12)
        if np.abs(previous := current).max() < 1e-6:
            break
    z_1, z_2 = (first - 0.5) / sigma_1, (second + step - 0.5) / sigma_2
    return CubicSpline(*(np.concatenate([half, [0], -half[::-1]]) for half in (z_1 + z_2, z_1 - z_2)))


def probability_first(u_1: np.ndarray, u_2: np.ndarray, sigma_1: float, sigma_2: float) -> np.ndarray:
    """P(Q > ½) = ∫ N(R_2; u_2, sigma_2²) Φ((u_1 - c(R_2)) / sigma_1) dR_2, where Q(c(R_2), R_2) = ½.

    The integral is taken on axes turned by 45°. There the boundary's slope never exceeds 1, so a few
    Gauss-Hermite nodes suffice for any ratio of the noises.
    """
    if sigma_1 < sigma_2:
        return 1 - probability_first(u_2, u_1, sigma_2, sigma_1)
    boundary = _boundary(sigma_1, sigma_2)
    z_1, z_2 = (u_1[..., None] - 0.5) / sigma_1, (u_2[..., None] - 0.5) / sigma_2
    along, end = z_1 + z_2 + np.sqrt(2) * _NODES, boundary.x[-1]
    within = np.clip(along, -end, end)
    # Far outside the range the curve is straight.
    across = boundary(within) + (along - within) * boundary(end, 1)
    return ndtr((z_1 - z_2 - across) / np.sqrt(2)) @ _WEIGHTS
