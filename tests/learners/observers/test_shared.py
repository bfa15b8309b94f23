import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from learners.observers import statistics
from learners.observers.fitting import draw_parameters, fit
from learners.observers.observer import Observer, Parameter, choice_observer

COIN = choice_observer("heads", lambda data: lambda rate: rate, {"rate": Parameter(0, 1, 0.5)})
TOSSES = {"heads": np.array([1, 1, 1, 0] * 25)}


def test_fit_finds_the_maximum_and_counts_only_free_parameters():
    best, held = fit(COIN, TOSSES), fit(COIN, TOSSES, fixed={"rate": 0.5})
    assert best.parameters["rate"] == pytest.approx(0.75, abs=1e-3)
    assert best.bic == pytest.approx(-2 * (75 * np.log(0.75) + 25 * np.log(0.25)) + np.log(100), abs=1e-3)
    assert (held.free, held.bic) == ((), pytest.approx(200 * np.log(2)))


def test_further_starts_escape_a_local_maximum():
    def two_peaks(x):
        return np.logaddexp(-50 * (x - 0.2) ** 2, 3 - 50 * (x - 0.8) ** 2)

    model = Observer({"x": Parameter(0, 1, 0.2)}, lambda data: two_peaks, None)
    assert [round(fit(model, {}, n_starts=n).parameters["x"], 2) for n in (1, 5)] == [0.2, 0.8]


def test_fit_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match=r"fixed has \['rat'\]"):
        fit(COIN, TOSSES, fixed={"rat": 1})
    with pytest.raises(ValueError, match="no responses"):
        fit(COIN, {"heads": np.ones(0)})


def test_drawn_parameters_stay_within_bounds():
    rng = np.random.default_rng(0)
    rates = [draw_parameters(COIN, rng, centre={"rate": 1}, spread=0.5)["rate"] for _ in range(200)]
    assert 0 < min(rates) < 0.5 < max(rates) < 1
    assert draw_parameters(COIN, rng, centre={"rate": 0.3}, spread=0)["rate"] == pytest.approx(0.3)


@pytest.mark.parametrize("truth", [(0.3, 0.2, 0.04, False), (0.6, -0.1, 0.02, True)])
def test_psychometric_function_is_recovered(truth):
    rng, level = np.random.default_rng(0), np.tile(np.linspace(-0.5, 1.2, 18), 1000)
    chosen = rng.random(len(level)) < statistics.Psychometric(*truth)(level)
    found = statistics.fit_psychometric(level, chosen, is_accuracy=truth[3], rising=truth[1] > 0)
    assert_allclose(found[:3], truth[:3], atol=0.02)


def test_guessing_has_no_threshold():
    chosen = np.random.default_rng(0).random(400) < 0.5
    assert np.isnan(statistics.fit_psychometric(np.arange(400) % 8, chosen, is_accuracy=True).threshold)


def test_bootstrap_is_scipys_basic_interval():
    values = np.random.default_rng(0).exponential(size=30)
    theirs = stats.bootstrap([values], np.mean, method="basic", n_resamples=20_000, rng=0).confidence_interval
    assert_allclose(
        statistics.bootstrap_mean(values, n_resamples=20_000), [values.mean(), *theirs], atol=0.02
    )


def test_agreement_band_and_sign_test():
    expected = statistics.expected_agreement(0.8, 0.7)
    assert_allclose([expected, *statistics.wilson_band(expected, 40)], [0.62, 0.4654, 0.7535], atol=1e-4)
    assert statistics.sign_test(15, 4) == pytest.approx(stats.binomtest(15, 19).pvalue)
    assert statistics.sign_test(0, 0) == 1
