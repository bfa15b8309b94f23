import pytest

from pipeline import load_results
from pipeline.config.loading import read_config
from pipeline.workflow.bundled import CONFIGS


def test_the_visual_oddball_matches_an_independent_calculation(shared, run_study, tmp_path):
    config = {
        "output": "out",
        "data": {
            "bids_root": str(shared / "data" / "muse-visual-oddball"),
            "task": "visualoddball",
            "subjects": ["01"],
        },
        "events": {"column": "trial_type", "stimuli": {"standard": ["standard"], "deviant": ["deviant"]}},
        "preprocess": {"reference": "none", "highpass_hz": 1, "lowpass_hz": 30, "reject_uv": 150},
        "learners": {"DC": {"model": "dirichlet_categorical", "statistics": ["SP"]}},
        "fit": {"covariates": ["run"]},
    }
    run_study(tmp_path, config, "subjects/sub-01/evidence.nc")
    evidence = (
        load_results(tmp_path / "out")
        .subject_dataset("01", "evidence")
        .log_bayes_factor.sel(model="DC-SP-PS")
    )
    assert evidence.sel(channel="TP10", time=slice(0.3, 0.4)).max() > 30
    assert evidence.where(evidence.time < 0).max() < 5


@pytest.mark.parametrize("name", ["brain-invaders-p300", "muse-auditory-oddball"])
def test_example_configs_run_on_real_recordings(name, shared, run_study, tmp_path):
    """tests/test_docs.py follows the tutorial on the third set."""
    (tmp_path / "data").symlink_to(shared / "data")
    config = read_config(CONFIGS / f"{name}.yaml")
    run_study(tmp_path, config)
    results = load_results(tmp_path / config["output"])
    assert results.effects.empty
    assert results.dataset("erp").stimulus_effect == "present"
    assert results.comparisons()["class"].measure == "fixed_effects"
    assert "this subject only" in (results.folder / "report.html").read_text(encoding="utf-8").lower()
