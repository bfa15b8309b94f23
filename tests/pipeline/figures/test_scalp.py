import mne
import numpy as np
import pytest
from matplotlib.path import Path
from scipy.sparse.csgraph import connected_components

from pipeline.figures import style
from pipeline.figures.scalp import Scalp


def cap(montage):
    montage = mne.channels.make_standard_montage(montage)
    info = mne.create_info(montage.ch_names, 100, "eeg").set_montage(montage)
    return np.array(montage.ch_names), np.array([channel["loc"][:3] for channel in info["chs"]])


NAMES, POSITIONS = cap("biosemi64")


def painted(scalp, values):
    """The axes, and the colour on the page at each channel."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure = style.new_figure(4, width=4, constrained=False)
    axes = figure.subplots()
    scale = scalp.continuous(axes, values, at=(5, -3))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    x, y = axes.transData.transform(scalp.xy + np.array([5, -3])).astype(int).T
    return axes, np.asarray(canvas.buffer_rgba())[::-1][y, x] / 255, scale.to_rgba(values)


def test_the_nose_is_up_and_left_is_left():
    xy = dict(zip(NAMES, Scalp(POSITIONS).xy, strict=True))
    assert xy["Fpz"][1] > xy["Cz"][1] > xy["Oz"][1]
    assert xy["T7"][0] < xy["C3"][0] < 0 < xy["C4"][0]


def test_a_smooth_map_has_each_channel_s_value_at_its_place():
    axes, found, expected = painted(Scalp(POSITIONS), POSITIONS[:, 0] + 2 * POSITIONS[:, 1])
    assert len(axes.images) == 1
    assert found == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("positions", [POSITIONS[[1, 14, 34, 51]], np.full((7, 3), np.nan)])
def test_few_or_unplaced_channels_are_discs_and_not_interpolated(positions):
    axes, found, expected = painted(Scalp(positions), np.linspace(-1, 1, len(positions)))
    assert not axes.images
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("montage", ["biosemi16", "biosemi64", "biosemi256"])
def test_each_patch_holds_only_its_channel_and_the_cap_is_connected(montage):
    scalp = Scalp(cap(montage)[1])
    inside = np.array([Path(patch).contains_points(scalp.xy) for patch in scalp.patches])
    assert np.array_equal(inside, np.eye(len(inside)))
    assert connected_components(scalp.neighbours)[0] == 1


def test_neighbours_are_the_adjacent_electrodes():
    near_cz = set(NAMES[Scalp(POSITIONS).neighbours[NAMES == "Cz"][0]])
    assert {"C1", "C2", "FCz", "CPz"} <= near_cz <= {"C1", "C2", "FCz", "CPz", "FC1", "FC2", "CP1", "CP2"}


def test_a_missing_or_shared_position_loses_no_channel():
    positions = POSITIONS.copy()
    positions[0], positions[5] = np.nan, positions[6]
    scalp = Scalp(positions)
    values = np.nan_to_num(positions[:, 0], nan=0.05)
    _, found, expected = painted(scalp, values)
    assert found == pytest.approx(expected, abs=0.05)
    assert len(scalp.patches) == 64
    assert not scalp.neighbours[0].any()
