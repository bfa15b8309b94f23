"""The comparisons in plain sentences: which model, where, when, how sure, and what was not resolved."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pipeline.analysis.selection.winners import (
    Space,
    Stretch,
    Winner,
    after_stimulus,
    held_back,
    unresolved_parts,
)
from pipeline.config.study import STEPS
from pipeline.figures.labels import measure, signed, these_subjects
from pipeline.report.eeg.names import signal_name, spelled_out
from pipeline.report.eeg.phrases import (
    at_place,
    best_band,
    certainty,
    extent,
    gate,
    place,
    points,
    reach,
    scope,
    sequence_p,
    span,
)
from pipeline.report.words import count, listed
from pipeline.results import Results

_MOST_WINNERS = 3
_LEAST_SHARE = 0.05
"""A winner with fewer cells than this share of the largest is only named."""
_FEW_CELLS = 3


def at_sensors(results: Results) -> list[str]:
    """What wins, and where."""
    space = results.spaces[""]
    return [*_learners(space, results.settings.hierarchy.follow), *_short_of_learning(space, results)]


def at_each_place(space: Space | None) -> list[str]:
    """A sentence for each source or region."""
    return [] if space is None else [_at_one_place(space, index) for index in range(len(space.channels))]


def warnings(results: Results) -> list[str]:
    """What a reader must know before believing the findings."""
    every, found_wrong = list(results.spaces.values()), []
    sensors = every[0]
    small = [name for name, found in sensors.comparisons.items() if found.measure == "fixed_effects"]
    effects = results.dataset("effects")
    if small and (effects is None or effects.attrs.get("flipped") != "blocks"):  # that has its own warning
        found_wrong.append(
            f"{these_subjects(sensors.n_subjects).capitalize()} only: with "
            f"{count(sensors.n_subjects, 'subject')}, even unanimous evidence "
            f"could not pass the random-effects threshold, so fixed effects decide the {listed(small)} "
            f"comparison{'s' * (len(small) > 1)}. Such results do not generalise to a population."
        )
    if not gate(sensors):
        found_wrong.append(
            "Untested: nothing tested that the data follow the sequence, so the maps are not corrected for "
            "multiple comparisons, and habituation or drift can pass for learning."
        )
    elif sensors.untested:
        found_wrong.append(
            f"Untested: the sequence test cannot cover {listed(sensors.untested)}, whose regressors cannot "
            "be recomputed for other sequences. Those results are not corrected for multiple comparisons."
        )
    for space in every:
        early = [e for e in space.reported if space.learns(e.winner.learner) and space.ms[e.peak.time] < 0]
        if early:
            found_wrong.append(
                f"{listed(sorted({stretch.winner.learner for stretch in early}))} is reported "
                f"before the stimulus,{extent(space, early)}. That cannot be a response to it. Check for "
                "overlap with the previous response, smearing by filters, and late event times."
            )
    return found_wrong


def winners_table(space: Space) -> pd.DataFrame:
    """A row for each stretch of time with one winner."""
    rows = [
        {
            "Winner": space.label(stretch.winner.name) or "follows the sequence",
            "Not resolved": ", ".join(unresolved_parts(space, stretch)),
            "Time (ms)": span(space, stretch.cells),
            f"{space.noun.capitalize()}s": stretch.cells.any(axis=1).sum(),
            "Peak": place(space, stretch.peak),
            "Log Bayes factor": round(space.evidence[stretch.peak], 1),
            "Same sign": f"{space.summary.agreeing.values[stretch.peak]}/"
            f"{space.subjects_at[stretch.peak.channel]}",
        }
        for stretch in sorted(space.reported, key=lambda stretch: stretch.cells.any(axis=0).argmax())
    ]
    return pd.DataFrame(rows).drop(columns=[] if space.has_time else ["Time (ms)"])


def _learners(space: Space, pinned: str | None) -> Iterator[str]:
    """For each learner that wins, all that it wins and then the best-resolved parts of that."""
    by_winner = after_stimulus(space)
    for learner in dict.fromkeys(winner.learner for winner in by_winner if space.learns(winner.learner)):
        found = {winner: stretches for winner, stretches in by_winner.items() if winner.learner == learner}
        named = [v for v in found if v.readout] or [v for v in found if v.statistic] or list(found)
        if len(named) < len(found):
            yield _whole(space, learner, found)
        largest = max(_size(found[winner]) for winner in named)
        leading = [v for v in named if _size(found[v]) >= _LEAST_SHARE * largest][:_MOST_WINNERS]
        for winner in leading:
            top = max(found[winner], key=lambda stretch: space.evidence[stretch.peak])
            open_parts, size = unresolved_parts(space, top), _size(found[winner])
            yield (
                f"{spelled_out(space, winner)} best explains the {signal_name(space.cells)}"
                f"{extent(space, found[winner])}"
                f"{scope(space)}.\n"
                + f"{'Only ' * (size <= _FEW_CELLS)}{points(space, size)}. " * space.has_time
                + certainty(space, top)
                + f" Not resolved there: {listed(open_parts)}." * bool(open_parts)
                + f" Later steps were pinned to {pinned}." * bool(pinned)
            )
        if rest := [space.label(winner.name) for winner in named if winner not in leading]:
            yield f"Smaller patches favour {listed(rest)}.\nThe table under Model comparison lists them."


def _whole(space: Space, learner: str, found: dict[Winner, list[Stretch]]) -> str:
    cells = np.any([stretch.cells for stretches in found.values() for stretch in stretches], axis=0)
    parts = sorted(space.stretches(Winner(learner), cells), key=lambda stretch: -stretch.cells.sum())
    has_statistics = len(space.choices(Winner(learner), "statistic")) > 1
    unresolved = {
        "statistic": sum(
            _size(stretches) for v, stretches in found.items() if has_statistics and not v.statistic
        ),
        "order": sum(_size(stretches) for v, stretches in found.items() if v.statistic == "TP"),
        "readout": sum(_size(stretches) for v, stretches in found.items() if not v.readout),
    }
    others = [name for name in space.comparisons["class"].option.values if name not in (learner, "null")]
    beaten = listed(["the null", *(spelled_out(space, Winner(name)) for name in others)])
    still_open = listed([f"the {part} at {size:,}" for part, size in unresolved.items() if size])
    return (
        f"{spelled_out(space, Winner(learner))} beats {beaten}{extent(space, parts)}{scope(space)}.\n"
        f"Of these {points(space, cells.sum())}, the data leave open {still_open}."
    )


def _size(stretches: Sequence[Stretch]) -> int:
    return int(sum(stretch.cells.sum() for stretch in stretches))


def _short_of_learning(space: Space, results: Results) -> Iterator[str]:
    found, classes, signal = after_stimulus(space), space.comparisons["class"], signal_name(space.cells)
    if not any(map(space.learns, space.learners)):
        yield "No learner was fitted."
    elif not any(space.learns(winner.learner) for winner in found):
        erp = results.dataset("erp")
        stimulus = "untested" if erp is None else erp.attrs.get("stimulus_effect", "untested")
        if space.within_effects and space.cells.size == 1:
            yield (
                "Taken one regressor at a time, no learner passes the thresholds.\nAn effect's model is also "
                "tried beside a response to change, and as shared by all subjects, so it can be named where "
                "these comparisons name none."
            )
        elif space.within_effects:
            yield (
                "Taken one point at a time, no learner passes the thresholds.\nThe effects pool over "
                "channels and times, and so can name a model where these comparisons cannot."
            )
        elif Winner() in found:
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
            f"The strongest evidence for a learner, which is not a result, is for "
            f"{spelled_out(space, Winner(*space.model(peak)))}{at_place(space, peak)}.\nLog Bayes factor "
            f"{signed(space.evidence[peak], 1)} against the null, summed over subjects"
            f"{sequence_p(space, peak)}."
        )
    for winner, stretches in found.items():
        if not winner.learner:
            opening = "Elsewhere the" if len(found) > 1 else "The"
            yield f"{opening} {signal} {_unseparated(space)}{extent(space, stretches)}."
        elif not space.learns(winner.learner):
            peak = max((stretch.peak for stretch in stretches), key=lambda peak: space.evidence[peak])
            yield (
                f"A response that does not learn ({winner.learner}) best explains the {signal}"
                f"{extent(space, stretches)}; {space.model_name(peak)} is strongest{at_place(space, peak)}."
            )
    for option in classes.option.values.tolist():
        if option != "null" and space.learns(option) and (cells := held_back(space, option)).any():
            yield (
                f"{option} passes the class threshold {reach(space, cells)}, but does not {gate(space)} "
                "there.\n"
                "Chance, drift, habituation or the stimulus itself could do that, so it is not reported."
            )


def configured(space: Space) -> Iterator[str]:
    for name, found in space.comparisons.items():
        if name not in STEPS:
            winners = space.winners(name)
            wins = [
                f"{space.label(option)} wins {reach(space, winners == option)}"
                + best_band(space, winners == option, name)
                for option in found.option.values
                if (winners == option).any()
            ]
            rule = f"{measure(found)} above {found.threshold:g}"
            yield f"Comparison {name}, by {rule}: {'; '.join(wins) or 'not resolved anywhere'}."


def _at_one_place(space: Space, channel: int) -> str:
    """The best resolved winner at one source or region, with its numbers."""
    here, heading = space.pick(np.array([channel])), f"{space.noun.capitalize()} {space.channels[channel]}"
    found = after_stimulus(here)
    if not found:
        peak = here.peak(Winner())
        return (
            f"{heading}: no model is reported; the best, {here.model_name(peak)}, has a log Bayes factor of "
            f"{signed(here.evidence[peak], 1)} against the null."
        )
    ranked = sorted(found, key=lambda each: (not each.readout, not each.learner, -_size(found[each])))
    leading, parts = [each for each in ranked if each.readout][:2] or ranked[:1], []
    for winner in leading:
        top = found[winner][0]
        text = f"{here.label(winner.name)} wins" if winner.learner else f"it {_unseparated(here)}"
        text += f" at {span(here, top.cells)} ms" * here.has_time
        text += f" (log Bayes factor {signed(here.evidence[top.peak], 1)} against the null)"
        parts.append(
            text + ", with no readout resolved" * (here.learns(winner.learner) and not winner.readout)
        )
    support = f"\n{certainty(here, found[leading[0]][0])}" * bool(leading[0].learner)
    return f"{heading}: {'; '.join(parts)}{scope(space)}.{support}"


def _unseparated(space: Space) -> str:
    with_rivals = any(o != "null" and not space.learns(o) for o in space.comparisons["class"].option.values)
    return f"follows the sequence; {'learner and rival not separated' if with_rivals else 'no class wins'}"
