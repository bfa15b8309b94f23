import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import digamma, gammaln

import vb_glm


def plain_fit(x, y, a):
    n, p = x.shape
    shape, precision = 0.1 + n / 2, 1.0
    for _ in range(2000):
        cov = np.linalg.inv(precision * x.T @ x + a * np.eye(p))
        mean = precision * cov @ x.T @ y
        misfit = np.sum((y - x @ mean) ** 2) + np.trace(cov @ x.T @ x)
        scale = 1 / (0.1 + misfit / 2)
        precision = shape * scale
    weights_kl = (a * np.trace(cov) + a * mean @ mean - p - np.linalg.slogdet(a * cov)[1]) / 2
    noise_kl = (
        (shape - 0.1) * digamma(shape) - gammaln(shape) + gammaln(0.1) + 0.1 * np.log(10 / scale)
    ) + shape * (scale / 10 - 1)
    accuracy = n / 2 * (digamma(shape) + np.log(scale / (2 * np.pi))) - precision * misfit / 2
    return accuracy - weights_kl - noise_kl, precision, mean, cov


@pytest.mark.parametrize("case", ["null", "slope", "wide", "tiny"])
def test_matches_the_authors_code(reference, case):
    values = np.load(reference / "vb_glm.npz")
    design, data, precision = (values[f"{case}_{key}"] for key in ("design", "data", "weight_precision"))
    for name, value in vb_glm.fit(design, data[:, None], weight_precision=precision)._asdict().items():
        assert_allclose(value[0], values[f"{case}_{name}"], rtol=0, atol=1e-6)


@given(n=st.integers(1, 30), p=st.integers(1, 6), a=st.floats(0.01, 100), repeated=st.booleans())
def test_matches_the_update_equations(n, p, a, repeated):
    rng = np.random.default_rng([n, p])
    x, y = rng.normal(size=(n, p)), rng.normal(1, 2, size=(n, 2))
    if repeated:
        x[:, -1] = x[:, 0]
    for value, expected in zip(vb_glm.fit(x, y, weight_precision=a), plain_fit(x, y[:, 1], a), strict=True):
        assert_allclose(value[1], expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("design", "data", "precision", "message"),
    [
        (np.ones((3, 1)), [[0], [np.nan], [0]], 1, "data must be finite, got nan at trial 1, series 0"),
        ([[1, np.inf]], [[0]], 1, "design must be finite, got inf at trial 0, column 1"),
        (np.ones((3, 1)), np.ones((4, 1)), 1, "data must have 3 trials"),
        (np.ones((3, 1)), np.ones(3), 1, r"axes \(trial, series\)"),
        (np.ones((0, 1)), np.ones((0, 1)), 1, "at least 1 trial"),
        (np.ones((3, 1)), np.ones((3, 1)), 0, "weight_precision must be a positive"),
    ],
)
def test_refuses_bad_input(design, data, precision, message):
    with pytest.raises(ValueError, match=message):
        vb_glm.fit(design, data, weight_precision=precision)
