import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from learners import markov_sequences, oddball_sequence, roving_sequence


def stretches(runs, length):
    return {tuple(run[t : t + length]) for run in runs for t in range(len(run) - length + 1)}


def test_roving_has_the_papers_probabilities():
    stimuli, regime = roving_sequence(200_000, catch_probability=0.04, seed=0)
    assert np.mean(stimuli == 2) == pytest.approx(0.04, abs=0.002)
    assert np.mean(np.diff(regime) != 0) == pytest.approx(0.01, abs=0.001)
    regime, stimuli = regime[stimuli < 2], stimuli[stimuli < 2]
    context = 4 * regime[2:] + 2 * stimuli[1:-1] + stimuli[:-2]
    low = np.bincount(context, stimuli[2:] == 0) / np.bincount(context)
    assert_allclose(low, [0.65, 0.85, 0.15, 0.35, 0.3, 0.75, 0.25, 0.7], atol=0.015)


@pytest.mark.parametrize(("share", "spacing"), [(0.2, 0), (0.2, 2), (0.2, 4), (0.1, 5), (1 / 3, 2), (1, 0)])
def test_oddball_keeps_its_share_and_spacing(share, spacing):
    stimuli = oddball_sequence(100_000, deviant_probability=share, min_standards=spacing, seed=0)
    assert stimuli.mean() == pytest.approx(share, abs=0.004)
    assert np.diff(np.flatnonzero(stimuli), prepend=-1).min() == spacing + 1


def test_oddball_refuses_a_share_that_the_spacing_rules_out():
    with pytest.raises(ValueError, match=r"min_standards=4.*0 to 0\.2, got 0\.3"):
        oddball_sequence(10, deviant_probability=0.3, min_standards=4, seed=0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda n, seed: roving_sequence(n, seed=seed).stimuli,
        lambda n, seed: oddball_sequence(n, seed=seed),
        lambda n, seed: markov_sequences(
            [[0, 0, 1, 1, 0, 1, 0, 0]], order=1, n_symbols=2, lengths=[n], seed=seed
        )[0],
    ],
)
def test_seeds_and_lengths(draw):
    assert_array_equal(draw(100, 3), draw(100, np.random.default_rng(3)))
    assert not np.array_equal(draw(100, 3), draw(100, 4))
    assert [len(draw(n, 0)) for n in range(3)] == [0, 1, 2]


@given(st.lists(st.lists(st.integers(0, 2), max_size=30), min_size=1, max_size=3), st.integers(0, 4))
def test_chain_makes_only_transitions_of_the_runs(runs, order):
    lengths = [len(run) for run in runs]
    drawn = markov_sequences(runs, order=order, n_symbols=3, lengths=lengths, seed=0)
    assert [len(run) for run in drawn] == lengths
    assert stretches(drawn, order + 1) <= stretches(runs, order + 1)


def test_chain_keeps_share_and_spacing():
    run = oddball_sequence(2000, min_standards=3, seed=0)
    (drawn,) = markov_sequences([run], order=3, n_symbols=2, lengths=[50_000], seed=0)
    assert drawn.mean() == pytest.approx(run.mean(), abs=0.004)
    assert np.diff(np.flatnonzero(drawn)).min() == 4


@pytest.mark.parametrize("ending", [[2], [2, 2, 2, 2]])
def test_chain_is_not_caught_by_the_end_of_a_run(ending):
    run = [*oddball_sequence(100, seed=0), *ending]
    (drawn,) = markov_sequences([run], order=2, n_symbols=3, lengths=[5000], seed=0)
    assert set(drawn[-100:]) == {0, 1}


def test_chain_refuses_to_outgrow_runs_without_a_loop():
    with pytest.raises(ValueError, match="too short"):
        markov_sequences([[0, 1, 2]], order=1, n_symbols=3, lengths=[4], seed=0)
