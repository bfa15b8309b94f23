"""The signed maps that the config asks for."""

from functools import partial

import numpy as np
import xarray as xr

from pipeline.analysis.slopes.group import peak_of
from pipeline.core.cells import cells_of
from pipeline.figures.labels import describe_p, rounded, signed, these_subjects, unit_symbol
from pipeline.figures.slopes import draw_slopes
from pipeline.report.eeg.channel_types import for_each_type
from pipeline.report.section import Item, NamedFigure, Section
from pipeline.results import Results

TITLE = "Slopes"


def section(results: Results) -> Section:
    slopes = results.dataset("slopes")
    if slopes is None:
        return Section(TITLE)
    if "skipped" in slopes.attrs:
        return Section(TITLE, warnings=[f"Slopes could not be mapped. {slopes.attrs['skipped']}"])
    items: list[Item] = []
    findings, warnings = [], []
    for number, name in enumerate(slopes.term.values.tolist(), 1):
        if (term := slopes.sel(term=name)).p_value.isnull().all():
            warnings.append(
                f"{name} has no slope: it hardly varies, or is too like the covariates or other terms."
            )
            continue
        findings.append(_finding(term))
        items += for_each_type(cells_of(term), partial(_figure, term, number))
    return Section(TITLE, items, findings, _methods(slopes, results), warnings)


def _at_value(term: xr.Dataset) -> str:
    parameter, value = term.parameter.item().replace("_", " "), term.parameter_value.item()
    return f" ({'no forgetting' if np.isinf(value) else f'{parameter} {value:.3g}'})" * bool(parameter)


def _finding(term: xr.Dataset) -> str:
    peak, name = peak_of(term), term.term.item()
    p = f"family-wise {describe_p(peak.p_value.item())}"
    p += f"; {these_subjects(term.sizes['subject'])} only" * (term.flipped != "subjects")
    if peak.p_value > term.alpha:
        return f"No slope of {name} was found ({'lowest ' * (term.slope.size > 1)}{p})."
    place = [peak.channel.item()] * (term.sizes["channel"] > 1)
    place += [f"{peak.frequency.item():.3g} Hz"] if "frequency" in term.dims else []
    place += [f"{signed(1000 * peak.time.item())} ms"] * (term.sizes["time"] > 1)
    slope, low, high = (rounded(peak[f"slope{end}"].item()) for end in ("", "_low", "_high"))
    size = f"{slope} {unit_symbol(peak.unit.item())}".strip()
    size += f" for each {term.per.item()}" * (term.per.item() != "difference")
    where = f"At {', '.join(place)}, the" if place else "The"
    early = " That is before the stimulus, so it is no response to it." * bool(peak.time < 0)
    return (
        f"{where} slope of {name}{_at_value(term)} is {size} (95% interval {low} to {high}; "
        f"t = {signed(peak.t_value.item(), 1)}, {p}).{early}"
    )


def _figure(term: xr.Dataset, number: int, rows: np.ndarray) -> NamedFigure:
    own = term.isel(channel=rows)
    caption = "Each subject's slope, over the group's 95% interval."
    if own.sizes["time"] > 1:
        caption = "The slope at the peak's channel, with each time's own 95% interval."
    if len(rows) > 1:
        caption = f"A: {caption} B: The slope at every channel."
        caption += " C: t everywhere, pale where it does not pass." * (own.sizes["time"] > 1)
    caption += f" Dots mark a family-wise p of {term.alpha:g} or less." * (own.slope.size > 1)
    title = f"The slope of {term.term.item()}{_at_value(term)}"
    return NamedFigure(f"slopes-{number}", title, caption, partial(draw_slopes, own, peak_of(own)))


def _methods(slopes: xr.Dataset, results: Results) -> str:
    flipped = "subjects' slopes" if slopes.flipped == "subjects" else "blocks of trials (Hemerik et al. 2020)"
    return (
        "Signed slopes were estimated by least squares in each subject, beside the run, the stimulus, a "
        "smooth drift for each stimulus, the overlapping neighbours and their terms, and any further "
        f"covariates. They were tested by flipping the signs of {flipped}, up to "
        f"{results.settings.slopes.n_permutations:,} times, at a family-wise α of {slopes.alpha:g} over all "
        "terms, points and parameter values tried (up to eight half-lives, or twelve values of another "
        "parameter). Each model is shown at the value that fitted best."
    )
