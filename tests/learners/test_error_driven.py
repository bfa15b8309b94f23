"""The delta rule and the hierarchical Gaussian filter, against their equations."""

from collections import defaultdict
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import expit, rel_entr
from scipy.stats import norm

import learners

STATISTICS = st.sampled_from(["SP", "AP", "TP1", "TP2"])


@given(st.lists(st.integers(0, 2), max_size=60), STATISTICS, st.floats(0.001, 0.9))
def test_delta_rule(plain_events, sequence, statistic, rate):
    shape, events = plain_events(sequence, statistic, 3)
    p, chances = np.full(shape, 1 / shape[1]), []
    for event in events:
        chances.append(p[event or (0, 0)])
        if event:
            p[event[0]] += rate * (np.eye(shape[1])[event[1]] - p[event[0]])
    result = learners.delta_rule(sequence, statistic=statistic, rate=rate, n_symbols=3)
    assert_allclose(astuple(result), [-np.log(chances), 1 - np.array(chances)], atol=1e-10)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=60), STATISTICS, st.floats(-8, -2))
def test_filter_follows_the_update_equations(plain_events, sequence, statistic, omega):
    beliefs, rows = defaultdict(lambda: (0, 1, 0, 1)), []
    for event in plain_events(sequence, statistic, 2)[1]:
        if event is None:
            rows.append([np.log(2), 0.5, 0, 0])
            continue
        mu2, sigma2, mu3, sigma3 = beliefs[event[0]]
        delta1, v = event[1] - expit(mu2), np.exp(mu3 + omega)
        new_sigma2 = 1 / (1 / (sigma2 + v) + expit(mu2) * expit(-mu2))
        new_mu2 = mu2 + new_sigma2 * delta1
        w, r = v / (v + sigma2), (v - sigma2) / (v + sigma2)
        delta2 = (new_sigma2 + (new_mu2 - mu2) ** 2) / (sigma2 + v) - 1
        new_sigma3 = 1 / (1 / (sigma3 + np.exp(-6)) + w / 2 * (w + r * delta2))
        new_mu3 = mu3 + new_sigma3 * w / 2 * delta2
        beliefs[event[0]] = new_mu2, new_sigma2, new_mu3, new_sigma3
        rows.append([-np.log(1 - abs(delta1)), abs(delta1), abs(new_mu2 - mu2), new_mu3 - mu3])
    result = learners.hierarchical_gaussian_filter(
        sequence, statistic=statistic, volatility=omega, n_symbols=2
    )
    predictive, _, *errors, restarted = astuple(result)
    assert_allclose([predictive, *errors], np.transpose(rows), atol=1e-10)
    assert not restarted.any()


def test_filter_bayesian_surprise_is_the_divergence_at_level_two():
    predicted = 1 + np.exp(-3)
    variance = 1 / (1 / predicted + 0.25)
    before, after = norm(0, predicted**0.5), norm(variance / 2, variance**0.5)
    result = learners.hierarchical_gaussian_filter([1], statistic="SP", volatility=-3, n_symbols=2)
    assert result.bayesian[0] == pytest.approx(
        quad(lambda x: rel_entr(before.pdf(x), after.pdf(x)), -12, 12)[0]
    )


def test_filter_says_where_it_broke_down():
    result = learners.hierarchical_gaussian_filter(
        np.repeat([0, 1, 0, 1], 2000), statistic="SP", volatility=[-6, -2, 5], n_symbols=2
    )
    assert result.restarted.any(axis=1).tolist() == [False, True, True]
    assert np.isfinite(astuple(result)).all()
