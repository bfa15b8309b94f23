"""A card for each effect, or one that says what was ruled out."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from pipeline.analysis.effects.naming import SOME_LEARNER, UNRESOLVED
from pipeline.analysis.selection.winners import Space, Winner
from pipeline.core.cells import cells_of
from pipeline.figures.effects import draw_effect
from pipeline.figures.labels import (
    band_label,
    describe_p,
    rounded,
    signed,
    span_label,
    these_subjects,
    unit_symbol,
)
from pipeline.figures.timescale import half_life_label
from pipeline.report.eeg.model_fit import fit_words
from pipeline.report.eeg.names import (
    RIVALS,
    readout_words,
    scalp_region,
    signal_name,
    spelled_out,
    statistic_words,
)
from pipeline.report.section import Card, NamedFigure
from pipeline.report.words import count, listed

_HEADINGS = {
    "follows": "follows the sequence",
    "remembers": "remembers the sequence",
    "learns": "learns from the sequence",
}
_VERDICTS = {
    "follows": "follows the sequence, but a response to a change of stimulus could explain it",
    "remembers": "depends on more than the last change of stimulus, but adaptation could explain it",
    "learns": "shows learning: neither a response to change nor adaptation explains it",
}
_BEYOND = {
    "follows": "the stimulus, drift and overlap",
    "remembers": "a change detector",
    "learns": "adaptation",
}
_STEPS = {"kind": "learner or rival", "rival": "which rival", "order": "transition order"}
_MOST_CHANNELS, _MOST_NAMED = 5, 10


def effect_card(effects: xr.Dataset, number: int, space: Space) -> Card:
    effect, has_time = effects.sel(effect=number), effects.sizes["time"] > 1
    facts = {
        "Model": model_words(effect, space),
        "Size": size_words(effect),
        "Fit": fit_words(effect),
        "Half-life": _half_life(effect) if effect.supports_learner else "",
        "Where": _where(effect) if effects.sizes["channel"] > 1 else "",
        "Subjects": _subjects(effect),
        "Tests": "Beyond "
        + "; beyond ".join(f"{what}, {describe_p(effect[f'p_{v}'].item())}" for v, what in _BEYOND.items()),
    }
    is_image = has_time and effects.sizes.get("frequency", 1) > 1
    caption = f"The slope for each standard deviation of {_sized_term(effect)}"
    caption += "; the effect is outlined." if is_image else ", ± 1 standard error."
    if effects.sizes["effect"] > 1 and has_time:
        caption += " Other effects show here too, as far as their regressors resemble this one."
    if "grad" in effects.channel_type and not cells_of(effects).is_power:
        caption += " Each pair of gradiometers is mapped as its root mean square."
    picture = NamedFigure(f"effect-{number}", f"Effect {number}", caption, partial(draw_effect, effect))
    when = f"{signed(1000 * effect.peak_s.item())} ms, " * has_time
    when += f"{band_label(cells_of(effect), effect.peak_hz)}, " if "peak_hz" in effect else ""
    return Card(
        f"Effect {number}: {when}{_HEADINGS[effect.verdict.item()]}",
        verdict_sentence(effect, space),
        {label: fact for label, fact in facts.items() if fact},
        picture,
    )


def verdict_sentence(effect: xr.Dataset, space: Space) -> str:
    when = f"{span_label(effect.start_s.item(), effect.end_s.item())}, " * (effect.sizes["time"] > 1)
    if "peak_hz" in effect:
        cells, edges = cells_of(effect), [effect.low_hz.item(), effect.high_hz.item()]
        when += (
            f"{edges[0]:g}–{edges[1]:g} Hz (most in {band_label(cells, effect.peak_hz)}), "
            if cells.bands
            else f"{band_label(cells, edges)}, "
        )
    where = effect.peak_channel.item()
    place = f"At {when}around {where}, " if effect.sizes["channel"] > 1 else f"At {when}" * bool(when)
    if space.name:
        place = f"In the {space.noun} {where}, {f'at {when}' * bool(when)}"
    signal = "response" if space.name else signal_name(space.cells)
    text = f"{place}the {signal} {_VERDICTS[effect.verdict.item()]}"
    whom = these_subjects(effect.sizes["subject"])
    text += f" (in {whom} only)" * (effect.holds_for.item() != "population")
    named = effect.best_model.item() not in (UNRESOLVED, SOME_LEARNER)
    statistics = _open_steps(effect).get("statistic", "").split(" or ")
    about = " or ".join(statistic_words(name) or name for name in statistics)
    best = f" The best model is {effect.best_model.item()}{f', learning {about}' * bool(about)}."
    return f"{text[0].upper()}{text[1:]}." + best * named


def model_words(effect: xr.Dataset, space: Space) -> str:
    name, leader = effect.best_model.item(), effect.sel(model=effect.leading_model.item())
    if name in (UNRESOLVED, SOME_LEARNER):
        text = "Not resolved" if name == UNRESOLVED else "A learner, but the data do not say which"
        parts = Winner(*(leader[part].item() for part in Winner._fields))
        is_learner = parts.learner in space.learners and space.learns(parts.learner)
        leading = spelled_out(space, parts) if is_learner else f"{parts.name} ({RIVALS[parts.readout]})"
        return f"{text}; {leading} leads."
    if not effect.supports_learner:
        rival = RIVALS.get(leader.readout.item(), "") if name != "rivals" else ""
        return f"A response that does not learn{f': {rival}' * bool(rival)}."
    learner, statistic, readout = (
        leader.learner.item(),
        effect.best_statistic.item(),
        effect.best_readout.item(),
    )
    # The name stops at the first step that is open, though later ones may be resolved.
    parts = Winner(learner, statistic, readout)
    while parts.name != name and any(parts[1:]):
        parts = parts._replace(readout="") if parts.readout else parts._replace(statistic="")
    text = f"{spelled_out(space, parts)}."
    if still_open := [
        f"the {_STEPS.get(step, step)}" + f" ({options})" * bool(options)
        for step, options in _open_steps(effect).items()
    ]:
        text += f" The data leave open {listed(still_open)}."
    if readout and not parts.readout:
        text += f" The readout is {readout_words(readout) or readout}."
    if statistic == "SP" and effect.verdict.item() != "learns":
        text += " A fading count of each stimulus is itself adaptation, so no data can tell the two apart."
    return text


def _open_steps(effect: xr.Dataset) -> dict[str, str]:
    """The unresolved steps; and for any that rules out some options, the others, likeliest first."""
    own = effect.isel(standing=effect.standing_effect.values == effect.effect.item())
    table = pd.DataFrame(
        {name: own[name] for name in ("step", "option", "probability", "chosen", "plausible")}
    )
    return {
        str(step): " or ".join(left.option) if 1 < len(left) < len(rows) else ""
        for step, rows in table.groupby("step", sort=False)
        if not rows.chosen.any()
        for left in [rows[rows.plausible].sort_values("probability", ascending=False)]
    }


def _sized_term(effect: xr.Dataset) -> str:
    model = effect.leading_model.item()
    return f"{effect.slope_term.item()} in {model}" if (effect.term_name != "").sum() > 1 else model


def size_words(effect: xr.Dataset) -> str:
    def size(of: xr.Dataset, prefix: str, name: str) -> str:
        slope, low, high = (rounded(of[f"{prefix}slope{end}"].item()) for end in ("", "_low", "_high"))
        slope = f"{slope} {unit_symbol(effect.slope_unit.item())}".strip()
        return f"{slope} for each SD of {name} (95% interval {low} to {high})"

    sizes = [size(effect, "", _sized_term(effect))]
    for term, name in effect.term_name.to_series().items():
        if name not in ("", effect.slope_term.item()) and np.isfinite(effect.term_slope.sel(term=term)):
            sizes.append(size(effect.sel(term=term), "term_", name))
    beside = ", beside a response to change" * bool(effect.beside_change)
    return listed(sizes) + beside


def _half_life(effect: xr.Dataset) -> str:
    if np.isnan(best := effect.half_life.item()):
        return ""
    low, high = (half_life_label(effect[f"half_life_{end}"].item()) for end in ("low", "high"))
    estimate = "No forgetting" if np.isinf(best) else f"{half_life_label(best)} stimuli"
    return f"{estimate} (95% interval {low} to {high})"


def _where(effect: xr.Dataset) -> str:
    cells, peak = cells_of(effect), effect.peak_channel.item()
    row = cells.channels.index(peak)
    size = np.abs(effect.slope_map.where(effect.extent, 0)).max(cells.dims[1:]).to_series()
    others = size[(size > 0) & (cells.types == cells.types[row])].drop(peak, errors="ignore")
    names = [peak, *others.nlargest(_MOST_CHANNELS - 1).index]
    if more := len(others) + 1 - len(names):
        names.append(count(more, "more channel"))
    region = scalp_region(cells.positions[row])
    return f"{region.capitalize()} peak: " * bool(region) + listed(names)


def _subjects(effect: xr.Dataset) -> str:
    if (n := effect.n_subjects.item()) == 1:
        return ""
    alone = effect.subject.values[effect.subject_p.values <= effect.alpha].tolist()
    who = f" ({listed(alone)})" if 0 < len(alone) < min(n, _MOST_NAMED) else ""
    showing = f"{len(alone) or 'none'} show{'s' * (len(alone) < 2)} it alone{who}"
    return f"{effect.n_same_sign.item()} of {n} share its sign, and {showing}"


def nothing_found(effects: xr.Dataset, space: Space, erp: xr.Dataset | None) -> Card:
    verdict = (
        f"No evidence of learning: nothing in the {signal_name(space.cells)} was found to follow the "
        "sequence, beyond the stimulus itself, drift and overlap (lowest family-wise "
        f"{describe_p(effects.p_strongest)})."
    )
    has_response = erp is not None and erp.attrs.get("stimulus_effect") == "present"
    check = "The stimuli do evoke different responses, so the events seem to be right. "
    if erp is None:
        check = "First check that every presented stimulus has its row, in order. "
    elif not has_response:
        check = (
            "No difference between the stimuli was found either, so first check the events and their timing. "
        )
    facts = {
        "Ruled out": _ruled_out(effects),
        "Single subjects": _alone(effects),
        "What to try": f"{check}See Data quality for noisy subjects. The recovery study "
        "tells how many subjects and trials these sequences need.",
    }
    return Card("No effect was found", verdict, {label: fact for label, fact in facts.items() if fact})


def _ruled_out(effects: xr.Dataset) -> str:
    sizes = effects.detectable.to_series().loc[np.isfinite].sort_values()
    if sizes.empty:
        return "Nothing: the covariates leave too little of every regressor."
    unit = f" {unit_symbol(cells_of(effects).units[0])}".rstrip()
    span = f"{sizes.iloc[0]:.2g}{unit} ({sizes.index[0]})"
    span += f" to {sizes.iloc[-1]:.2g}{unit} ({sizes.index[-1]})" * (len(sizes) > 1)
    return (
        f"The search had about 80% power for a slope of {span} for each SD of the regressor, if all subjects "
        "share it. Smaller effects may be there."
    )


def _alone(effects: xr.Dataset) -> str:
    if "alone_p" not in effects or effects.sizes["subject"] == 1:
        return ""
    if not (found := effects.subject.values[effects.alone_p.values <= effects.alpha].tolist()):
        return "No subject shows an effect alone either."
    whom = listed(found) if len(found) <= _MOST_NAMED else f"{len(found)} of them"
    return f"Tested alone, an effect appears in {whom}. Subjects may differ in its sign, place or time."
