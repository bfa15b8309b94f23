import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from learners.observers import cutaneous_rabbit as rabbit
from learners.observers.fitting import fit

SPEED = rabbit.MODELS["low_speed"]


def test_two_taps_contract_by_a_third_and_two_thirds():
    assert_allclose(rabbit.length_ratio([0.1, 0.2], tau=0.1), [1 / 3, 2 / 3])


def test_two_tap_posterior():
    percept, covariance = rabbit.perceive([3, 7], 0.15)
    assert_allclose(percept, [3.9412, 6.0588], atol=1e-4)
    assert_allclose(
        [covariance[0, 0] ** 0.5, covariance[0, 1] / covariance[0, 0]], [0.8745, 0.3077], atol=1e-4
    )


def test_attention_draws_both_taps_to_the_attended_one():
    assert_allclose(rabbit.perceive([3, 7], 0.06, sigma_s=[0.5, 2])[0], [3.2169, 3.5293], atol=1e-4)


@pytest.mark.parametrize(
    ("prior", "taps", "third"),
    [
        ("low_speed", [0.4561, 2.0757, 3.3804, 9.5439], 7.1739),
        ("low_acceleration", [-0.2943, 1.7026, 3.0063, 10.4268], 6.7826),
    ],
)
def test_fifteen_taps_and_the_tau_effect(prior, taps, third):
    percept = rabbit.perceive(np.repeat([0, 5, 10], 5), 0.05, prior=prior)[0]
    assert_allclose(percept[[0, 4, 5, 14]], taps, atol=1e-4)
    assert 3 + 3 * rabbit.equal_span([0.5, 0.25], tau=0.1, prior=prior) == pytest.approx(third, abs=1e-4)


@pytest.mark.parametrize("direction", [[1], [-1], [0.6, 0.8]])
def test_probability_of_the_longer_span_in_any_direction(direction):
    positions = np.outer([0, 3, 6], direction)[None]
    data = {"positions": positions, "intervals": np.array([[0.5, 0.25]]), "attended": np.zeros((1, 3))}
    likelihood = SPEED.log_likelihood({**data, "last_longer": np.ones(1)}, tau=0.1, sigma_s=1, lapse=0)
    assert np.exp(likelihood) == pytest.approx(0.3449, abs=1e-4)


def test_surprise_of_the_second_tap():
    readouts = rabbit.readouts(np.array([[3], [7]]), np.array([0.15]), tau=0.1, sigma_s=1)
    assert_allclose(readouts["PS"], [np.nan, 3.5248], atol=1e-4)
    assert_allclose(readouts["PE"], [np.nan, 4])


@given(st.integers(0, 999), st.integers(2, 12), st.floats(0.01, 1), st.floats(0.1, 3))
def test_the_kalman_smoother_is_the_posterior(seed, n, tau, sd):
    rng = np.random.default_rng(seed)
    taps, gaps = rng.normal(0, 5, n), rng.uniform(0.02, 1, n - 1)
    so_far = [rabbit.perceive(taps[: i + 1], gaps[:i], sigma_s=sd, sigma_v=sd / tau)[0] for i in range(n)]
    filtered = np.array([percept[-1] for percept in so_far])
    readouts = rabbit.readouts(taps[:, None], gaps, tau=tau, sigma_s=sd)
    assert_allclose(readouts["shift"], so_far[-1] - filtered, atol=1e-8)
    assert_allclose(readouts["PE"][1:], taps[1:] - filtered[:-1], atol=1e-8)


@pytest.mark.parametrize("prior", rabbit.PRIORS)
def test_likelihood_of_mixed_trains_in_two_dimensions(prior):
    rng, model = np.random.default_rng(0), rabbit.MODELS[prior]
    data = rabbit.task(12, rng)
    data["positions"] = data["positions"] * [1, -0.5]
    data = model.simulate(data, rng, **model.typical)
    expected = 0
    for x, gaps, attended, felt in zip(*data.values(), strict=True):
        n = np.isfinite(x[:, 0]).sum()
        sd = np.where(attended[:n], 0.5, 1)
        gain = rabbit.perceive(np.eye(n), gaps[: n - 1], sigma_s=sd, prior=prior)[0]
        spread = gain @ np.diag(sd**2) @ gain.T + 0.25 * np.eye(n)
        expected += multivariate_normal(cov=spread).logpdf((felt[:n] - gain @ x[:n]).T).sum()
    assert model.log_likelihood(data) == pytest.approx(expected)


@pytest.mark.parametrize("report", rabbit.RESPONSES)
def test_tau_is_recovered_from_each_kind_of_report(report):
    rng = np.random.default_rng(1)
    data = SPEED.simulate(rabbit.task(2000, rng, report=report), rng, **{**SPEED.typical, "tau": 0.16})
    best = fit(SPEED, data, n_starts=2)
    assert best.parameters["tau"] == pytest.approx(0.16, rel=0.15)
    assert ("lapse" in best.free) == (report == "comparison") != ("attention" in best.free)


def test_tau_by_least_squares():
    times = np.array([0.05, 0.2, 0.6])
    means = 1 / (1 + 2 * (0.21 / times) ** 2)
    assert rabbit.fit_tau(lambda tau: rabbit.length_ratio(times, tau=tau), means) == pytest.approx(0.21, 1e-3)


def test_impossible_arguments_are_refused():
    with pytest.raises(ValueError, match="intervals must be above 0"):
        rabbit.perceive([0, 1], 0)
    with pytest.raises(ValueError, match="prior must be one of"):
        rabbit.perceive([0, 1], 1, prior="slow")
