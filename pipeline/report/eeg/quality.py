"""All subjects' data quality at a glance, and a page for each."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pipeline.analysis.quality import TrialCounts, by_type, count_trials, of_one_type
from pipeline.core.cells import cells_of
from pipeline.core.trials import Trials
from pipeline.figures.drawing import Drawing
from pipeline.figures.labels import unit_symbol
from pipeline.figures.quality import draw_quality
from pipeline.report.eeg.channel_types import for_each_type
from pipeline.report.eeg.measure import measure_methods
from pipeline.report.eeg.preprocessing_methods import preprocessing_methods, trial_methods
from pipeline.report.section import Item, NamedFigure, Section, Table
from pipeline.report.words import count, listed
from pipeline.results import Results

TITLE = "Data quality"
_SMALL_STUDY, _N_WORST = 12, 4
"""In a larger study, only the worst subjects' figures are worth the wait."""


def _overlap(trials: Trials, end_s: float) -> str:
    gaps = np.diff(trials.onset)[(np.diff(trials.run) == 0) & trials.kept[:-1]]
    gaps = gaps[np.isfinite(gaps)]
    if not len(gaps):
        return "Unknown: no kept trial has a known interval to the next stimulus."
    intervals = f"{np.median(gaps):.3g} s apart (median), and {gaps.min():.3g} s at the least"
    text = f"Epochs end at {end_s:.3g} s; stimuli are {intervals}."
    if not (n_over := int((gaps < end_s - 1e-6).sum())):
        return f"No epoch reaches the next stimulus. {text}"
    return (
        f"{n_over} of {trials.kept.sum()} kept epochs reach the next stimulus. {text} Effects later than "
        "that may belong to the next trial."
    )


def _trial_counts(trials: Trials) -> pd.DataFrame:
    """Trials by outcome and stimulus."""
    reason, names = trials.columns["reason"], trials.alphabet.names
    outcomes = {"presented": np.ones(len(trials), bool), "kept": trials.kept}
    outcomes |= {
        f"dropped: {each}": ~trials.kept & (reason == each) for each in np.unique(reason[~trials.kept])
    }
    rows = [
        [outcome, mask.sum(), *np.bincount(trials.symbol[mask], minlength=len(names))]
        for outcome, mask in outcomes.items()
    ]
    return pd.DataFrame(rows, columns=["", "all stimuli", *names])


def _channel_table(remarks: list[dict[str, str]]) -> pd.DataFrame:
    """Channels with the same remark share a row."""
    groups = pd.DataFrame(remarks).groupby(["remark", "recordings"], sort=False)["channel"]
    return groups.agg(", ".join).reset_index(name="channels")[["channels", "remark", "recordings"]]


def page(quality: xr.Dataset, trials: Trials) -> list[Table]:
    """The headed tables and sentences of one subject's page."""
    attrs = quality.attrs
    signal = (
        f"{count(quality.sizes['channel'], 'channel')} at {attrs['rate_hz']:g} Hz"
        + ("" if attrs["cleaned"] else f", with {attrs['filters']}")
        + f". Reference: {attrs['reference']}. Positions: {attrs['positions']}."
    )
    over = [
        f"{name} ({n}, over {part.limit.sel(channel=name).item():.0f} {unit_symbol(cells_of(part).units[0])})"
        for part in by_type(quality)
        for name, n in part.n_over_limit.to_series().nlargest(5).items()
        if n
    ]
    parts = [Table("Trials", _trial_counts(trials)), Table("Signal", signal)]
    if over:
        parts.append(Table("Channels that cost most epochs", ", ".join(over) + "."))
    parts.append(Table("Bad channels", f"{', '.join(_bad_channels(quality)) or 'No bad channels'}."))
    if remarks := json.loads(attrs["channels"]):
        parts.append(Table("Channels", _channel_table(remarks)))
    parts += [Table("Blinks", attrs["blinks"]), Table("Overlap", _overlap(trials, float(quality.time[-1])))]
    if notes := json.loads(attrs["notes"]):
        parts.append(Table("Notes", pd.DataFrame({"note": notes})))
    return parts


def _bad_channels(quality: xr.Dataset) -> list[str]:
    outcomes = (": interpolated", ": left out", ": recording dropped")
    remarks = json.loads(quality.attrs["channels"])
    return list(dict.fromkeys(row["channel"] for row in remarks if row["remark"].endswith(outcomes)))


def _at_a_glance(quality: xr.Dataset) -> dict[str, Any]:
    attrs = quality.attrs
    n_blinks = re.search(r"(\d+) blink", attrs["blinks"])
    outcome = "removed" if "blink_pattern" in quality else "not corrected"
    row: dict[str, Any] = {
        "Bad channels": ", ".join(_bad_channels(quality)) or "no bad channels",
        "Blinks": f"{n_blinks[1]}, {outcome}" if n_blinks else outcome,
    }
    for part in by_type(quality):
        spans = part.peak_to_peak.dropna("trial").values
        row[f"Noise ({unit_symbol(cells_of(part).units[0])})"] = (
            np.median(spans).round() if len(spans) else np.nan
        )
    if "mains_share" in attrs:
        row["Mains"] = f"{attrs['mains_share']:.0%} at {attrs['mains_hz']:g} Hz"
    return row


class _Subject(NamedTuple):
    name: str
    excluded: str
    counts: TrialCounts
    row: dict[str, Any]
    page: list[Table]
    record: dict[str, Any]
    """The quality record's attributes and cells; empty if there is none."""

    @property
    def rank(self) -> tuple[float, ...]:
        """Worst first."""
        noise = np.nan_to_num(next((v for name, v in self.row.items() if name.startswith("Noise")), 0))
        return (
            not self.excluded,
            round(self.counts.kept_share, 2),
            -self.record.get("n_interpolated", 0),
            -noise,
        )


def _read(results: Results, subject: str) -> _Subject:
    trials, excluded = results.sequence(subject), results.excluded.get(subject, "")
    counts = count_trials(trials)
    row = {"Subject": subject, "Trials kept": counts.n_kept, "Kept (%)": round(100 * counts.kept_share)}
    parts, record = [Table("Excluded", excluded)] * bool(excluded), {}
    if len(trials) and (quality := results.find_subject_dataset(subject, "quality")) is not None:
        row |= _at_a_glance(quality)
        parts += page(quality, trials)
        record = {**quality.attrs, "cells": cells_of(quality)}
    elif len(trials) and results.settings.measure:
        parts.append(Table("Trials", _trial_counts(trials)))
    return _Subject(subject, excluded, counts, row | {"Excluded": excluded or None}, parts, record)


def _figures(results: Results, subject: _Subject, is_detail: bool) -> Iterator[NamedFigure]:
    cells = subject.record["cells"]

    def draw(kind: str) -> Drawing:
        quality = results.subject_dataset(subject.name, "quality")
        return draw_quality(of_one_type(quality, kind), results.sequence(subject.name))

    return for_each_type(
        cells,
        lambda rows: NamedFigure(
            f"quality-sub-{subject.name}",
            f"Quality of subject {subject.name}",
            "A: the largest peak-to-peak amplitude of each epoch over the good channels; ticks mark "
            "trials dropped for other reasons, and lines the start of each run. B: the mean kept epoch, "
            "one line for each channel. Where blinks were corrected, C: the mean blink at its largest "
            "channel before and after, and the pattern removed.",
            partial(draw, cells.types[rows[0]]),
            is_detail,
        ),
    )


def _warnings(everyone: list[_Subject]) -> list[str]:
    excluded = [f"Subject {each.name} is excluded: {each.excluded}." for each in everyone if each.excluded]
    if len(excluded) > 2:
        excluded = [
            f"{len(excluded)} of {len(everyone)} subjects are excluded; Data quality gives the reasons."
        ]
    poor = [
        f"{each.name} ({each.counts.kept_share:.0%})"
        for each in everyone
        if not each.excluded and each.counts.kept_share < 0.5
    ]
    whom = f"subject{'s' * (len(poor) > 1)} {listed(poor)}" if len(poor) <= 5 else f"{len(poor)} subjects"
    return excluded + [f"Under half of the trials were kept for {whom}."] * bool(poor)


def section(results: Results) -> Section:
    everyone = [_read(results, subject) for subject in [*results.subjects, *results.excluded]]
    everyone.sort(key=lambda each: each.rank)
    n_drawn = len(everyone) if len(everyone) <= _SMALL_STUDY else _N_WORST
    table = pd.DataFrame([each.row for each in everyone]).dropna(axis="columns", how="all")
    items: list[Item] = [Table("All subjects, worst first", table, "table-quality")]
    legend = "The share kept leaves catch trials aside."
    legend += " Noise is the median of the epochs' largest peak-to-peak amplitudes." * any(
        name.startswith("Noise") for name in table.columns
    )
    legend += " Mains is its share of the power above 2 Hz in the worst channel, as recorded." * (
        "Mains" in table
    )
    items.append(legend)
    for place, each in enumerate(everyone):
        figures = _figures(results, each, place >= n_drawn) if each.record else []
        items.append(
            Section(f"Subject {each.name}{' (excluded)' * bool(each.excluded)}", [*figures, *each.page])
        )
    analysed = [each for each in everyone if not each.excluded]
    counts = [each.counts for each in analysed]
    methods = [trial_methods(counts, results.alphabet, len(results.excluded))] if analysed else []
    if results.settings.measure:
        methods.append(measure_methods(results.settings.measure))
    if records := [each.record for each in analysed if each.record]:
        steps, power = results.settings.preprocess, results.settings.power
        methods.append(preprocessing_methods(records, steps.padded(power.reach_s) if power else steps))
    return Section(TITLE, items, methods="\n\n".join(methods), warnings=_warnings(everyone))
