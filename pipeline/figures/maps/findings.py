"""The comparisons in plain sentences: which model, where, when, how sure, and what was not resolved."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pipeline.figures.maps.space import STEPS, Effect, Space, Verdict, above_threshold, measure, spaces
from pipeline.figures.maps.words import (
    certainty,
    count,
    explained,
    extent,
    listed,
    place,
    reach,
    scope,
    sequence_p,
    signed,
    span,
    unresolved_parts,
)
from pipeline.results import Results

_MOST_VERDICTS = 3
_LEAST_SHARE = 0.05
"""A verdict with fewer cells than this share of the largest is only named."""
_FEW_CELLS = 3


def findings(results: Results) -> list[str]:
    sensors, *others = spaces(results)
    sentences = [*_learners(sensors), *_short_of_learning(sensors, results), *_own_comparisons(sensors)]
    for space in others:
        each = [
            f"{space.unit.capitalize()} {name}: {_at_one_place(space, index)}{scope(space)}."
            for index, name in enumerate(space.channels)
        ]
        sentences.append(" ".join(each))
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
                f"before the stimulus, {extent(space, early)}. That cannot be a response to it. Check for "
                "overlap with the previous response, smearing by filters, and late event times."
            )
    return warnings


def effects_table(space: Space) -> pd.DataFrame:
    """A row for each stretch of time with one verdict."""
    rows = [
        {
            "Verdict": space.label(effect.verdict.name) or "follows the sequence",
            "Not resolved": ", ".join(unresolved_parts(space, effect)),
            "Time (ms)": span(space, effect.cells),
            f"{space.unit.capitalize()}s": effect.cells.any(axis=1).sum(),
            "Peak": place(space, effect.peak),
            "Log Bayes factor": round(space.evidence[effect.peak], 1),
            "Same sign": f"{space.summary.agreeing.values[effect.peak]}/{space.n_subjects}",
        }
        for effect in sorted(space.effects, key=lambda effect: effect.cells.any(axis=0).argmax())
    ]
    return pd.DataFrame(rows).drop(columns=["Time (ms)"] if space.name == "regions" else [])


def _learners(space: Space) -> Iterator[str]:
    """For each learner that wins, all that it wins and then the best-resolved parts of that."""
    by_verdict = _by_verdict(space)
    for learner in dict.fromkeys(verdict.learner for verdict in by_verdict if space.learns(verdict.learner)):
        found = {verdict: effects for verdict, effects in by_verdict.items() if verdict.learner == learner}
        named = [v for v in found if v.readout] or [v for v in found if v.statistic] or list(found)
        if len(named) < len(found):
            yield _whole(space, learner, found)
        largest = max(_size(found[verdict]) for verdict in named)
        leading = [v for v in named if _size(found[v]) >= _LEAST_SHARE * largest][:_MOST_VERDICTS]
        for verdict in leading:
            top = max(found[verdict], key=lambda effect: space.evidence[effect.peak])
            open_parts, size = unresolved_parts(space, top), _size(found[verdict])
            yield (
                f"{explained(space, verdict)} best explains the EEG {extent(space, found[verdict])}"
                f"{scope(space)}.\n{'Only ' * (size <= _FEW_CELLS)}{count(size, 'cell')}. "
                + certainty(space, top)
                + f" Not resolved there: {listed(open_parts)}." * bool(open_parts)
                + f" Later steps were pinned to {space.pinned}." * bool(space.pinned)
            )
        if rest := [space.label(verdict.name) for verdict in named if verdict not in leading]:
            yield f"Fewer cells resolve to {listed(rest)}; the table under Model comparison lists them."


def _whole(space: Space, learner: str, found: dict[Verdict, list[Effect]]) -> str:
    cells = np.any([effect.cells for effects in found.values() for effect in effects], axis=0)
    stretches = sorted(space.stretches(Verdict(learner), cells), key=lambda effect: -effect.cells.sum())
    has_statistics = len(space.choices(Verdict(learner), "statistic")) > 1
    unresolved = {
        "statistic": sum(
            _size(effects) for v, effects in found.items() if has_statistics and not v.statistic
        ),
        "order": sum(_size(effects) for v, effects in found.items() if v.statistic == "TP"),
        "readout": sum(_size(effects) for v, effects in found.items() if not v.readout),
    }
    others = [name for name in space.comparisons["class"].option.values if name not in (learner, "null")]
    return (
        f"The learner {space.label(learner)} beats {listed(['the null', *others])} "
        f"{extent(space, stretches)}{scope(space)}.\n{count(cells.sum(), 'cell')}. Not resolved: "
        f"{listed([f'the {part} in {size:,}' for part, size in unresolved.items() if size])} of them."
    )


def _size(effects: Sequence[Effect]) -> int:
    return int(sum(effect.cells.sum() for effect in effects))


def _short_of_learning(space: Space, results: Results) -> Iterator[str]:
    found, classes = _by_verdict(space), space.comparisons["class"]
    if not any(map(space.learns, space.learners)):
        yield "No learner was fitted."
    elif not any(space.learns(verdict.learner) for verdict in found):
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
        peaks = [peak for learner, peak in space.leaders.items() if space.learns(learner)]
        peak = max(peaks, key=lambda peak: space.evidence[peak])
        yield (
            f"The strongest ungated evidence for a learner, which is not a result, is for "
            f"{space.model_name(peak)} at {place(space, peak)}.\nLog Bayes factor "
            f"{signed(space.evidence[peak], 1)} against the null, summed over subjects"
            f"{sequence_p(space, peak)}."
        )
    for verdict, effects in found.items():
        if not verdict.learner:
            opening = "Elsewhere the" if len(found) > 1 else "The"
            yield f"{opening} EEG {_unseparated(space)} ({extent(space, effects)})."
        elif not space.learns(verdict.learner):
            peak = max((effect.peak for effect in effects), key=lambda peak: space.evidence[peak])
            yield (
                f"A response that does not learn ({verdict.learner}) best explains the EEG "
                f"{extent(space, effects)}; {space.model_name(peak)} is strongest, at {place(space, peak)}."
            )
    for index, option in enumerate(classes.option.values.tolist()):
        held_back = above_threshold(classes) & (classes.winner.values == index) & ~classes.shown.values
        if option != "null" and space.learns(option) and held_back.any():
            yield (
                f"{option} passes the class threshold but not the sequence test {reach(space, held_back)}.\n"
                "Chance, drift, habituation or the stimulus itself could do that, so it is not reported."
            )


def _own_comparisons(space: Space) -> Iterator[str]:
    for name, found in space.comparisons.items():
        if name not in STEPS:
            winners = space.winners(name)
            wins = [
                f"{space.label(option)} wins {reach(space, winners == option)}"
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
        when = "" if space.name == "regions" else f" at {span(space, cells[verdict][None])} ms"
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


def _unseparated(space: Space) -> str:
    with_rivals = any(o != "null" and not space.learns(o) for o in space.comparisons["class"].option.values)
    return f"follows the sequence; {'learner and rival not separated' if with_rivals else 'no class wins'}"
