"""Topographies of the leading readout in time windows, with its weights (the paper's Fig 10D)."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.sparse.csgraph import connected_components

from pipeline.figures import style
from pipeline.figures.maps_space import Peak, Space, Verdict, measure, path_statistic
from pipeline.figures.plate import Drawing
from pipeline.figures.scalp import Scalp
from pipeline.report.settings import Report

_PAPER_CAP = 64
_COLUMNS = 7
_STEP = 2.5
_SMALL = 0.5
"""A weight map's radius, where a large head's is 1."""


class Window(NamedTuple):
    """A comparison averaged over some samples. Arrays have one value for each channel."""

    start_ms: float
    end_ms: float
    samples: np.ndarray
    leader: np.ndarray
    probability: np.ndarray
    coloured: np.ndarray


def cluster_size(size: int, scalp: Scalp) -> int:
    """A size meant for 64 channels, on this cap."""
    return min(size, -(-size * int(scalp.placed.sum()) // _PAPER_CAP)) if scalp.is_dense else 1


def in_clusters(members: np.ndarray, neighbours: np.ndarray, size: int) -> np.ndarray:
    """Which `members` lie in a connected group of at least `size` of them."""
    _, group = connected_components(neighbours & members & members[:, None], directed=False)
    return members & (np.bincount(group)[group] >= size)


def windows(space: Space, name: str, scalp: Scalp, settings: Report, *, gated: bool = True) -> list[Window]:
    """The windows that hold a cluster; or, not `gated`, late-length windows from the stimulus on."""
    found = space.comparisons[name]
    late, short, long = (
        1000 * s for s in (settings.late_from_s, settings.early_window_s, settings.late_window_s)
    )
    short = short if gated else long
    # Rounded, so that a sample on a boundary starts a window whatever its floating-point error.
    ms = space.ms.round(6)
    starts = np.where(ms < late, ms // short * short, late + (ms - late) // long * long)
    kept = []
    for start in np.unique(starts if gated else starts[ms >= min(0, ms[-1])]):
        samples, is_early = np.flatnonzero(starts == start), start < late
        mean = found.probability.values[..., samples].mean(axis=-1)
        leader, probability = mean.argmax(axis=0), mean.max(axis=0)
        coloured = np.ones(len(leader), dtype=bool)
        if gated:
            size = cluster_size(settings.early_cluster if is_early else settings.late_cluster, scalp)
            passed = (found.shown.values[:, samples].mean(axis=1) >= 0.5) & (probability > 0.5)
            clusters = [in_clusters(passed & (leader == k), scalp.neighbours, size) for k in range(len(mean))]
            coloured = np.any(clusters, axis=0)
        if coloured.any():
            end = min(start + short, late) if is_early else start + long
            kept.append(Window(start, end, samples, leader, probability, coloured))
    return kept


def _supporting(space: Space, name: str, window: Window, option: int) -> Peak:
    """The one model whose weights go with a cluster, since a map that mixed models would mean nothing."""
    found, cells = space.comparisons[name], np.zeros(space.evidence.shape[1:], dtype=bool)
    cells[np.ix_(window.coloured & (window.leader == option), window.samples)] = True
    cells &= found.shown.values | ~(cells & found.shown.values).any()
    verdict = Verdict(readout=str(found.option.values[option]))
    if "path" in found:
        paths = Counter(zip(found.learner.values[cells], path_statistic(found)[cells], strict=True))
        on_path = Verdict(*paths.most_common(1)[0][0], verdict.readout)
        verdict = on_path if len(space.models(on_path)) else verdict
    return space.peak(verdict, cells)


def _paler(colour: str, opacity: float) -> str:
    return to_hex(tuple(1 - opacity * (1 - np.array(to_rgb(colour)))))


def draw_readouts(space: Space, name: str, settings: Report) -> Drawing:
    """Large heads for the leading readout in each window, and small ones beneath for each cluster's weights."""
    found, scalp = space.comparisons[name], Scalp(space.summary.position)
    options, threshold = found.option.values.tolist(), found.attrs["threshold"]
    colours = space.colours(options)
    # A learner with one readout gives it probability 1, which is no evidence for it.
    alone = [learner for learner in space.learners if len(space.choices(Verdict(learner), "readout")) == 1]
    contested = ~np.isin(found.learner.values, alone) if "learner" in found else np.ones_like(found.shown)
    clustered = windows(space, name, scalp, settings)
    drawn = clustered or windows(space, name, scalp, settings, gated=False)
    peaks = [
        {k: _supporting(space, name, window, k) for k in np.unique(window.leader[window.coloured])}
        if clustered
        else {(k := window.leader[window.probability.argmax()]): _supporting(space, name, window, k)}
        for window in drawn
    ]
    weights = {
        (index, option): space.summary.weight.values[peak.model][:, window.samples].mean(axis=1)
        for index, window in enumerate(drawn)
        for option, peak in peaks[index].items()
    }
    limit = max(float(np.abs(weight).max()) for weight in weights.values()) or 1.0

    head, small_head = 1.85 - scalp.bottom, (1.2 - scalp.bottom) * _SMALL + 0.62
    stacks = [max(map(len, peaks[row : row + _COLUMNS])) for row in range(0, len(drawn), _COLUMNS)]
    tops = np.cumsum([0.0 if clustered else 0.5, *(head + stack * small_head + 0.1 for stack in stacks)])
    inch = style.PAGE_WIDTH / (_COLUMNS * _STEP)
    height = tops[-1] * inch + 0.55
    figure = style.new_figure(height, constrained=False)
    small, large = (figure.add_axes((0, 0.55 / height, 1, 1 - 0.55 / height)) for _ in range(2))
    margin = max(0, _COLUMNS - len(drawn)) / 2
    tables = []
    for index, window in enumerate(drawn):
        x, top = (margin + index % _COLUMNS + 0.5) * _STEP, -tops[index // _COLUMNS]
        at = (x, top - 1.7)
        span = f"{window.start_ms:g} to {window.end_ms:g} ms".replace("-", "−")
        large.text(x, top - 0.42, span, ha="center", weight="bold", size=6.5)
        # Pale and without marks when ungated, so that it cannot pass for a result.
        chance = 1 / len(options)
        opacity = (
            window.coloured if clustered else 0.6 * np.maximum(window.probability - chance, 0) / (1 - chance)
        )
        fills = [_paler(colours[k], a) if a else None for k, a in zip(window.leader, opacity, strict=True)]
        scalp.categorical(large, fills, at=at)
        marked = window.coloured & (window.probability > threshold) & bool(clustered)
        marked &= contested[:, window.samples].all(axis=1)
        scalp.mark(large, marked, at=at, size=float(np.clip(18 / np.sqrt(len(fills)), 1.1, 3.5)))
        if not scalp.is_dense and len(fills) < 16:
            scalp.label(large, space.channels, at=at, size=4.5)
        for level, (option, peak) in enumerate(peaks[index].items()):
            y, weight = top - head - level * small_head - 1.15 * _SMALL, weights[index, option]
            scale = scalp.continuous(small, weight, at=(x / _SMALL, y / _SMALL), limits=(-limit, limit))
            agreeing = int(space.summary.agreeing.values[peak])
            note = (
                f"{space.model_name(peak)}\n{agreeing}/{space.n_subjects} at {space.channels[peak.channel]}"
            )
            large.text(x, y + scalp.bottom * _SMALL - 0.07, note, ha="center", va="top", size=5.5)
            tables.append(
                pd.DataFrame(
                    {
                        "start_s": window.start_ms / 1000,
                        "end_s": window.end_ms / 1000,
                        "channel": space.channels,
                        "leader": np.array(options)[window.leader],
                        "probability": window.probability,
                        "in_cluster": window.coloured & bool(clustered),
                        "marked": marked,
                        "model": space.summary.model.values[peak.model],
                        "weight": weight,
                        "peak_time_s": space.ms[peak.time] / 1000,
                        "agreeing_at_peak_time": space.summary.agreeing.values[peak.model, :, peak.time],
                    }
                )
            )
    for axes, size in ((large, 1), (small, _SMALL)):
        axes.set(xlim=(0, _COLUMNS * _STEP / size), ylim=(-tops[-1] / size, 0))

    handles: list[Patch | Line2D] = [Patch(fc=c, label=o) for o, c in zip(options, colours, strict=True)]
    if clustered:
        label = f"{measure(found)} > {threshold:g}"
        handles.append(Line2D([], [], ls="", marker="o", mfc="white", mec=style.INK, mew=0.4, label=label))
    else:
        warning = f"No cluster passes. Ungated {measure(found)}: not a result."
        large.text(_COLUMNS * _STEP / 2, -0.35, warning, ha="center", style="italic", size=7.5)
    figure.legend(
        handles=handles, loc="center left", bbox_to_anchor=(0.01, 0.3 / height), ncols=4, columnspacing=1.2
    )
    bar = figure.add_axes((0.8, 0.36 / height, 0.17, 0.07 / height))
    figure.colorbar(scale, bar, orientation="horizontal", label="Mean weight (z-scored)")
    return Drawing(figure, pd.concat(tables).round(6))
