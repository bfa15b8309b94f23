import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import learners
import pipeline
from pipeline.core.errors import InputError
from pipeline.core.trials import Alphabet
from pipeline.io import arrays

LEARNERS = {"DC": {"model": "dirichlet_categorical", "statistics": ["SP", "TP1"], "tau": [0.03, 0.1, 0.3]}}
CHANNELS, RATE = ["Fz", "Cz", "Pz"], 50
TIME = np.arange(-5, 21) / RATE


def simulated(seed, n=300):
    """Every trial's microvolts, with predictive surprise at Cz at 200 ms, and the trial table."""
    sequence = learners.roving_sequence(n, catch_probability=0, seed=seed).stimuli
    surprise = learners.dirichlet_categorical(sequence, statistic="TP1", tau=0.1, n_symbols=2).predictive
    values = np.random.default_rng(seed).normal(0, 2, (n, 3, len(TIME)))
    values[:, 1] += np.outer(3 * surprise / surprise.std(), np.exp(-0.5 * ((TIME - 0.2) / 0.03) ** 2))
    return values, pd.DataFrame({"stimulus": np.take(["low", "high"], sequence), "onset": 1.5 * np.arange(n)})


def as_array(values):
    return xr.DataArray(
        values, {"channel": CHANNELS, "time": TIME}, ("epoch", "channel", "time"), attrs={"units": "uV"}
    )


def as_epochs(values):
    events = np.c_[75 * np.arange(len(values)), np.zeros((len(values), 1), int), np.ones(len(values), int)]
    return mne.EpochsArray(
        values * 1e-6, mne.create_info(CHANNELS, RATE, "eeg"), events, TIME[0], verbose="error"
    )


def analysed(data, trials, **sections):
    return pipeline.analyse({"01": data}, {"01": trials}, learners=LEARNERS, **sections)


def evidence(results):
    return results.subject_dataset("01", "evidence").log_bayes_factor.values


VALUES, TRIALS = simulated(0)
KEPT = np.arange(300) % 7 != 3


@pytest.fixture(scope="module")
def plain():
    return analysed(as_array(VALUES[KEPT]), TRIALS.assign(kept=KEPT))


def test_a_planted_learner_is_found_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values, trials = zip(*map(simulated, range(8)), strict=True)
    results = pipeline.analyse(
        dict(enumerate(map(as_epochs, values))), dict(enumerate(trials)), learners=LEARNERS
    )
    (effect,) = results.effects.itertuples()
    assert (effect.verdict, effect.best_model, effect.peak_channel) == ("learns", "DC-TP1-PS", "Cz")
    assert effect.peak_s == pytest.approx(0.2, abs=0.01)
    assert effect.slope_low < 3 < effect.slope_high
    shown = results.comparisons()["class"].shown
    assert shown.sel(channel="Cz", time=0.2)
    assert not shown.sel(time=slice(None, 0.1)).any()
    assert list(tmp_path.iterdir()) == []


def test_every_way_to_give_the_same_data_gives_the_same_numbers(plain):
    dropped = as_epochs(VALUES).drop(~KEPT, verbose="error")
    gaps = np.where(KEPT[:, None, None], VALUES, np.nan)
    for data, trials in [
        (dropped, TRIALS),
        (dropped[::-1], TRIALS.drop(columns="onset")),
        (as_array(gaps).transpose("time", "epoch", "channel"), TRIALS.rename(columns=str.upper)),
    ]:
        results = analysed(data, trials)
        np.testing.assert_allclose(evidence(results), evidence(plain), atol=2e-3, rtol=1e-3)
        assert results.trials("01").kept.tolist() == KEPT.tolist()


def test_designs_that_are_made_anew_give_the_same_effects(plain, monkeypatch):
    monkeypatch.setattr("pipeline.api.HELD_DESIGN_BYTES", 0)
    assert len(plain.effects)
    again = analysed(as_array(VALUES[KEPT]), TRIALS.assign(kept=KEPT))
    xr.testing.assert_allclose(again.dataset("effects"), plain.dataset("effects"))


@pytest.mark.parametrize("preload", [True, False])
def test_epochs_are_read_in_the_order_presented_less_bad_channels(monkeypatch, preload):
    monkeypatch.setattr(arrays, "VALUES_AT_ONCE", 200)
    given = as_epochs(VALUES)
    raw = mne.io.RawArray(np.hstack(np.pad(given.get_data(), [(0, 0), (0, 0), (0, 49)])), given.info)
    raw.info["bads"] = ["Cz"]
    epochs = mne.Epochs(raw, given.events + np.array([5, 0, 0]), None, *TIME[[0, -1]], None, preload=preload)
    epochs = epochs.drop_bad()[np.roll(np.flatnonzero(KEPT), 100)]
    values = arrays.as_subject("01", epochs, TRIALS, Alphabet(stimuli=["low", "high"])).epochs.values
    np.testing.assert_allclose(values[:], VALUES[KEPT][:, [0, 2]], rtol=1e-6)
    np.testing.assert_allclose(values[3::5, 1:], VALUES[KEPT][3::5, 2:], rtol=1e-6)


def test_the_users_data_are_left_as_they_are():
    epochs, trials = as_epochs(VALUES), TRIALS.copy()
    single = as_array(VALUES.astype(np.float32))
    analysed(epochs, trials), analysed(single, trials)
    np.testing.assert_array_equal(epochs.get_data(), VALUES * 1e-6)
    np.testing.assert_array_equal(single, VALUES.astype(np.float32))
    pd.testing.assert_frame_equal(trials, TRIALS)


def test_catch_trials_are_seen_by_learners_and_not_fitted():
    trials = TRIALS.assign(stimulus=TRIALS.stimulus.where(KEPT, "rare tone!"))
    results = analysed(as_epochs(VALUES), trials, events={"catch": "rare tone!"})
    assert results.trials("01").reason.tolist() == np.where(KEPT, "", "catch").tolist()


def test_one_number_a_trial_is_a_cell():
    (effect,) = analysed(
        xr.DataArray(VALUES[:, 1, 15], dims="epoch", name="amplitude"), TRIALS
    ).effects.itertuples()
    assert (effect.verdict, effect.peak_channel) == ("learns", "amplitude")


def test_without_an_effect_the_table_is_empty_and_has_its_columns(plain, tmp_path):
    results = analysed(as_array(simulated(1)[0]), TRIALS, output=tmp_path / "out")
    assert results.effects.empty
    assert list(pd.read_csv(tmp_path / "out" / "effects.tsv", sep="\t")) == list(plain.effects)
    assert "No effect was found" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_the_workflows_numbers_are_those_of_analyse(demo):
    subject = demo.subjects[0]
    epochs = demo.subject_dataset(subject, "epochs").eeg
    results = pipeline.analyse(
        {subject: epochs}, {subject: demo.trials(subject)}, events=demo.settings.events.model_dump()
    )
    ours, theirs = (each.subject_dataset(subject, "evidence").log_bayes_factor for each in (results, demo))
    np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-4)


def with_gap():
    values = VALUES.copy()
    values[4, 2, 3] = np.nan
    return as_array(values)


@pytest.mark.parametrize(
    ("data", "trials", "sections", "message"),
    [
        (VALUES, TRIALS, {}, "is a ndarray. Give mne.Epochs"),
        (as_array(VALUES[KEPT]), TRIALS, {}, "257 epochs, but their trial table keeps 300"),
        (
            as_epochs(VALUES).drop(~KEPT, verbose="error"),
            TRIALS[KEPT],
            {},
            "must see every presented stimulus",
        ),
        (as_array(VALUES).rename(epoch="trial"), TRIALS, {}, "It needs 'epoch'"),
        (as_array(VALUES).assign_coords(time=1000 * TIME), TRIALS, {}, "in seconds"),
        (with_gap(), TRIALS, {}, "trial 5: the epoch has a missing or infinite value at Pz"),
        (as_array(VALUES), TRIALS.rename(columns={"stimulus": "stimuli"}), {}, "Did you mean 'stimuli'"),
        (as_array(VALUES), TRIALS, {"fit": {"covariate": []}}, "Did you mean 'covariates'"),
        (as_array(VALUES), TRIALS, {"preprocess": {}}, "takes cleaned data"),
        (as_array(VALUES), TRIALS, {"sequence_test": {"n_surrogates": 3}}, "Delete the key"),
    ],
)
def test_mistakes_are_named(data, trials, sections, message):
    with pytest.raises(InputError, match=message):
        analysed(data, trials, **sections)
