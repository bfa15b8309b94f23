"""Comparisons as channel-by-time maps (the paper's Figs 10A-C, S4 and S6), and as a chart of regions."""

import textwrap
from string import ascii_uppercase

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from pipeline.analysis.selection.winners import Space, above_threshold
from pipeline.figures import style
from pipeline.figures.drawing import Drawing
from pipeline.figures.labels import measure, title
from pipeline.figures.maps.colours import option_colours
from pipeline.figures.maps.grid import Grid, legend_below, tidy

_PALE = 0.3
"""Opacity of an option that leads, with certainty, where nothing is reported."""
_NULL = "#b4bac2"
_SYMBOLS = {"exceedance": "φ", "protected_exceedance": "protected φ", "expected_frequency": "⟨r⟩"}


def _rule(comparison: xr.Dataset) -> str:
    name = comparison.attrs["measure"]
    symbol = _SYMBOLS.get(name, "P")
    scope = ", fixed effects" if name == "fixed_effects" else ""
    return f"{symbol} > {comparison.attrs['threshold']:g}{scope}"


def _chosen(comparison: xr.Dataset) -> dict[str, xr.DataArray]:
    """For power, where along the dimension that is not drawn each point comes from."""
    return {
        name: comparison[name] for name in ("best_frequency", "best_channel") if name in comparison.coords
    }


def draw_overview(space: Space) -> Drawing:
    """A panel for each comparison: the reported option in full colour, and ungated leaders pale."""
    grid = Grid(space.summary)
    most = max(found.sizes["option"] for found in space.comparisons.values())
    figure, panels = grid.panels(len(space.comparisons), extra=0.4 + 0.07 * most)
    tables = []
    for index, (axes, (name, found)) in enumerate(zip(panels, space.comparisons.items(), strict=True)):
        options, winner = found.option.values.tolist(), found.winner.values
        colours, lead = option_colours(space, options), found.probability.max("option")
        reported = space.winners(name) != ""
        chance = 1 / len(options)
        graded = np.maximum(lead.values - chance, 0) / (1 - chance)
        opacity = np.where(reported, 1, _PALE * (above_threshold(found) if reported.any() else graded))
        colours = [_NULL if o == "null" else c for o, c in zip(options, colours, strict=True)]
        grid.image(axes, np.clip(1 - opacity[..., None] * (1 - to_rgba_array(colours)[winner, :3]), 0, 1))
        style.panel(axes, ascii_uppercase[index % 26], title(name))
        handles = [
            Patch(color=colour, label=space.label(option))
            for option, colour in zip(options, colours, strict=True)
        ]
        none = "" if reported.any() else "\nnone passes; pale is ungated"
        legend_below(axes, handles, title=_rule(found) + none)
        leader = lead.copy(data=np.array(options)[winner])
        cells = {"leader": leader, "probability": lead, "reported": lead.copy(data=reported)}
        tables.append(tidy(cells | _chosen(found), ["channel", "time"]).assign(comparison=name))
    return Drawing(figure, pd.concat(tables).set_index("comparison").reset_index())


def draw_comparison(space: Space, name: str) -> Drawing:
    """Every option's probability without a threshold, outlined where it is reported."""
    found, grid = space.comparisons[name], Grid(space.summary)
    figure, panels = grid.panels(found.sizes["option"])
    reported = found.probability.copy(data=found.option.values[:, None, None] == space.winners(name))
    for index, (axes, option) in enumerate(zip(panels, found.option.values, strict=True)):
        image = grid.image(axes, found.probability.values[index], vmin=0, vmax=1, cmap=style.PROBABILITY)
        grid.outline(axes, reported.values[index])
        axes.set_title(space.label(option))
    bar = figure.colorbar(image, ax=panels, fraction=0.03, pad=0.015, aspect=30)
    bar.set_label(textwrap.fill(measure(found).capitalize(), 26))
    bar.ax.axhline(found.attrs["threshold"], color="black", lw=0.6)
    cells = {"probability": found.probability, "reported": reported}
    return Drawing(figure, tidy(cells | _chosen(found), ["option", "channel", "time"]))


def draw_regions(space: Space) -> Drawing:
    """A row for each region and a column for each option, in blocks by comparison."""
    rows, count = np.arange(len(space.channels)), len(space.comparisons)
    figure = style.new_figure(-(-count // 4) * (1.2 + 0.25 * len(rows)))
    tables = []
    for index, (name, found) in enumerate(space.comparisons.items()):
        axes = figure.add_subplot(-(-count // 4), min(count, 4), index + 1)
        options, probability = found.option.values, found.probability.isel(time=0, drop=True)
        reported = probability.copy(data=options[:, None] == space.winners(name)[:, 0])
        axes.imshow(probability.T, vmin=0, vmax=1, cmap=style.PROBABILITY, aspect="auto")
        for (option, region), value in np.ndenumerate(probability.values):
            box = {"fc": "white", "lw": 0.8, "pad": 1.5} if reported.values[option, region] else None
            text = f"{value:.3f}"
            axes.text(option, region, text, ha="center", va="center", size=6, bbox=box)
        axes.set_xticks(range(len(options)), map(space.label, options), rotation=30, ha="right")
        labelled = index % 4 == 0
        axes.set_yticks(rows if labelled else [], space.channels if labelled else [])
        axes.set(title=title(name), xlabel=_rule(found))
        axes.spines[:].set_visible(False)
        table = tidy({"probability": probability, "reported": reported}, ["option", "channel"])
        tables.append(table.rename(columns={"channel": space.noun}).assign(comparison=name))
    return Drawing(figure, pd.concat(tables).set_index("comparison").reset_index())
