"""Phrases for the place, time and certainty of an effect."""

from collections.abc import Sequence

import numpy as np

from pipeline.figures.maps.space import STEPS, Effect, Peak, Space, Verdict, measure

_MOST_STRETCHES = 3
READOUTS = {
    "PS": "predictive surprise",
    "BS": "Bayesian surprise",
    "CS": "confidence-corrected surprise",
    "PE": "prediction error",
}


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def statistic_words(name: str) -> str:
    """What a statistic's abbreviation stands for; empty for a user's own."""
    if name.startswith("TP") and name[2:].isdecimal():
        ordinal = {"1": "first", "2": "second", "3": "third"}.get(name[2:], f"{name[2:]}th")
        return f"{ordinal}-order transition probabilities"
    known = {"SP": "stimulus probability", "AP": "alternation probability", "TP": "transition probabilities"}
    return known.get(name, "")


def signed(value: float, decimals: int = 0) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def place(space: Space, peak: Peak) -> str:
    return space.channels[peak.channel] + f", {signed(space.ms[peak.time])} ms" * (space.name != "regions")


def span(space: Space, cells: np.ndarray) -> str:
    first, last = space.ms[cells.any(axis=0)][[0, -1]]
    return signed(first) if first == last else f"{signed(first)}{' to ' if first < 0 else '–'}{signed(last)}"


def where(space: Space, cells: np.ndarray) -> str:
    names = [space.channels[index] for index in np.flatnonzero(cells.any(axis=1))]
    return listed(names) if len(names) <= 4 else count(len(names), space.unit)


def reach(space: Space, cells: np.ndarray) -> str:
    return f"in {count(cells.sum(), 'cell')} at {where(space, cells)}, within {span(space, cells)} ms"


def extent(space: Space, effects: Sequence[Effect]) -> str:
    """The times of the largest effects, and the channels of all."""
    largest = sorted(effects[:_MOST_STRETCHES], key=lambda effect: effect.peak.time)
    more = len(effects) - len(largest)
    times = f"at {listed([span(space, effect.cells) for effect in largest])} ms"
    others = f" and {count(more, 'other time')}" if more else ""
    return f"{times}{others}, over {where(space, np.any([effect.cells for effect in effects], axis=0))}"


def sequence_p(space: Space, peak: Peak) -> str:
    learner = space.summary.learner.values[peak.model]
    if space.test is None or learner not in space.test.family:
        return ""
    p = space.test.p_value.sel(family=learner).values[peak[1:]]
    return f"; family-wise p {'< 0.001' if p < 0.001 else f'= {p:.3f}'} in the sequence test"


def certainty(space: Space, effect: Effect) -> str:
    peak, by_measure = effect.peak, dict[str, dict[str, list[str]]]()
    alone = len(space.choices(effect.verdict._replace(readout=""), "readout")) == 1
    for step in STEPS:
        if (winner := space.winners(step)[peak[1:]]) and not (step == "readout" and alone):
            found = space.comparisons[step]
            value = found.probability.values[:, peak.channel, peak.time].max()
            text = "> 0.999" if value > 0.999 else f"{value:.3f}"
            by_measure.setdefault(measure(found), {}).setdefault(text, []).append(winner)
    numbers = "; ".join(
        f"{name} " + ", ".join(f"{text} for {listed(winners)}" for text, winners in values.items())
        for name, values in by_measure.items()
    )
    signs = f"; {space.summary.agreeing.values[peak]} of {space.n_subjects} subjects agree in sign"
    signs *= space.n_subjects > 1
    return f"At the peak ({place(space, peak)}): {numbers}{sequence_p(space, peak)}{signs}."


def explained(space: Space, verdict: Verdict) -> str:
    meaning = " about ".join(
        filter(None, [READOUTS.get(verdict.readout), statistic_words(verdict.statistic)])
    )
    remarks = "; ".join(filter(None, [meaning, "untested" * (verdict.learner in space.untested)]))
    return verdict.name + f" ({remarks})" * bool(remarks)


def unresolved_parts(space: Space, effect: Effect) -> list[str]:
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


def scope(space: Space) -> str:
    steps = (found for name, found in space.comparisons.items() if name in STEPS)
    return ", in these subjects only" * any(found.measure == "fixed_effects" for found in steps)
