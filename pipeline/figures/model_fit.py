"""An effect's responses, with its model's prediction over them."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pipeline.figures import style
from pipeline.figures.drawing import Drawing
from pipeline.figures.labels import unit_symbol

_MEASURES = {"model": "Model", "ceiling": "Last four\nstimuli", "missed": "Missed"}
_MODEL = style.PALETTE[1]
_SHIFT = 0.16
"""How far the prediction stands from the response in the tree."""


def draw_model_fit(effect: xr.Dataset) -> Drawing:
    """The response by the last stimuli and by the size of each term, and the variance explained."""
    figure = style.new_figure(2.7, constrained=False)
    places = [(0.075, 0.36), (0.51, 0.24), (0.83, 0.16)]
    tree, bins, shares = (figure.add_axes((left, 0.15, width, 0.75)) for left, width in places)
    tables = [_tree(tree, effect), _bins(bins, effect), _shares(shares, effect)]
    unit = unit_symbol(effect.slope_unit.item())
    tree.set_ylabel(f"Response ({unit})".removesuffix(" ()"))
    keys = [
        Line2D([], [], color=style.INK, marker="o", label="Data"),
        Line2D([], [], color=_MODEL, marker="o", mfc="white", label="Model"),
    ]
    tree.legend(handles=keys, loc="upper left", borderaxespad=0.2)
    style.panel(tree, "A", "By the last stimuli")
    style.panel(bins, "B", effect.leading_model.item())
    style.panel(shares, "C", "Variance (%)")
    return Drawing(figure, pd.concat(tables, ignore_index=True))


def _table(effect: xr.Dataset, prefix: str) -> pd.DataFrame:
    names = [str(name) for name in effect.data_vars if str(name).startswith(prefix)]
    table = effect[names].reset_coords(drop=True).to_dataframe()
    return table.rename(columns=lambda name: name.removeprefix(prefix)).dropna(subset="response")


def _tree(axes: Axes, effect: xr.Dataset) -> pd.DataFrame:
    table = _table(effect, "tree_")
    depth = table.index.str.len().to_numpy()
    for column, colour, shift in ("prediction", _MODEL, -_SHIFT), ("response", style.INK, 0):
        for name in table.index[depth > 1]:
            ends = np.array([len(name) - 1, len(name)]) + shift
            axes.plot(ends, table[column][[name[1:], name]], color=colour, lw=0.6)
    axes.plot(depth - _SHIFT, table.prediction, "o", color=_MODEL, mfc="white")
    axes.errorbar(depth, table.response, table.error, fmt="o", color=style.INK, lw=0.6)
    gap = 0.05 * np.ptp(axes.get_ylim())
    for length in np.unique(depth):
        own = table.response[depth == length].sort_values()
        steps = gap * np.arange(len(own))
        # Labels move apart from both ends, so that none covers another.
        up = np.maximum.accumulate(own.to_numpy() - steps)
        down = np.minimum.accumulate((own.to_numpy() - steps)[::-1])[::-1]
        for name, height in zip(own.index, (up + down) / 2 + steps, strict=True):
            behind = {"fc": "white", "ec": "none", "pad": 0.4, "alpha": 0.8}
            axes.text(length + 0.08, height, name, size=6, va="center", bbox=behind)
    axes.set(xticks=np.unique(depth), xlim=(0.7, depth.max() + 0.55), xlabel="Stimuli taken into account")
    return table.reset_index().assign(panel="tree")


def _bins(axes: Axes, effect: xr.Dataset) -> pd.DataFrame:
    table, names = _table(effect, "bin_").reset_index(), effect.term_name.to_series()
    several = table.term.nunique() > 1
    colours = style.colours(names)
    for term, own in table.groupby("term"):
        # Terms have different units, so several share the axis by rank.
        x, colour = (own["bin"], colours[names[term]]) if several else (own.value, None)
        axes.plot(x, own.prediction, color=colour or _MODEL)
        axes.errorbar(
            x, own.response, own.error, fmt="o", color=colour or style.INK, lw=0.6, label=names[term]
        )
    axes.set_xlabel("Bin of each term, low to high" if several else f"{names[1] or 'Regressor'}, in bins")
    if several:
        axes.legend()
    return table.assign(term=table.term.map(names), panel="bins")


def _shares(axes: Axes, effect: xr.Dataset) -> pd.DataFrame:
    table = effect[["variance", "variance_low", "variance_high"]].reset_coords(drop=True).to_dataframe()
    percent, x = 100 * table, np.arange(len(table))
    axes.bar(x, percent.variance, 0.7, color=[_MODEL, style.GREY, style.LIGHT_GREY])
    axes.vlines(x, percent.variance_low, percent.variance_high, color=style.INK, lw=0.8)
    axes.axhline(0, color=style.GREY, lw=0.5)
    axes.set_xticks(x, [_MEASURES[name] for name in table.index], size=6)
    return table.reset_index().assign(panel="variance")
