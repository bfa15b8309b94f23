"""Group evidence against half-life (Fig 11B of Gijsen et al. 2021)."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from pipeline.figures.erp.tests import describe_p
from pipeline.figures.erp.waves import span_label
from pipeline.figures.plate import Drawing, Plate, Skipped
from pipeline.figures.style import GREY, INK, READOUT_COLOURS, log_scale, new_figure, panel
from pipeline.results import Results

TITLE = "Timescale of integration"
MARGIN = 20
"""The drop in group log evidence that the paper marks."""
STRONG = 3
"""A log Bayes factor under this, at the best half-life, leaves no effect to time."""
PER_FIGURE = 3


def plates(results: Results) -> Iterator[Plate | Skipped]:
    curves = results.dataset("timescale")
    if curves is None or "skipped" in curves.attrs:
        yield Skipped(TITLE, "No window is given under `timescale`." if curves is None else curves.skipped)
        return
    for name, reason in zip(curves.window.values, curves.reason.values, strict=True):
        if reason:
            yield Skipped(f"Timescale in {name}", reason)
    names = _fitted(curves)
    for start in range(0, len(names), PER_FIGURE):
        places = {name: _place(results, name) for name in names[start : start + PER_FIGURE]}
        yield Plate(
            f"timescale-{1 + start // PER_FIGURE}" if start else "timescale",
            "Evidence against half-life",
            "Top: the log Bayes factor against the null, averaged over the window's cells and summed over "
            f"subjects. The grey line lies {MARGIN} below the peak, and ∞ is no forgetting. Bottom: each "
            "subject's best half-life.",
            partial(_draw, curves, places),
        )


def findings(results: Results) -> list[str]:
    curves = results.dataset("timescale")
    if curves is None or "skipped" in curves.attrs:
        return []
    sentences, timed = [], []
    for name in _fitted(curves):
        own = curves.sel(window=name)
        where = f"In {name} ({_place(results, name)})"
        group = own.group_log_bayes_factor
        if group.max() < STRONG:
            sentences.append(f"{where}, {own.model.item()} does not beat the null at any half-life.")
            continue
        timed.append(name)
        near = own.half_life[group >= group.max() - MARGIN].values
        p = own.p_forgetting.item()
        test = "" if np.isnan(p) else f" Forgetting against none, over subjects: {describe_p(p)}."
        sentences.append(
            f"{where}, {own.model.item()} fits best with {_describe(own.group_half_life.item())}; half-lives "
            f"from {_number(near.min())} to {_number(near.max())} come within {MARGIN} of its log "
            f"evidence.{test}"
        )
    for first, second in combinations(timed, 2):
        if np.isfinite(p := curves.p_paired.sel(window=first, other_window=second).item()):
            verdict = "differ" if p <= 0.05 else "do not differ significantly"
            sentences.append(
                f"Subjects' best half-lives {verdict} between {first} and {second} ({describe_p(p)}, "
                "uncorrected)."
            )
    return sentences


def methods(results: Results) -> str:
    if not results.settings.timescale:
        return ""
    return (
        "For timescales, log Bayes factors at each forgetting rate were averaged over a window's cells and "
        "summed over subjects. Forgetting was tested by a one-sided t-test on each subject's gain over no "
        "forgetting at the rate that fitted the other subjects best. Windows were compared by paired t-tests "
        "on the logarithms of the subjects' best rates."
    )


def _fitted(curves: xr.Dataset) -> list[str]:
    return curves.window.values[curves.reason.values == ""].tolist()


def _place(results: Results, name: str) -> str:
    window = results.settings.timescale[name]
    channels = ", ".join(window.channels) if len(window.channels) <= 3 else f"{len(window.channels)} channels"
    return f"{window.dipole or channels}, {span_label(*window.window_s)}"


def _number(half_life: float) -> str:
    return "∞" if np.isinf(half_life) else f"{half_life:.{0 if half_life >= 10 else 1}f}"


def _describe(half_life: float) -> str:
    return "no forgetting" if np.isinf(half_life) else f"a half-life of {_number(half_life)} stimuli"


def _draw(curves: xr.Dataset, places: dict[str, str]) -> Drawing:
    figure = new_figure(2.8, width=max(3.5, 2.4 * len(places)))
    grid = figure.subplots(2, len(places), sharex="col", squeeze=False, height_ratios=(3, 1))
    tables = []
    for letter, (name, place), (top, bottom) in zip("ABC", places.items(), grid.T, strict=False):
        own = curves.sel(window=name).dropna("tau", subset=["group_log_bayes_factor"])
        _draw_window(top, bottom, own)
        panel(top, letter, f"{name}: {own.model.item()}\n{place}")
        tables += [
            pd.DataFrame(
                {"half_life": own.half_life, "group_log_bayes_factor": own.group_log_bayes_factor}
            ).assign(window=name),
            pd.DataFrame({"subject": own.subject, "half_life": own.best_half_life}).assign(window=name),
        ]
    grid[0, 0].set_ylabel("Group log Bayes factor")
    grid[1, 0].set_ylabel("Subjects")
    return Drawing(figure, pd.concat(tables)[["window", "subject", "half_life", "group_log_bayes_factor"]])


def _draw_window(top: Axes, bottom: Axes, own: xr.Dataset) -> None:
    colour = READOUT_COLOURS.get(own.model.item().rsplit("-", 1)[-1], INK)
    half_life, group = own.half_life.values, own.group_log_bayes_factor.values
    finite = np.isfinite(half_life)
    shortest, longest = half_life[finite].min(), half_life[finite].max()
    infinity = 5 * longest
    top.plot(half_life[finite], group[finite], color=colour, lw=1.3)
    top.plot(np.full(np.sum(~finite), infinity), group[~finite], "o", color=colour)
    top.axhline(group.max() - MARGIN, color=GREY, lw=0.6)
    peak = min(own.group_half_life.item(), infinity)
    top.annotate(_number(own.group_half_life.item()), (peak, group.max()), (3, 3), textcoords="offset points")
    top.margins(y=0.12)

    edges = np.geomspace(shortest / 1.01, longest * 1.01, 26)
    best = own.best_half_life.values
    bottom.stairs(np.histogram(best[np.isfinite(best)], edges)[0], edges, fill=True, color=colour)
    bottom.stairs([np.isinf(best).sum()], [infinity / 1.2, infinity * 1.2], fill=True, color=colour)
    for axes in (top, bottom):
        axes.axvline(peak, color=INK, lw=0.5, ls=":")
    log_scale(bottom, "x")
    ticks = [tick for tick in 10.0 ** np.arange(-1, 7) if shortest <= tick <= longest]
    ticks = (ticks if len(ticks) > 1 else [shortest, longest]) + [np.inf] * int(not finite.all())
    bottom.set_xticks(np.minimum(ticks, infinity), [_number(tick).removesuffix(".0") for tick in ticks])
    bottom.minorticks_off()
    bottom.locator_params(axis="y", nbins=2, integer=True)
    bottom.set(
        xlabel="Half-life (stimuli)", xlim=(shortest / 1.3, 1.5 * (longest if finite.all() else infinity))
    )
