"""The effects: what the data let us claim."""

import json
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from pipeline.analysis.effects.filters import LEAST_AXES
from pipeline.analysis.effects.flips import most_flips
from pipeline.analysis.effects.magnetic import magnetic_rows
from pipeline.analysis.effects.patterns import LEAST_PLACED
from pipeline.analysis.evidence.overlap import ASSUMED_INTERVAL_S
from pipeline.analysis.selection.winners import Space
from pipeline.figures.effects import draw_effect_models
from pipeline.figures.labels import describe_p, signed, these_subjects
from pipeline.preprocess.sensor_types import MEG
from pipeline.report.eeg import model_fit
from pipeline.report.eeg.effect_cards import (
    effect_card,
    model_words,
    nothing_found,
    size_words,
    verdict_sentence,
)
from pipeline.report.eeg.names import signal_name
from pipeline.report.section import Item, NamedFigure, Section, Table
from pipeline.report.words import count, listed
from pipeline.results import Results

TITLE = "Effects in detail"


def section(results: Results) -> Section:
    effects, sensors = results.dataset("effects"), results.spaces[""]
    if effects is None:
        return Section(TITLE)
    if "skipped" in effects.attrs:
        return Section(TITLE, warnings=[f"Effects could not be looked for. {effects.attrs['skipped']}"])
    numbers = effects.effect.values.tolist()
    cards = [effect_card(effects, number, sensors) for number in numbers]
    items = [item for number in numbers for item in _details(effects, number)]
    return Section(
        TITLE,
        [*items, *_elsewhere(results, "sources"), *_single_subjects(effects)],
        _elsewhere(results, "regions"),
        _methods(effects, sensors),
        _warnings(effects),
        cards or [nothing_found(effects, sensors, results.dataset("erp"))],
    )


def _details(effects: xr.Dataset, number: int) -> list[Item]:
    figure = NamedFigure(
        f"effect-{number}-models",
        f"Effect {number}: its models",
        "A: the evidence against the null if all subjects share a model. B: each subject's slope ± 1 "
        "standard error, over the group's 95% interval. C, where the leading model forgets: its evidence at "
        "each half-life, over the 95% interval.",
        partial(draw_effect_models, effects.sel(effect=number)),
    )
    columns = {
        "step": "Step",
        "option": "Option",
        "probability": "Probability, if shared by all",
        "protected_exceedance": "Protected exceedance",
        "chosen": "Chosen",
    }
    own = effects[list(columns)].isel(standing=effects.standing_effect.values == number).to_dataframe()
    own = own.round(3).assign(chosen=np.where(own.chosen, "yes", "")).rename(columns=columns)
    naming = [Table(f"Effect {number}: naming its model", own)] * bool(len(own))
    return [figure, *naming, model_fit.fit_figure(effects.sel(effect=number))]


def _elsewhere(results: Results, name: str) -> list[str]:
    """The effects at the sources or in the regions."""
    effects = results.dataset(f"{name}/effects")
    if effects is None or "skipped" in effects.attrs or name not in results.spaces:
        return []
    space = results.spaces[name]
    return [
        f"{verdict_sentence(effect, space)} Its size is {size_words(effect)}.\n{model_words(effect, space)}"
        for number in effects.effect.values.tolist()
        for effect in [effects.sel(effect=number)]
    ] or [f"No effect was found in the {name} (lowest family-wise {describe_p(effects.p_strongest)})."]


def _single_subjects(effects: xr.Dataset) -> list[Table]:
    if "alone_p" not in effects or effects.sizes["subject"] == 1:
        return []
    table = pd.DataFrame({"Subject": effects.subject, "Model": effects.alone_model})
    if effects.sizes["time"] > 1:
        table["Time (ms)"] = np.round(1000 * effects.alone_peak_s.values)
    table["Corrected p"] = effects.alone_p.values.round(3)
    return [Table("Each subject's strongest candidate, whether or not it passes", table)]


def _warnings(effects: xr.Dataset) -> list[str]:
    found, n_subjects = [], effects.sizes["subject"]
    if effects.flipped != "subjects":
        found.append(
            f"{these_subjects(n_subjects).capitalize()} only: with {count(n_subjects, 'subject')}, the "
            "tests are over trials, and the results do not generalise to a population."
        )
    if early := json.loads(effects.before_stimulus_s):
        found.append(
            f"The data follow the sequence before the stimulus, at "
            f"{listed([signed(1000 * s) for s in early])} ms. That cannot be a response to it. Check for "
            f"smearing by filters and for late event times."
        )
    if untimed := json.loads(effects.without_onsets):
        found.append(
            f"The trials of {count(len(untimed), 'subject')} have no onsets, so stimuli were assumed to be "
            f"{ASSUMED_INTERVAL_S:g} s apart in allowing for overlap. Give a column `onset` to remove the "
            f"guess."
        )
    return found


def _methods(effects: xr.Dataset, space: Space) -> str:
    shapes = ["a smooth spatial pattern"] * (effects.sizes["channel"] > 1)
    shapes += ["a Gaussian time course"] * (effects.sizes["time"] > 1)
    shapes += ["a Gaussian profile over frequencies"] * (effects.sizes.get("frequency", 1) > 1)
    searched = f", as {listed(shapes)}, after whitening each subject's noise" * bool(shapes)
    if np.isin(space.cells.types, MEG).any() and len(set(space.cells.types)) > 1:
        searched += ", with all types of sensor in one filter, each scaled by its own noise"
    if len(magnetic_rows(space.cells)) >= LEAST_PLACED and not space.cells.is_power:
        searched += ". The MEG patterns were fields of dipoles in a head at the group's mean position"
    flipped = "subjects"
    if effects.flipped != "subjects":
        flipped = "blocks of trials, with each flipped sum standardised (Hemerik et al. 2020)"
    n_flips = most_flips(effects.alpha)
    text = (
        f"We searched the {signal_name(space.cells)} for effects of each regressor{searched}. The run, the "
        "stimulus, a smooth drift for each stimulus and the overlapping neighbouring stimuli were always "
        f"covariates. The largest statistic was tested at a family-wise α of {effects.alpha:g} by flipping "
        f"the signs of {flipped}, up to {n_flips:,} times; each effect found was removed before "
        "searching again at half that α."
    )
    if not effects.sizes["effect"]:
        return text
    guided = (
        " Where the effect's pattern resembled that of the mean response, of its fading or of the response "
        "to rarer stimuli, the filter drew on that pattern too."
    ) * (effects.sizes["channel"] >= LEAST_AXES)
    return text + (
        " Each trial was then scored by the effect's filter, estimated from other data than that trial's."
        f"{guided} An effect "
        "was said to remember the sequence if the scores still depended on a regressor with a change "
        "detector among the covariates, and to show learning if they did so with adaptation as well (train "
        "lengths, leaky counts and synaptic depression), by sign flips corrected over regressors and "
        "effects. Its model was named in steps. An option was chosen "
        f"by a protected exceedance probability above {1 - effects.alpha:g} (Rigoux et al. 2014), or by a "
        f"posterior probability above that value if all subjects share a model, unless the subjects seemed "
        f"to differ. Sizes are regression slopes for each standard deviation of the leading model's "
        f"regressor, at a peak chosen from the same data, so they may be too large.{model_fit.METHODS}"
    )
