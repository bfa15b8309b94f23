import numpy as np
import pytest

from pipeline.report.eeg import checks, comparisons, winners
from pipeline.report.references import cited_in

EARLY, LATE = (0.07, 0.12), (0.2, 0.26)


def words(results):
    section = comparisons.section(results)
    lesser = [item for item in section.items if isinstance(item, str)]
    return " ".join([*section.warnings, *section.findings, *lesser])


def test_a_resolved_model_is_named_with_its_place_time_and_certainty(simulated):
    results = simulated([("DC-TP1-CS", [0, 1], EARLY), ("DC-SP-BS", [3], LATE)])
    early, late = winners.at_sensors(results)
    assert early.startswith("DC-TP1-CS (confidence-corrected surprise about first-order transition")
    assert "at 70–120 ms, over A and B" in early
    assert "9 of 10 subjects agree in sign" in early
    assert "family-wise p" in early
    assert late.startswith("DC-SP-BS")
    assert "at 200–260 ms, over D" in late
    assert "Not resolved" not in early + late
    assert not winners.warnings(results)


@pytest.mark.parametrize(
    ("models", "verdict", "unresolved"),
    [
        ("DC-TP1-PS DC-TP1-BS", "DC-TP1 ", "readout"),
        ("DC-TP1-PS DC-TP2-PS", "DC-TP-PS ", "order"),
        ("DC-TP1-PS DC-SP-PS", "DC ", "statistic and readout"),
    ],
)
def test_a_tie_is_said_to_be_unresolved(simulated, models, verdict, unresolved):
    learners = {"DC": {"model": "dirichlet_categorical", "statistics": ["SP", "TP1", "TP2"]}}
    (finding,) = winners.at_sensors(simulated([(models, [0], EARLY)], learners=learners))
    assert finding.startswith(verdict)
    assert finding.endswith(f"Not resolved there: {unresolved}.")


def test_a_small_resolved_effect_does_not_hide_a_large_unresolved_one(simulated):
    results = simulated([("DC-TP1-PS DC-SP-PS", [0, 1], EARLY), ("DC-SP-BS", [3], (0.2, 0.2))])
    whole, part = winners.at_sensors(results)
    assert whole.startswith(
        "DC (a Dirichlet-Categorical learner) beats the null and rivals (responses that do"
    )
    assert "at 70–120 and 200 ms, over A, B and D." in whole
    assert whole.endswith(
        "13 channel-time points, the data leave open the statistic at 12 and the readout at 12."
    )
    assert "Only 1 channel-time point." in part


def test_a_tie_with_a_rival_is_not_called_learning(simulated):
    text = words(simulated([("DC-TP1-PS rivals-change", [0], EARLY)], stimulus_effect="present"))
    assert "follows the sequence; learner and rival not separated" in text
    assert "best explains" not in text


def test_a_rival_s_win_is_not_called_learning(simulated):
    text = words(simulated([("rivals-change", [0], EARLY)]))
    assert "No evidence of learning" in text
    assert "A response that does not learn (rivals) best explains the EEG at 70–120 ms" in text


@pytest.mark.parametrize(
    ("stimulus_effect", "opening"),
    [
        ("present", "Stimulus effect present; no evidence of learning beyond it."),
        ("not found", "No evidence of learning, and no stimulus effect"),
        ("untested", "No evidence of learning: "),
    ],
)
def test_a_learner_that_fails_the_sequence_test_is_not_a_finding(simulated, stimulus_effect, opening):
    results = simulated([("DC-TP1-CS", [2], EARLY)], follows=False, stimulus_effect=stimulus_effect)
    first, ungated, held_back = winners.at_sensors(results)
    assert first.startswith(opening)
    assert "not a result, is for DC-TP1-CS (" in ungated
    assert ") at C" in ungated
    assert "(6 channel-time points), but does not pass the sequence test" in held_back


def test_one_subject_speaks_for_no_population(simulated):
    results = simulated([("DC-SP-PS", [0], LATE)], n_subjects=1)
    assert winners.warnings(results)[0].startswith("This subject only")
    assert "this subject only" in winners.at_sensors(results)[0]


def test_a_learner_before_the_stimulus_is_a_warning_and_not_a_finding(simulated):
    results = simulated([("DC-SP-PS", [1], (-0.03, 0.02))])
    assert "DC is reported before the stimulus, at −30 to −10 ms" in winners.warnings(results)[0]
    assert "at 0–20 ms" in winners.at_sensors(results)[0]


def test_an_untested_learner_is_labelled_wherever_it_is_named(simulated):
    learners = {
        "my": {"model": "delta_rule", "statistics": ["SP"]},
        "my-table": {"model": "table", "file": "x.tsv", "readouts": ["x"]},
    }
    results = simulated([("my-table-x", [0], EARLY), ("my-SP-PE", [1], LATE)], learners=learners)
    assert "cannot cover my-table" in winners.warnings(results)[0]
    assert [finding.split(" (")[0] for finding in winners.at_sensors(results)] == ["my-SP-PE", "my-table-x"]
    assert comparisons.tables(results)[0].rows["Winner"].tolist() == ["my-table-x (untested)", "my-SP-PE"]
    assert winners.at_sensors(results)[1].startswith(
        "my-table-x (the study's own table of regressors; untested)"
    )
    assert "for x" not in words(results)


def test_regions_and_own_comparisons_get_a_sentence_each(simulated):
    results = simulated(
        [("DC-TP1-BS", [0], EARLY)],
        regions={"early": {"window_s": EARLY}},
        comparisons={"kinds": {"by": "readout", "models": ["DC"]}},
    )
    assert "Region early: DC-TP1-BS wins (log Bayes factor 1" in words(results)
    assert "BS wins at 70–120 ms, over A (6 channel-time points)" in words(results)


def test_methods_follow_the_settings(simulated):
    results = simulated(
        learners={
            "fast": {"model": "change_point", "hazard": [0.25], "statistics": ["AP"], "carry_over": True}
        },
        fit={"covariates": ["previous_stimulus"], "weight_precision": 1000},
        hierarchy={"thresholds": {"class": 0.9}},
        sequence_test={"enabled": False},
    )
    text = " ".join(results.document.methods)
    for part in (
        "hazard rate at 0.25",
        "from run to run",
        "previous stimulus",
        "being 1000",
        "above 0.9;",
        "not corrected",
    ):
        assert part in text
    assert any(reference.startswith("Meyniel") for reference in cited_in(text))
    assert not any(reference.startswith("Mathys") for reference in cited_in(text))
    assert winners.warnings(results)[0].startswith("Untested")


def test_exclusions_and_flat_regressors_are_listed(simulated):
    results = simulated()
    assert "Subject 00 is excluded: too few trials." in results.document.warnings
    flat = checks.tables(results)[-1].rows
    assert np.all(flat["Flat regressors"] == "rivals-change")
    assert len(flat) == 10
