"""Phrases for the place, time and certainty of an effect."""

from collections.abc import Sequence

import numpy as np

from pipeline.analysis.selection.winners import Peak, Space, Stretch
from pipeline.config.study import STEPS
from pipeline.figures.labels import band_label, describe_p, measure, signed, these_subjects
from pipeline.report.words import count, listed

_MOST_STRETCHES = 3


def place(space: Space, peak: Peak) -> str:
    band = f", {band_label(space.whole.cells, space.summary.best_frequency[peak[1:]])}" if space.whole else ""
    return space.channels[peak.channel] + band + f", {signed(space.ms[peak.time])} ms" * space.has_time


def best_band(space: Space, cells: np.ndarray, comparison: str = "class") -> str:
    """For power, the frequencies at which a comparison is clearest in these cells."""
    if space.whole is None:
        return ""
    hz = space.comparisons[comparison].best_frequency.values[cells]
    return f", best at {band_label(space.whole.cells, hz)}"


def at_place(space: Space, peak: Peak) -> str:
    """To follow a word; empty for data that have only one place."""
    return f" at {place(space, peak)}" * (space.cells.size > 1)


def span(space: Space, cells: np.ndarray) -> str:
    first, last = space.ms[cells.any(axis=0)][[0, -1]]
    return signed(first) if first == last else f"{signed(first)}{' to ' if first < 0 else '–'}{signed(last)}"


def where(space: Space, cells: np.ndarray) -> str:
    names = [space.channels[index] for index in np.flatnonzero(cells.any(axis=1))]
    return listed(names) if len(names) <= 4 else count(len(names), space.noun)


def points(space: Space, number: int) -> str:
    """A number of cells, in words that need no definition."""
    return count(number, f"{space.noun}-time point" if space.has_time else space.noun)


def reach(space: Space, cells: np.ndarray) -> str:
    if not space.has_time:
        return f"at {where(space, cells)}"
    return f"at {span(space, cells)} ms, over {where(space, cells)} ({points(space, cells.sum())})"


def gate(space: Space) -> str:
    """What a result must do, besides passing its threshold, to be reported."""
    if space.test is not None:
        return "pass the sequence test"
    return "lie within an effect" if space.within_effects else ""


def extent(space: Space, stretches: Sequence[Stretch]) -> str:
    """The times of the largest stretches, and the channels of all; to follow a word, like `at_place`."""
    if space.cells.size == 1:
        return ""
    largest = sorted(stretches[:_MOST_STRETCHES], key=lambda stretch: stretch.peak.time)
    more = len(stretches) - len(largest)
    times = f"at {listed([span(space, stretch.cells) for stretch in largest])} ms"
    others = f" and {count(more, 'other time')}" if more else ""
    cells = np.any([stretch.cells for stretch in stretches], axis=0)
    channels = where(space, cells) + best_band(space, cells)
    return f" {times}{others}, over {channels}" if space.has_time else f" at {channels}"


def sequence_p(space: Space, peak: Peak) -> str:
    learner = space.summary.learner.values[peak.model]
    if space.test is None or learner not in space.test.family:
        return ""
    p = space.test.p_value.sel(family=learner).values[peak[1:]]
    return f"; family-wise {describe_p(p)} in the sequence test"


def certainty(space: Space, stretch: Stretch) -> str:
    peak, by_measure = stretch.peak, dict[str, dict[str, list[str]]]()
    alone = len(space.choices(stretch.winner._replace(readout=""), "readout")) == 1
    for step in STEPS:
        if (option := space.winners(step)[peak[1:]]) and not (step == "readout" and alone):
            found = space.comparisons[step]
            value = found.probability.values[:, peak.channel, peak.time].max()
            text = "> 0.999" if value > 0.999 else f"{value:.3f}"
            by_measure.setdefault(measure(found), {}).setdefault(text, []).append(option)
    numbers = "; ".join(
        f"{name} " + ", ".join(f"{text} for {listed(winners)}" for text, winners in values.items())
        for name, values in by_measure.items()
    )
    signs = (
        f"; {space.summary.agreeing.values[peak]} of {space.subjects_at[peak.channel]} subjects agree in sign"
    )
    signs *= space.n_subjects > 1
    opening = f"At the peak ({place(space, peak)})" if space.cells.size > 1 else "The comparisons"
    return f"{opening}: {numbers}{sequence_p(space, peak)}{signs}."


def scope(space: Space) -> str:
    steps = (found for name, found in space.comparisons.items() if name in STEPS)
    return f", in {these_subjects(space.n_subjects)} only" * any(
        found.measure == "fixed_effects" for found in steps
    )
