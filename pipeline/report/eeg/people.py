"""Each person's parameters and half-lives, and the differences between people and conditions."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pipeline.analysis.people.differences import LEAST_SUBJECTS, differences_table
from pipeline.analysis.people.parameters import parameters_table
from pipeline.figures.labels import describe_p, rounded, unit_symbol
from pipeline.figures.people import draw_estimates, draw_levels
from pipeline.report.section import Item, NamedFigure, Section, Table
from pipeline.report.words import count, listed
from pipeline.results import Results

TITLE = "People and conditions"
_LEAST_EVIDENCE = np.log(3)
_QUANTITIES = {"slope": "slope", "half_life": "half-life"}


def section(results: Results) -> Section:
    parts = [_differences(results), _parameters(results), _half_lives(results)]
    return Section(
        TITLE,
        [item for part in parts for item in part.items],
        parts[0].findings,
        " ".join(part.methods for part in parts if part.methods),
        [text for part in parts for text in part.warnings],
    )


def _parameters(results: Results) -> Section:
    if (stored := results.dataset("parameters")) is None:
        return Section(TITLE)
    table, warnings = parameters_table(stored), []
    for name, own in table.drop_duplicates(["learner", "subject"]).groupby("learner"):
        if 2 * (n_weak := int((own.log_bayes_factor < _LEAST_EVIDENCE).sum())) > len(own):
            warnings.append(
                f"The behaviour of {n_weak} of {count(len(own), 'subject')} gives little evidence for {name} "
                "(a Bayes factor under 3), so their fitted parameters are mostly noise."
            )
    has_half_life = table.learner.isin(table.learner[table.parameter == "half_life"])
    table = table[~has_half_life | (table.parameter != "tau")].replace({"parameter": _QUANTITIES})
    figure = NamedFigure(
        "parameters",
        "Each person's own parameters",
        "The values that each subject's regressors were computed with, and any 95% likelihood interval from "
        "their behaviour. Values of 0 or infinity are drawn at the edge. parameters.tsv has the numbers.",
        partial(draw_estimates, table.assign(title=table.learner, label=table.parameter)),
    )
    methods = [_source(name, results.settings.learners[name]) for name in table.learner.unique()]
    return Section(TITLE, [figure], methods=" ".join(methods), warnings=warnings)


def _source(name: str, learner: Any) -> str:
    if not (fitted := learner.fitted):
        return f"The parameters of {name} were given for each subject."
    how = "their responses"
    if column := getattr(fitted, "column", None):
        how = f"a regression of {'the logarithm of ' * fitted.log}their {column} on {fitted.readout}"
        how += ", beside the default covariates and a change of stimulus"
    elif choice := getattr(fitted, "choice", None):
        how = f"a logistic regression of their choices ({choice}) on its predictions"
    return f"Each subject's parameters of {name} were those that maximised the likelihood of {how}."


def _half_lives(results: Results) -> Section:
    effects = results.dataset("effects")
    if effects is None or "subject_half_life" not in effects or effects.sizes["subject"] == 1:
        return Section(TITLE)
    names = {"subject_half_life": "value", "subject_half_life_low": "low", "subject_half_life_high": "high"}
    table = (
        effects[list(names)].to_dataframe(["effect", "subject"]).dropna().rename(columns=names).reset_index()
    )
    if table.empty:
        return Section(TITLE)
    figure = NamedFigure(
        "half-lives",
        "Each subject's half-life",
        "Medians and 95% intervals, with partial pooling: the less a subject's own data say, the nearer they "
        "are drawn to the group. So test differences with `differences`, and not on these numbers.",
        partial(
            draw_estimates,
            table.assign(title="Effect " + table.effect.astype(str), label="Half-life (stimuli)"),
        ),
        is_detail=True,
    )
    cells = [f"{rounded(r.value)} ({rounded(r.low)} to {rounded(r.high)})" for r in table.itertuples()]
    wide = (
        table.assign(text=cells).pivot(index="subject", columns="effect", values="text").add_prefix("Effect ")
    )
    wide = wide.rename_axis(index="Subject", columns=None).reset_index()
    return Section(
        TITLE,
        [Table("Each subject's half-life in stimuli, partially pooled (95% interval)", wide), figure],
        methods="Subjects' half-lives were estimated in a hierarchical model, log-normal over subjects.",
    )


def _differences(results: Results) -> Section:
    found, effects = results.dataset("differences"), results.dataset("effects")
    if found is None or effects is None:
        return Section(TITLE)
    if reason := found.attrs.get("skipped"):
        return Section(TITLE, warnings=[f"People and conditions were not compared. {reason}"])
    table, units = differences_table(found), effects.slope_unit.to_series().map(unit_symbol)
    passed = table[table.p_corrected <= found.alpha]
    findings = [_sentence(row, units[row.effect]) for row in passed.itertuples()] or [
        f"No difference was found by {listed(table.column.unique().tolist(), 'or')} (lowest corrected "
        f"{describe_p(table.p_corrected.min())}).\nThat does not show that there is none; see the intervals."
    ]
    if passed.duplicated(["effect", "column", "first", "second"]).any():
        findings.append(
            "Where half-lives differ, that alone can make slopes differ: the regressors are unlike."
        )
    rows = [
        {
            "Effect": row.effect,
            "By": row.column,
            "Of": _QUANTITIES[row.quantity],
            "First": f"{row.first}: {rounded(row.first_value)}",
            "Second": f"{row.second}: {rounded(row.second_value)}",
            "Difference (95% interval)": _difference(row) * (row.quantity == "slope"),
            "Test": f"t({row.df:.1f}) = {rounded(row.t)}, corrected {describe_p(row.p_corrected)}",
        }
        for row in list[Any](table.itertuples())
    ]
    few = json.loads(found.too_few)
    return Section(
        TITLE,
        [Table("Differences", pd.DataFrame(rows)), *_figures(found, table, units)],
        findings,
        "Effects' slopes were compared between groups by Welch's test, along traits by regression with "
        "robust errors, and between conditions by a paired test. Half-lives were compared by a score test "
        "at the shared half-life, with the same errors. "
        f"Holm's method corrected for the {count(len(table), 'test')}.",
        [f"Not compared, with under {LEAST_SUBJECTS} usable subjects: {listed(few)}."] * bool(few),
    )


def _difference(row: Any) -> str:
    each = f" for each unit of {row.column}" * (row.kind == "trait")
    return (
        f"{rounded(row.difference)}{each} ({rounded(row.difference_low)} to {rounded(row.difference_high)})"
    )


def _sentence(row: Any, unit: str) -> str:
    unit = "stimuli" if row.quantity == "half_life" else unit
    how = f"{'rises' if row.t > 0 else 'falls'} with" if row.kind == "trait" else "differs by"
    first = f"{rounded(row.first_value)} {unit}".strip()
    return (
        f"The {_QUANTITIES[row.quantity]} of effect {row.effect} {how} {row.column}: {first} "
        f"({row.first}) against {rounded(row.second_value)} ({row.second}), "
        f"corrected {describe_p(row.p_corrected)}."
    )


def _figures(found: xr.Dataset, table: pd.DataFrame, units: pd.Series) -> Iterator[Item]:
    for index, row in enumerate(list[Any](table.drop_duplicates(["effect", "column"]).itertuples()), 1):
        own = found.isel(
            level=((found.level_effect == row.effect) & (found.level_column == row.column)).values
        )
        label = f"Slope ({units[row.effect]})".removesuffix(" ()")
        yield NamedFigure(
            f"differences-{index}",
            f"Effect {row.effect} by {row.column}",
            f"Dots are subjects. Diamonds are each {'half of them' if row.kind == 'trait' else 'level'}, "
            "with a 95% interval. Half-lives are partially pooled within each, so their dots "
            "understate the spread.",
            partial(draw_levels, own, row.column, label, paired=row.kind == "conditions"),
        )
