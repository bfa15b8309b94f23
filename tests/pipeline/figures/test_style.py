import itertools

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from pipeline.figures import style

# Machado, Oliveira & Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "typical": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
}
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def seen(colour, vision):
    """A colour in CIELAB, as someone with that vision sees it."""
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = RGB_TO_XYZ @ np.clip(VISION[vision] @ linear, 0, 1) / RGB_TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def least_difference(colours, vision):
    return min(
        np.linalg.norm(seen(a, vision) - seen(b, vision)) for a, b in itertools.combinations(colours, 2)
    )


@pytest.mark.parametrize("vision", VISION)
def test_readouts_and_first_learners_differ_for_colour_blind_readers(vision):
    assert least_difference([*style.READOUT_COLOURS.values(), style.PAPER], vision) > 25
    assert least_difference(style.PALETTE[:4], vision) > 25


def test_the_simulation_does_confuse_an_ordinary_red_and_green():
    assert least_difference(["tab:red", "tab:green"], "deuteranopia") < 10


def test_readouts_are_red_green_and_blue_among_any_other_names():
    colours = style.colours(["mine", "CS", "PS", "BS", "yours"])
    assert [np.argmax(to_rgb(colours[name])) for name in ("PS", "BS", "CS")] == [0, 1, 2]
    assert len(set(colours.values())) == 5


def test_logarithmic_ticks_are_plain_numbers():
    with style.styled():
        axes = style.new_figure(2).subplots()
        axes.plot([1, 1000], [0, 1])
        style.log_scale(axes, "x")
        assert {"1", "10", "1000"} <= {label.get_text() for label in axes.get_xticklabels()}
