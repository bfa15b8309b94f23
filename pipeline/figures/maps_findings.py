"""The comparisons in plain sentences: which model, where, when, how sure, and what was not resolved."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pipeline.figures.maps_methods import READOUTS, count, listed, statistic_words
from pipeline.figures.maps_space import STEPS, Effect, Peak, Space, Verdict, above_threshold, measure, spaces
from pipeline.results import Results

_MOST_VERDICTS = 4
_MOST_STRETCHES = 3
_FEW_CELLS = 3


def findings(results: Results) -> list[str]:
    sensors, *others = spaces(results)
    sentences = [*_learners(sensors), *_short_of_learning(sensors, results), *_own_comparisons(sensors)]
    for space in others:
        for index, name in enumerate(space.channels):
            sentences.append(
                f"{space.unit.capitalize()} {name}: {_at_one_place(space, index)}{_scope(space)}."
            )
    return sentences


def notices(results: Results) -> list[str]:
    """What a reader must know before believing the findings."""
    every, warnings = spaces(results), []
    sensors = every[0]
    if small := [name for name, found in sensors.comparisons.items() if found.measure == "fixed_effects"]:
        warnings.append(
            f"These subjects only: with {count(sensors.n_subjects, 'subject')}, even unanimous evidence "
            f"could not pass the random-effects threshold, so fixed effects decide these comparisons: "
            f"{listed(small)}. Such "
            "results do not generalise to a population."
        )
    if sensors.test is None:
        warnings.append(
            "Untested: there was no sequence test, so the maps are not corrected for multiple comparisons, "
            "and habituation or drift can pass for learning."
        )
    elif sensors.untested:
        warnings.append(
            f"Untested: the sequence test cannot cover {listed(sensors.untested)}, whose regressors cannot "
            "be recomputed for other sequences. Those results are not corrected for multiple comparisons."
        )
    for space in every:
        early = [e for e in space.effects if space.learns(e.verdict.learner) and space.ms[e.peak.time] < 0]
        if early:
            warnings.append(
                f"Warning sign: {listed(sorted({effect.verdict.learner for effect in early}))} is reported "
                f"before the stimulus, {_extent(space, early)}. That cannot be a response to it. Check for "
                "overlap with the previous response, smearing by filters, and late event times."
            )
    return warnings


def effects_table(space: Space) -> pd.DataFrame:
    """A row for each stretch of time with one verdict."""
    rows = [
        {
            "Verdict": space.label(effect.verdict.name) or "follows the sequence",
            "Not resolved": ", ".join(_unresolved(space, effect)),
            "Time (ms)": _span(space, effect.cells),
            f"{space.unit.capitalize()}s": effect.cells.any(axis=1).sum(),
            "Peak": _place(space, effect.peak),
            "Log Bayes factor": round(space.evidence[effect.peak], 1),
            "Same sign": f"{space.summary.agreeing.values[effect.peak]}/{space.n_subjects}",
        }
        for effect in sorted(space.effects, key=lambda effect: effect.cells.any(axis=0).argmax())
    ]
    return pd.DataFrame(rows).drop(columns=["Time (ms)"] if space.name == "regions" else [])


def _learners(space: Space) -> Iterator[str]:
    found = {v: effects for v, effects in _by_verdict(space).items() if space.learns(v.learner)}
    # Verdicts that name a readout say most, so they come first.
    ranked = sorted(found, key=lambda verdict: not verdict.readout)
    for verdict in ranked[:_MOST_VERDICTS]:
        top = max(found[verdict], key=lambda effect: space.evidence[effect.peak])
        open_parts, n_cells = _unresolved(space, top), sum(effect.cells.sum() for effect in found[verdict])
        yield (
            f"{space.label(verdict.name)}{_meaning(verdict)} best explains the EEG "
            f"{_extent(space, found[verdict])}{_scope(space)}.\n"
            f"{'Only ' * int(n_cells <= _FEW_CELLS)}{count(n_cells, 'cell')}. {_certainty(space, top)}"
            + (f" Not resolved there: {listed(open_parts)}." if open_parts else "")
        )
    if rest := ranked[_MOST_VERDICTS:]:
        names = listed([space.label(verdict.name) for verdict in rest])
        yield f"Other cells resolve to {names}; the table under Model comparison lists them."


def _short_of_learning(space: Space, results: Results) -> Iterator[str]:
    found, classes = _by_verdict(space), space.comparisons["class"]
    if not any(space.learns(verdict.learner) for verdict in found):
        erp = results.dataset("erp")
        stimulus = "untested" if erp is None else erp.attrs.get("stimulus_effect", "untested")
        if Verdict() in found:
            also = " A plain stimulus effect is present." if stimulus == "present" else ""
            yield f"No learner wins anywhere after the stimulus.{also}"
        else:
            yield {
                "present": "Stimulus effect present; no evidence of learning beyond it.",
                "not found": "No evidence of learning, and no stimulus effect was found either.",
            }.get(stimulus, "No evidence of learning: no learner wins anywhere after the stimulus.")
        if peaks := [peak for learner, peak in space.leaders.items() if space.learns(learner)]:
            peak = max(peaks, key=lambda peak: space.evidence[peak])
            yield (
                f"The strongest ungated evidence for a learner, which is not a result, is for "
                f"{space.model_name(peak)} at {_place(space, peak)}.\nLog Bayes factor "
                f"{_signed(space.evidence[peak], 1)} against the null, summed over subjects{_p(space, peak)}."
            )
    for verdict, effects in found.items():
        if not verdict.learner:
            yield f"The EEG {_unseparated(space)} ({_extent(space, effects)})."
        elif not space.learns(verdict.learner):
            peak = max((effect.peak for effect in effects), key=lambda peak: space.evidence[peak])
            yield (
                f"A response that does not learn ({verdict.learner}) best explains the EEG "
                f"{_extent(space, effects)}; {space.model_name(peak)} is strongest, at {_place(space, peak)}."
            )
    learning = np.array([option != "null" and space.learns(option) for option in classes.option.values])
    if (
        held_back := above_threshold(classes) & learning[classes.winner.values] & ~classes.shown.values
    ).any():
        yield (
            f"A learner passes the class threshold but not the sequence test in "
            f"{count(held_back.sum(), 'cell')}. Chance, drift, habituation or the stimulus itself could "
            "do that, so it is not reported."
        )


def _own_comparisons(space: Space) -> Iterator[str]:
    for name, found in space.comparisons.items():
        if name not in STEPS:
            winners = space.winners(name)
            wins = [
                f"{space.label(option)} wins {_reach(space, winners == option)}"
                for option in found.option.values
                if (winners == option).any()
            ]
            rule = f"{measure(found)} above {found.threshold:g}"
            yield f"Comparison {name}, by {rule}: {'; '.join(wins) or 'not resolved anywhere'}."


def _at_one_place(space: Space, channel: int) -> str:
    """The leading verdicts of one source or region."""
    cells: dict[Verdict, np.ndarray] = {}
    for verdict, effects in _by_verdict(space).items():
        if own := [effect.cells[channel] for effect in effects if effect.cells[channel].any()]:
            cells[verdict] = max(own, key=np.sum)
    ranked = sorted(cells, key=lambda v: (not v.readout, not v.learner, -cells[v].sum()))
    parts = []
    for verdict in [verdict for verdict in ranked if verdict.readout][:2] or ranked[:1]:
        text = f"{space.label(verdict.name)} wins" if verdict.learner else _unseparated(space)
        when = "" if space.name == "regions" else f" at {_span(space, cells[verdict][None])} ms"
        parts.append(text + when + (", with no readout resolved" if _lacks_readout(space, verdict) else ""))
    return "; ".join(parts) or "no model is reported"


def _lacks_readout(space: Space, verdict: Verdict) -> bool:
    return space.learns(verdict.learner) and not verdict.readout


def _by_verdict(space: Space) -> dict[Verdict, list[Effect]]:
    """The effects after the stimulus, largest first."""
    found: dict[Verdict, list[Effect]] = {}
    for effect in space.effects:
        if space.ms[effect.peak.time] >= 0:
            found.setdefault(effect.verdict, []).append(effect)
    return found


def _scope(space: Space) -> str:
    steps = (found for name, found in space.comparisons.items() if name in STEPS)
    return ", in these subjects only" * any(found.measure == "fixed_effects" for found in steps)


def _unseparated(space: Space) -> str:
    with_rivals = any(o != "null" and not space.learns(o) for o in space.comparisons["class"].option.values)
    return f"follows the sequence; {'learner and rival not separated' if with_rivals else 'no class wins'}"


def _unresolved(space: Space, effect: Effect) -> list[str]:
    verdict = effect.verdict
    if not space.learns(verdict.learner):
        return [] if verdict.learner else ["class"]
    statistics = space.choices(Verdict(verdict.learner), "statistic")
    has_orders = verdict.statistic.startswith("TP") and sum(name.startswith("TP") for name in statistics) > 1
    still_open = {
        "statistic": not verdict.statistic and len(statistics) > 1,
        "order": has_orders and space.winners("order")[effect.peak[1:]] != verdict.statistic,
        "readout": not verdict.readout,
    }
    return [part for part, is_open in still_open.items() if is_open]


def _meaning(verdict: Verdict) -> str:
    words = [READOUTS.get(verdict.readout), statistic_words(verdict.statistic)]
    return f" ({' about '.join(filter(None, words))})" if any(words) else ""


def _certainty(space: Space, effect: Effect) -> str:
    peak, by_measure = effect.peak, dict[str, list[str]]()
    alone = len(space.choices(effect.verdict._replace(readout=""), "readout")) == 1
    for step in STEPS:
        if (winner := space.winners(step)[peak[1:]]) and not (step == "readout" and alone):
            found = space.comparisons[step]
            value = found.probability.values[:, peak.channel, peak.time].max()
            text = "> 0.999" if value > 0.999 else f"{value:.3f}"
            by_measure.setdefault(measure(found), []).append(f"{text} for {winner}")
    numbers = "; ".join(f"{name} {listed(values)}" for name, values in by_measure.items())
    signs = f"; {space.summary.agreeing.values[peak]} of {space.n_subjects} subjects agree in sign"
    return f"At the peak ({_place(space, peak)}): {numbers}{_p(space, peak)}{signs * (space.n_subjects > 1)}."


def _p(space: Space, peak: Peak) -> str:
    learner = space.summary.learner.values[peak.model]
    if space.test is None or learner not in space.test.family:
        return ""
    p = space.test.p_value.sel(family=learner).values[peak[1:]]
    return f"; family-wise p {'< 0.001' if p < 0.001 else f'= {p:.3f}'} in the sequence test"


def _signed(value: float, decimals: int = 0) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def _place(space: Space, peak: Peak) -> str:
    return space.channels[peak.channel] + f", {_signed(space.ms[peak.time])} ms" * (space.name != "regions")


def _span(space: Space, cells: np.ndarray) -> str:
    first, last = space.ms[cells.any(axis=0)][[0, -1]]
    return (
        _signed(first) if first == last else f"{_signed(first)}{' to ' if first < 0 else '–'}{_signed(last)}"
    )


def _where(space: Space, cells: np.ndarray) -> str:
    names = [space.channels[index] for index in np.flatnonzero(cells.any(axis=1))]
    return listed(names) if len(names) <= 4 else count(len(names), space.unit)


def _reach(space: Space, cells: np.ndarray) -> str:
    return f"in {count(cells.sum(), 'cell')} at {_where(space, cells)}, within {_span(space, cells)} ms"


def _extent(space: Space, effects: Sequence[Effect]) -> str:
    """The times of the largest effects, and the channels of all."""
    largest = sorted(effects[:_MOST_STRETCHES], key=lambda effect: effect.peak.time)
    more = len(effects) - len(largest)
    times = f"at {listed([_span(space, effect.cells) for effect in largest])} ms"
    others = f" and {count(more, 'other time')}" if more else ""
    return f"{times}{others}, over {_where(space, np.any([effect.cells for effect in effects], axis=0))}"
