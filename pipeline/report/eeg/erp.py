"""Event-related potentials and mismatch responses (Figs 6 and 7 of Gijsen et al. 2021)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from pipeline.analysis.erp.highlights import peak_windows, significant_trends, strongest, with_channels
from pipeline.core.cells import cells_of
from pipeline.figures.erp.tests import draw_peaks, draw_tests
from pipeline.figures.erp.waves import draw_waves
from pipeline.figures.labels import band_label, describe_p, span_label, these_subjects, unit_symbol
from pipeline.report.eeg.channel_types import for_each_type
from pipeline.report.eeg.power import contrast_figures
from pipeline.report.section import NamedFigure, Section, Skipped
from pipeline.report.words import listed
from pipeline.results import Results

TITLE = "Event-related potentials"

_PRESENT = {
    "stimulus": "A stimulus effect is present",
    "mismatch": "A mismatch response is present",
    "train length": "The response changes with the length of the train of repeats",
    "interaction": "The mismatch response changes with the length of the train that the deviant ends",
}
_ABSENT = {"stimulus": "No stimulus effect was found", "mismatch": "No mismatch response was found"}
_DEVIANTS = {
    "roving": "any stimulus that ends a train of two or more",
    "oddball": "a rare stimulus that follows the standard",
}


def section(results: Results) -> Section:
    if results.settings.measure:
        return Section(TITLE)
    heading = "Power by stimulus" if results.spaces[""].whole else TITLE
    return Section(heading, list(figures(results)), findings(results), methods(results))


def figures(results: Results) -> Iterator[NamedFigure | Skipped]:
    erp = results.dataset("erp")
    if erp is None or "skipped" in erp.attrs:
        yield Skipped(TITLE, "They were not computed." if erp is None else erp.attrs["skipped"])
        return
    cells, given = cells_of(erp), results.settings.erp.windows_s
    if len(cells.time) == 1:
        yield Skipped("Waveforms", "These data have no time course.")
        return
    if cells.frequency is not None:
        yield from contrast_figures(erp)
        return
    yield from for_each_type(cells, partial(_waves, erp, ["all"], given))
    if erp.no_mismatch:
        yield Skipped("Mismatch response", erp.no_mismatch)
    else:
        yield from for_each_type(cells, partial(_waves, erp, ["standard", "deviant", "mismatch"], given))
    if erp.p_value.isnull().all():
        reason = "There is nothing to contrast, or too few subjects or trials to reach erp.alpha."
        yield Skipped("Tests of the ERPs", reason)
        return
    yield from for_each_type(cells, partial(_tests, erp))
    if "peak" in erp.dims:
        yield from for_each_type(cells, partial(_peaks, erp))
    elif erp.p_value.sel(contrast="mismatch").notnull().any():
        yield Skipped("Mismatch peaks and train length", "The mismatch response has no significant peak.")


def _waves(
    erp: xr.Dataset, conditions: list[str], given: list[tuple[float, float]], rows: np.ndarray
) -> NamedFigure:
    erp = with_channels(erp, rows)
    averaged = "subjects count equally" if erp.tested_over == "subjects" else "subjects count by their trials"
    layout = (
        f"(A) Every channel; {averaged}. (B) The named channels"
        f"{', ± 1 standard error over subjects' if erp.waveform_error.notnull().any() else ''}. "
        f"(C) Topographies in the grey windows{'' if given else ', the peaks of global field power'}."
    )
    draw = partial(draw_waves, erp, conditions, given or peak_windows(erp, conditions[-1]))
    if conditions == ["all"]:
        return NamedFigure(
            "erp-grand-average", "Grand average", f"The response to all kept stimuli. {layout}", draw
        )
    caption = f"Deviants minus the standards just before them. A deviant is {_DEVIANTS[erp.design]}. {layout}"
    return NamedFigure("erp-mismatch", "Mismatch response", caption, draw)


def _tests(erp: xr.Dataset, rows: np.ndarray) -> NamedFigure | None:
    if (erp := with_channels(erp, rows)).p_value.isnull().all():
        return None
    return NamedFigure(
        "erp-tests",
        "Tests of the ERPs",
        f"F-maps of the single-trial GLMs, tested {_scope(erp)}. Train length is the linear trend shared by "
        "standards and deviants, and the interaction the difference between their trends. Left: the largest "
        f"F over channels, shaded where family-wise p ≤ {erp.alpha:g}. Right: F at its peak, with dots on "
        "significant channels.",
        partial(draw_tests, erp),
    )


def _peaks(erp: xr.Dataset, rows: np.ndarray) -> NamedFigure | None:
    if not (erp := with_channels(erp, rows)).sizes["peak"]:
        return None
    return NamedFigure(
        "erp-train-length",
        "Mismatch peaks and train length",
        f"Top: F of deviants against standards around each significant peak, tested {_scope(erp)}; dots "
        "mark channels that are significant there. Bottom: GLM estimates at the peak, ± 1 standard "
        "error, by the length of the train that the deviant ends. Lines are linear trends, solid and "
        f"starred where p ≤ {erp.alpha:g}, uncorrected.",
        partial(draw_peaks, erp),
    )


def findings(results: Results) -> list[str]:
    erp = results.dataset("erp")
    if erp is None or "skipped" in erp.attrs:
        return []
    sentences = []
    for effect, present in _PRESENT.items():
        if (peak := strongest(erp, effect)) is None:
            continue
        test = f"family-wise {describe_p(peak.p_value.item())}, tested {_scope(erp)}"
        if peak.p_value <= erp.alpha:
            sentences.append(f"{present}{_size(erp, effect, peak)}.\nF = {peak.f_value.item():.1f}, {test}.")
        elif effect in _ABSENT:
            sentences.append(f"{_ABSENT[effect]}.\nLowest {test}.")
    if "peak" in erp.dims and len(trends := significant_trends(erp)):
        each = [
            f"{row.role}s{_place(erp, row.channel, row.time, getattr(row, 'frequency', None))} "
            f"({_amount(erp, row.channel, row.slope)} for each repeat, {describe_p(row.p)})"
            for row in trends.itertuples()
        ]
        sentences.append(
            f"Where the mismatch is clearest, train length changes the response to {listed(each)}.\n"
            "These trends are not corrected for the number of peaks."
        )
    return sentences


def _place(erp: xr.Dataset, channel: Any, time: Any, hz: Any) -> str:
    """With a leading space, or empty where there is only one place."""
    parts = [channel] * (erp.sizes["channel"] > 1) + [span_label(time, time)] * (erp.sizes["time"] > 1)
    parts += [] if hz is None else [band_label(cells_of(erp), hz)]
    return f" at {', '.join(parts)}" * bool(parts)


def _amount(erp: xr.Dataset, channel: Any, value: Any) -> str:
    cells = cells_of(erp)
    return f"{value:+.3g} {unit_symbol(cells.units[cells.channels.index(channel)])}".replace("-", "−").strip()


def _size(erp: xr.Dataset, effect: str, peak: xr.Dataset) -> str:
    channel = peak.channel.item()
    amount = _amount(erp, channel, peak.estimate.item())
    what = {"stimulus": peak.contrast.item(), "mismatch": "deviant − preceding standard"}.get(effect)
    size = f"{what}: {amount}" if what else f"{amount} for each repeat"
    only = f", in {_whom(erp)} only" * (erp.tested_over != "subjects")
    place = _place(erp, channel, peak.time.item(), peak.get("frequency"))
    return f"{', most clearly' * bool(place)}{place} ({size}){only}"


def methods(results: Results) -> str:
    erp, settings = results.dataset("erp"), results.settings.erp
    if erp is None or "skipped" in erp.attrs:
        return ""
    units = "subjects' estimates" if erp.tested_over == "subjects" else "the scores of blocks of trials"
    contrasts = "contrasts, " * ("corrected_over" in erp.attrs)
    contrasts += "frequencies, " * ("frequency" in erp.dims)
    mismatch = (
        f"A deviant was {_DEVIANTS[erp.design]}, and its standard the stimulus just before. A single-trial "
        f"general linear model crossed this role with train length (up to {settings.longest_train} or "
        f"more), with run{' and stimulus' if erp.design == 'roving' else ''} as nuisance. "
    )
    return (
        f"{'' if erp.no_mismatch else mismatch}The stimulus effect was estimated from all kept trials, with "
        f"run as nuisance. Each contrast was tested {_scope(erp)} by flipping the signs of {units} (up to "
        f"about {settings.n_permutations:,} permutations), and corrected over all {contrasts}channels and "
        f"post-stimulus times by the maximum statistic (Nichols & Holmes 2002) at α = {erp.alpha:g}."
    )


def _scope(erp: xr.Dataset) -> str:
    return "over subjects" if erp.tested_over == "subjects" else f"over trials ({_whom(erp)} only)"


def _whom(erp: xr.Dataset) -> str:
    return these_subjects(erp.n_subjects.max().item())
