import numpy as np
import pytest

from pipeline.figures.diagnostics import topic as diagnostics
from pipeline.figures.maps import topic as maps

EARLY, LATE = (0.07, 0.12), (0.2, 0.26)


def words(results):
    return " ".join([*maps.notices(results), *maps.findings(results)])


def test_a_resolved_model_is_named_with_its_place_time_and_certainty(simulated):
    results = simulated([("DC-TP1-CS", [0, 1], EARLY), ("DC-SP-BS", [3], LATE)])
    early, late = maps.findings(results)
    assert early.startswith("DC-TP1-CS (confidence-corrected surprise about first-order transition")
    assert "at 70–120 ms, over A and B" in early
    assert "9 of 10 subjects agree in sign" in early
    assert "family-wise p" in early
    assert late.startswith("DC-SP-BS")
    assert "at 200–260 ms, over D" in late
    assert "Not resolved" not in early + late
    assert not maps.notices(results)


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
    (finding,) = maps.findings(simulated([(models, [0], EARLY)], learners=learners))
    assert finding.startswith(verdict)
    assert finding.endswith(f"Not resolved there: {unresolved}.")


def test_a_small_resolved_effect_does_not_hide_a_large_unresolved_one(simulated):
    results = simulated([("DC-TP1-PS DC-SP-PS", [0, 1], EARLY), ("DC-SP-BS", [3], (0.2, 0.2))])
    whole, part = maps.findings(results)
    assert whole.startswith("The learner DC beats the null and rivals at 70–120 and 200 ms, over A, B and D.")
    assert whole.endswith("13 cells. Not resolved: the statistic in 12 and the readout in 12 of them.")
    assert "Only 1 cell." in part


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
    first, ungated, held_back = maps.findings(results)
    assert first.startswith(opening)
    assert "not a result, is for DC-TP1-CS at C" in ungated
    assert "not the sequence test in 6 cells" in held_back


def test_one_subject_speaks_for_no_population(simulated):
    results = simulated([("DC-SP-PS", [0], LATE)], n_subjects=1)
    assert maps.notices(results)[0].startswith("These subjects only")
    assert "these subjects only" in maps.findings(results)[0]


def test_a_learner_before_the_stimulus_is_a_warning_and_not_a_finding(simulated):
    results = simulated([("DC-SP-PS", [1], (-0.03, 0.02))])
    assert "Warning sign: DC is reported before the stimulus, at −30 to −10 ms" in maps.notices(results)[0]
    assert "at 0–20 ms" in maps.findings(results)[0]


def test_an_untested_learner_is_labelled_wherever_it_is_named(simulated):
    learners = {
        "my": {"model": "delta_rule", "statistics": ["SP"]},
        "my-table": {"model": "table", "file": "x.tsv", "readouts": ["x"]},
    }
    results = simulated([("my-table-x", [0], EARLY), ("my-SP-PE", [1], LATE)], learners=learners)
    assert "cannot cover my-table" in maps.notices(results)[0]
    assert [finding.split(" (")[0] for finding in maps.findings(results)] == ["my-SP-PE", "my-table-x"]
    assert maps.tables(results)[0][1]["Verdict"].tolist() == ["my-table-x (untested)", "my-SP-PE"]
    assert maps.findings(results)[1].startswith("my-table-x (untested) best")
    assert "for x" not in words(results)


def test_regions_and_own_comparisons_get_a_sentence_each(simulated):
    results = simulated(
        [("DC-TP1-BS", [0], EARLY)],
        regions={"early": {"window_s": EARLY}},
        comparisons={"kinds": {"by": "readout", "models": ["DC"]}},
    )
    assert "Region early: DC-TP1-BS wins." in maps.findings(results)
    assert "BS wins in 6 cells at A, within 70–120 ms" in words(results)


def test_methods_follow_the_settings(simulated):
    results = simulated(
        learners={
            "fast": {"model": "change_point", "hazard": [0.25], "statistics": ["AP"], "carry_over": True}
        },
        fit={"covariates": ["previous_stimulus"], "weight_precision": 1000},
        hierarchy={"thresholds": {"class": 0.9}},
        sequence_test={"enabled": False},
    )
    text = maps.methods(results)
    for part in (
        "hazard: 0.25",
        "from run to run",
        "previous stimulus",
        "being 1000",
        "above 0.9;",
        "No sequence test",
    ):
        assert part in text
    assert any(reference.startswith("Meyniel") for reference in maps.references(results))
    assert not any(reference.startswith("Mathys") for reference in maps.references(results))
    assert maps.notices(results)[0].startswith("Untested")


def test_exclusions_and_flat_regressors_are_listed(simulated):
    excluded, _, flat = (content for _, content in diagnostics.tables(simulated()))
    assert excluded.to_numpy().tolist() == [["00", "too few trials"]]
    assert np.all(flat["Flat regressors"] == "rivals-change")
    assert len(flat) == 10
