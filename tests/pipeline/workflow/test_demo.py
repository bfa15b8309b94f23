import numpy as np
import pytest


def marked(demo, readout):
    """The cells in which a readout is shown and sure."""
    result = demo.comparisons()["readout"]
    return result.shown & (result.protected_exceedance.sel(option=readout) > 0.95)


def test_no_learner_is_shown_before_the_stimulus(demo):
    for result in demo.comparisons().values():
        assert not result.shown.where(result.time <= 0, False).any()


@pytest.mark.parametrize(("readout", "window"), [("CS", (0.07, 0.13)), ("BS", (0.15, 0.2))])
def test_planted_effects_are_found_at_their_times(demo, readout, window):
    cells = marked(demo, readout)
    assert cells.sel(time=slice(*window)).any("time").sum() >= 10
    assert window[0] <= cells.sum("channel").idxmax() <= window[1]
    assert cells.sel(time=slice(window[0] - 0.01, window[1] + 0.01)).sum() >= 0.9 * cells.sum()
    assert set(np.unique(demo.comparisons()["readout"].path.values[cells])) <= {"DC-TP1", "DC-TP"}


def test_the_readout_that_was_not_planted_is_not_found(demo):
    assert not marked(demo, "PS").any()


def test_every_file_records_where_it_came_from(demo):
    for dataset in [*demo.comparisons().values(), demo.subject_dataset("01", "evidence")]:
        assert {"format_version", "package_version", "settings", "seed"} <= set(dataset.attrs)
    assert list(demo.comparisons()) == ["class", "order", "statistic", "readout"]
