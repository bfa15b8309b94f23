"""What is claimed from continuous simulated recordings, taken through the default preprocessing.

`benchmarks.calibration` measures the rates with more studies.
"""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import cases
from benchmarks.calibration.heads import model_head
from benchmarks.calibration.pools import Pool
from benchmarks.calibration.recordings import EVOKED, Experiment, Response, fading, oddball, simulate_subjects
from pipeline.analysis.effects import filters
from pipeline.analysis.effects.table import effects_table


@pytest.fixture(scope="module")
def head():
    return model_head(17)


def pool_of(head, experiment, n_subjects):
    return Pool(subject for subject, _ in simulate_subjects(head, experiment, n_subjects, seed=0))


def effects_of(head, experiment, n_subjects=10):
    pool = pool_of(head, experiment, n_subjects)
    return pool.analysis(list(pool.subjects), 0).to_dataset()


def test_overlapping_responses_that_habituate_are_no_effect(head):
    experiment = cases.every(0.25, paradigm=oddball, responses=cases.scaled(EVOKED, fading), n_runs=1)
    pool = pool_of(head, experiment, 24)
    for n_subjects, n_studies in (1, 24), (4, 6), (9, 24):
        draws = enumerate(pool.draws(n_subjects, n_studies, seed=0))
        n_false = sum(bool(pool.analysis(names, index).found.effects) for index, names in draws)
        assert n_false <= stats.binom.ppf(0.99, n_studies, 0.05), n_subjects


@pytest.fixture(scope="module")
def three_effects(head):
    """Under habituation: adaptation at 90 ms, a change detector at 190 ms and a learner at 350 ms."""
    planted = (
        cases.adapting(cases.depression)._replace(source="somatosensory", latency_s=0.09, width_s=0.015),
        cases.change(3, fading)._replace(latency_s=0.19, width_s=0.02),
        Response(cases.PS.drive, 2, "cingulate", 0.35, 0.04),
    )
    return effects_of(head, Experiment(cases.scaled(EVOKED, fading)).adding(*planted))


def test_each_effect_gets_its_own_verdict_and_model(three_effects):
    table = effects_table(three_effects)
    np.testing.assert_allclose(table.peak_s, [0.09, 0.19, 0.35], atol=0.02)
    assert table.verdict.tolist() == ["remembers", "follows", "learns"]
    assert table.leading_model.tolist() == ["rivals-depression", "rivals-change", "DC-TP1-PS"]
    assert table.best_model[[0, 2]].tolist() == ["rivals-depression", "DC-TP1-PS"]
    assert three_effects.supports_learner.values.tolist() == [False, False, True]
    assert ((table.start_s < table.peak_s) & (table.peak_s < table.end_s)).all()


def test_sizes_are_in_microvolts_with_intervals_round_the_truth(three_effects, head):
    learner = three_effects.isel(effect=2)
    pattern = 2 * head.patterns("cingulate", 200, np.random.default_rng(0)).mean(axis=0)
    assert learner.slope_low < pattern[head.channels.index(learner.peak_channel.item())] < learner.slope_high
    assert learner.half_life_low < 8 < learner.half_life_high < 16
    at_peak = learner.sel(time=0.35, method="nearest")
    assert np.mean(((at_peak.slope_map - pattern) / at_peak.slope_map_error) ** 2) < 2.5
    assert learner.n_alone >= 8


@pytest.mark.parametrize("case", ["one strong effect, 0.25 s apart", "one broad effect, high-pass 1 Hz"])
def test_a_strong_effect_has_no_echo(head, case):
    experiment = cases.EFFECTS[case].experiment
    effects = effects_of(head, experiment, 8)
    assert effects.peak_s.values == pytest.approx([experiment.responses[-1].latency_s], abs=0.02)
    assert effects.before_stimulus_s == "[]"


def test_where_nothing_is_found_the_size_that_would_have_been_is_about_right(head):
    quiet = effects_of(head, Experiment(n_runs=1))
    assert quiet.sizes["effect"] == 0
    assert (quiet.alone_p > 0.05).all()
    size = quiet.detectable.sel(model="DC-TP1-PS").item()
    found = [
        effects_of(head, Experiment(n_runs=1).adding(cases.PS._replace(microvolts=factor * size))).sizes[
            "effect"
        ]
        for factor in (0.3, 3)
    ]
    assert found == [0, 1]


@pytest.mark.parametrize(("source", "least_gain"), [(cases.PS.source, 1.05), ("visual", 0.95)])
def test_a_large_response_guides_the_filter_only_if_it_has_the_effects_source(
    head, monkeypatch, source, least_gain
):
    large = cases.PS._replace(drive=np.ones_like, microvolts=4, source=source)
    pool = pool_of(head, Experiment((large, cases.PS._replace(microvolts=1.2)), n_runs=1), 12)

    def held_out_z():
        study = pool.analysis(list(pool.subjects), 0)
        return abs(sum(each.z[0][0, 0, study.found.effects[0].peak.probe] for each in study.score()))

    guided = held_out_z()
    monkeypatch.setattr(filters, "LEAST_AXES", np.inf)
    assert guided > least_gain * held_out_z()
