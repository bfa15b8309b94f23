"""For a simulated study: what was planted, beside what was found."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pipeline.figures import style
from pipeline.figures.erp.waves import span_label
from pipeline.figures.maps.grid import Grid
from pipeline.figures.maps.space import Space, spaces
from pipeline.figures.maps.words import count, listed
from pipeline.figures.plate import Drawing, Plate, Skipped
from pipeline.figures.scalp import Scalp
from pipeline.figures.sources.brain import Glass, dipole_colours
from pipeline.figures.sources.topic import computed
from pipeline.results import Results

TITLE = "Simulated truth"
_LARGE_CORRELATION = 0.1


def _truth(results: Results) -> xr.Dataset | None:
    return results.dataset("simulated/derivatives/truth") if results.settings.simulate else None


def plates(results: Results) -> Iterator[Plate | Skipped]:
    if (truth := _truth(results)) is None:
        return
    if truth.peak_correlation:
        yield Plate(
            "truth-effects",
            "Planted and found: effects",
            "For each planted model: its scalp pattern; its mean fitted weight in the planted window, with "
            "dots on channels where its readout is reported then (both maps are scaled to their peaks, red "
            "positive); and the number of such channels over time, with the planted time course dashed.",
            partial(_draw_effects, truth, spaces(results)[0]),
        )
    if (dipoles := computed(results, "dipoles")) is not None:
        yield Plate(
            "truth-dipoles",
            "Planted and found: dipoles",
            "The analysis's dipoles in colour, and the simulated generators as crosses. Each subject's "
            "generators are scattered by a few millimetres around these.",
            partial(_draw_dipoles, truth, dipoles),
        )


def findings(results: Results) -> list[str]:
    if (truth := _truth(results)) is None:
        return []
    if not (r := truth.peak_correlation):
        return [
            "These data are simulated, with no learner planted: any that is reported is a false positive."
        ]
    space, planted, checks = spaces(results)[0], [], []
    for name in truth.effect.values.tolist():
        effect = truth.sel(effect=name)
        generators = listed(truth.dipole.values[effect.drives.values].tolist())
        planted.append(f"{name} in {generators} at {span_label(*effect.window_s.values)}")
        cells = _reported(space, name)
        inside = f", {cells[:, _during(space, effect)].sum()} of them in its window" * bool(cells.any())
        checks.append(
            f"{_readout(name)} is reported in {count(cells.sum(), 'sensor cell')}{inside}"
            f"{_half_lives(results, effect)}."
        )
    if (dipoles := computed(results, "dipoles")) is not None:
        checks.append(
            f"Every dipole is within {_errors(truth, dipoles).error_mm.max():.1f} mm of a generator."
        )
    size = ", and the planted effects are far larger than the paper's" * bool(r >= _LARGE_CORRELATION)
    return [
        f"These data are simulated{size} (single-trial correlation {r:g} at the best channel). Planted: "
        f"{', and '.join(planted)}.\n{' '.join(checks)}"
    ]


def _readout(model: str) -> str:
    return model.rpartition("-")[2]


def _reported(space: Space, model: str) -> np.ndarray:
    return space.winners("readout") == _readout(model)


def _during(space: Space, effect: xr.Dataset) -> np.ndarray:
    start, end = 1000 * effect.window_s.values
    return (space.ms >= start) & (space.ms <= end)


def _half_lives(results: Results, effect: xr.Dataset) -> str:
    curves = results.dataset("timescale")
    if curves is None or "skipped" in curves.attrs:
        return ""
    found = curves.group_half_life[curves.model.values == effect.effect.item()].dropna("window").values
    words = listed([f"{value:.0f}" for value in found])
    return f"; its half-life of {effect.half_life.item():g} comes out as {words}" * bool(words)


def _errors(truth: xr.Dataset, dipoles: xr.Dataset) -> pd.DataFrame:
    distance = np.linalg.norm(dipoles.position_mm.values[:, None] - truth.position_mm.values, axis=2)
    nearest = truth.dipole.values[distance.argmin(axis=1)]
    return pd.DataFrame({"dipole": dipoles.dipole, "generator": nearest, "error_mm": distance.min(axis=1)})


def _draw_effects(truth: xr.Dataset, space: Space) -> Drawing:
    names, summary = truth.effect.values.tolist(), space.summary
    figure = style.new_figure(1.65 * len(names))
    grid, scalp, tables = (
        figure.subplots(len(names), 3, width_ratios=[1, 1, 2.6]),
        Scalp(summary.position),
        [],
    )
    for name, (left, middle, right) in zip(names, grid, strict=True):
        effect, cells = truth.sel(effect=name), _reported(space, name)
        during = _during(space, effect)
        planted = effect.topography.reindex(channel=space.channels, fill_value=0).values
        scalp.continuous(left, planted)
        left.set_title(f"{name}, planted")
        weight, marked = np.full(len(planted), np.nan), cells[:, during].any(axis=1)
        if fitted := name in summary.model and during.any():
            weight = summary.weight.sel(model=name).values[:, during].mean(axis=1)
            scalp.continuous(middle, weight)
            scalp.mark(middle, marked)
        else:
            scalp.outline(middle)
        middle.set_title("Found" if fitted else "Not fitted")
        _draw_times(right, space, effect, cells.sum(axis=0))
        by_channel = {"channel": space.channels, "planted": planted, "weight": weight, "reported": marked}
        by_time = {"time": summary.time, "n_reported": cells.sum(axis=0)}
        tables += [pd.DataFrame({"effect": name, **columns}) for columns in (by_channel, by_time)]
    return Drawing(figure, pd.concat(tables, ignore_index=True))


def _draw_times(axes: Axes, space: Space, effect: xr.Dataset, n_channels: np.ndarray) -> None:
    readout, edges = _readout(effect.effect.item()), Grid(space.summary).edges
    axes.stairs(
        n_channels, edges, fill=True, color=style.READOUT_COLOURS[readout], label=f"{readout} reported"
    )
    course = max(n_channels.max(), 1) * effect.time_course
    axes.plot(1000 * effect.time, course, color=style.INK, lw=0.7, ls=(0, (3, 2)), label="Planted (scaled)")
    axes.set(xlim=edges[[0, -1]], xlabel="Time (ms)", ylabel="Channels")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(loc="upper right")


def _draw_dipoles(truth: xr.Dataset, dipoles: xr.Dataset) -> Drawing:
    table, colours = _errors(truth, dipoles), dipole_colours(dipoles.dipole.values.tolist())
    figure = style.new_figure(2.35 + 0.15 * -(-(len(table) + 1) // 3))
    glass = Glass(figure.add_subplot(), dipoles.outline_mm.values)
    for place, direction, colour in zip(
        dipoles.position_mm, dipoles.direction, colours.values(), strict=True
    ):
        glass.dipole(place.values, direction.values, colour)
    glass.mark(truth.position_mm.values, "+", color=style.INK, ms=7, mew=0.6)
    entries = [Line2D([], [], color=colour, marker="o", ms=4) for colour in colours.values()]
    labels = [f"{row.dipole}: {row.error_mm:.1f} mm from {row.generator}" for row in table.itertuples()]
    cross = Line2D([], [], color=style.INK, marker="+", ms=7, mew=0.6, ls="")
    figure.legend([*entries, cross], [*labels, "Simulated generator"], loc="outside lower center", ncols=3)
    return Drawing(figure, table)
