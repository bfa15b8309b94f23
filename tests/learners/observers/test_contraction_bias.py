import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import ndtr
from scipy.stats import norm, truncnorm

from learners.observers import contraction_bias as contraction
from learners.observers._bounded import belief_first, probability_first
from learners.observers.fitting import fit
from learners.observers.observer import select
from learners.observers.statistics import basic_interval, line_slope

NOISE = st.floats(np.log(0.01), np.log(2)).map(np.exp)


def test_equal_and_unequal_trials():
    u_1, u_2 = np.array([[0, 0.1, 0.25, 0.5, 0.9, 0.2, 0.8], [0, 0.1, 0.25, 0.5, 0.9, 0.3, 0.9]])
    expected = [0.6455, 0.5776, 0.5181, 0.5, 0.4224, 0.2842, 0.2261]
    assert_allclose(probability_first(u_1, u_2, 0.13, 0.1), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("noises", "slope"), [((0.13, 0.1), -0.179), ((0.24, 0.13), -0.530), ((0.2, 0.2), 0)]
)
def test_slope_over_the_range(noises, slope):
    u = (np.arange(200) + 0.5) / 200
    curve = probability_first(u, u, *noises)
    assert line_slope(u, curve) == pytest.approx(slope, abs=1e-3)
    assert curve.mean() == pytest.approx(0.5)


def test_belief_near_the_top_of_the_range():
    u = np.array([0.85])
    assert contraction.readouts(u, u, sigma_1=0.24, sigma_2=0.13)["belief"] == pytest.approx(0.3785, abs=1e-4)


@given(st.floats(-0.5, 1.5), st.floats(-0.5, 1.5), NOISE, NOISE)
def test_readouts_match_truncated_normals(u_1, u_2, sigma_1, sigma_2):
    first, second = (truncnorm(-u / sd, (1 - u) / sd, u, sd) for u, sd in ((u_1, sigma_1), (u_2, sigma_2)))
    belief = second.cdf(first.ppf((np.arange(2000) + 0.5) / 2000)).mean()
    readouts = contraction.readouts(np.array([u_1]), np.array([u_2]), sigma_1=sigma_1, sigma_2=sigma_2)
    assert readouts["belief"] == pytest.approx(belief, abs=2e-3)
    assert readouts["PE"] == pytest.approx(u_2 - first.mean(), abs=1e-6)
    assert 0 <= readouts["entropy"] <= np.log(2)


@pytest.mark.parametrize(
    ("u_1", "u_2", "sigma_1", "sigma_2"),
    [
        (0, 0, 0.02, 0.01),
        (0.05, -0.2, 0.1, 0.15),
        (0.9, 0.7, 0.5, 0.05),
        (0.3, 0.45, 2, 0.3),
        (1, 1.2, 1, 1.5),
    ],
)
def test_turned_quadrature_matches_the_plain_integral(u_1, u_2, sigma_1, sigma_2):
    def first_given(z):
        second = np.array(u_2 + sigma_2 * z)
        root = brentq(lambda first: belief_first(np.array(first), second, sigma_1, sigma_2) - 0.5, -300, 300)
        return norm.pdf(z) * ndtr((u_1 - root) / sigma_1)

    found = probability_first(np.array(u_1), np.array(u_2), sigma_1, sigma_2)
    assert found == pytest.approx(quad(first_given, -5, 5, epsabs=1e-4)[0], abs=1e-3)


@given(NOISE, NOISE)
def test_a_larger_first_stimulus_is_never_chosen_less(sigma_1, sigma_2):
    chosen = probability_first(np.linspace(-0.5, 1.5, 81), np.linspace(-1, 2, 13)[:, None], sigma_1, sigma_2)
    assert (np.diff(chosen) > -1e-4).all()


def test_bootstrap_interval_covers_the_true_slope_and_least_squares_finds_the_noises():
    rng, model = np.random.default_rng(0), contraction.MODELS["uniform_prior"]
    data = contraction.with_priors(contraction.task(12_000, rng)) | {"subject": np.arange(12_000) % 10}
    data = select(data, data["stim1"] == data["stim2"])
    data = model.simulate(data, rng, sigma_1=0.24, sigma_2=0.13, bias=0, lapse=0)
    curve = contraction.response_curve(data, n_resamples=1000, rng=rng)
    slope = basic_interval(curve.slope)
    assert slope.low < -0.53 < slope.high < slope.low + 0.1
    exact = probability_first(curve.u, curve.u, 0.24, 0.13)
    assert_allclose(contraction.fit_curve(curve.u, exact - 0.05), [0.24, 0.13], atol=2e-3)


@pytest.fixture
def coins(shared):
    table = pd.read_csv(shared / "behaviour/numerosity_comparison/trials.csv.gz").dropna()
    return {name: table[name].to_numpy(float) for name in table}


@pytest.mark.parametrize(
    ("model", "prior_range", "noises", "log_likelihood"),
    [
        ("no_prior", None, [0.2512], -3567.97),
        ("uniform_prior", None, [0.178, 0.137], -3466.35),
        ("uniform_prior", (2, 79), [0.085, 0.050], -3563.9),
        ("normal_prior", None, [0.3570, 0.1631], -3465.14),
    ],
)
def test_pooled_numerosity_fits(coins, model, prior_range, noises, log_likelihood):
    data = contraction.with_priors(coins, prior_range)
    best = fit(contraction.MODELS[model], data, fixed={"lapse": 0, "bias": 0}, n_starts=3)
    assert best.log_likelihood == pytest.approx(log_likelihood, abs=0.05)
    assert_allclose([best.parameters[name] for name in best.free], noises, atol=1e-3)


def test_pooled_numerosity_curve(coins):
    data = contraction.with_priors({**coins, "subject": 0 * coins["subject"]})
    curve = contraction.response_curve(select(data, np.abs(data["stim1"] - data["stim2"]) == 1))
    assert_allclose(curve.chose_first[0], [0.598, 0.597, 0.549, 0.526, 0.452, 0.426], atol=1e-3)
    assert curve.slope[0] == pytest.approx(-0.188, abs=1e-3)
