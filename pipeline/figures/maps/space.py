"""What the comparisons of one space (sensors, sources or regions) conclude, cell by cell."""

import json
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from pipeline.figures import style
from pipeline.results import Results

STEPS = {"class": "Model class", "order": "Transition order", "statistic": "Statistic", "readout": "Readout"}
MEASURES = {
    "exceedance": "exceedance probability",
    "protected_exceedance": "protected exceedance probability",
    "expected_frequency": "expected frequency",
    "posterior": "posterior probability",
    "fixed_effects": "fixed-effects probability (these subjects only)",
}
_UNITS = {"": "channel", "sources": "source", "regions": "region"}


class Verdict(NamedTuple):
    """As much of a model as a cell resolves. All empty: it follows the sequence, but no class wins."""

    learner: str = ""
    statistic: str = ""
    readout: str = ""

    @property
    def name(self) -> str:
        return "-".join(filter(None, self))


class Peak(NamedTuple):
    """A model and a cell, as indices into the summary."""

    model: int
    channel: int
    time: int


class Effect(NamedTuple):
    """One verdict over an unbroken stretch of time, on one side of the stimulus."""

    verdict: Verdict
    cells: np.ndarray
    peak: Peak


class Space:
    """The stored group results of the sensors (`name` empty), `sources` or `regions`."""

    def __init__(self, results: Results, name: str, summary: xr.Dataset) -> None:
        self.name, self.unit, self.summary = name, _UNITS[name], summary
        self.learners, self.pinned = results.settings.learners, results.settings.hierarchy.follow
        self.comparisons = results.comparisons(name)
        self.test = results.dataset(f"{name}/comparisons/sequence_test".removeprefix("/"))
        self.channels: list[str] = summary.channel.values.tolist()
        self.ms: np.ndarray = summary.time.values * 1000
        self.evidence: np.ndarray = summary.log_bayes_factor.values
        self.n_subjects: int = summary.sizes["subject"]
        self.untested: list[str] = json.loads(summary.attrs["untested"])
        own = [option for found in self.comparisons.values() for option in found.option.values.tolist()]
        statistics = filter(None, summary.statistic.values.tolist())
        self._colours = style.colours([*self.learners, *statistics, *own])
        if "TP1" in self._colours:
            self._colours["TP"] = self._colours["TP1"]

    def colours(self, names: list[str]) -> list[str]:
        """Names keep their colours from figure to figure, unless two in one panel would then match."""
        kept = [self._colours.get(name, "") for name in names]
        return kept if len(set(kept) - {""}) == len(names) else list(style.colours(names).values())

    def label(self, name: str) -> str:
        """A learner, path or model as readers see it: flagged if the sequence test does not cover it."""
        owners = [learner for learner in self.learners if f"{name}-".startswith(f"{learner}-")]
        return f"{name} (untested)" if max(owners, key=len, default="") in self.untested else name

    def learns(self, learner: str) -> bool:
        return bool(learner) and not self.learners[learner].is_rival

    def models(self, verdict: Verdict) -> np.ndarray:
        """The indices of the models that a verdict leaves open. The statistic TP stands for every order."""
        summary, (learner, statistic, readout) = self.summary, verdict
        statistics = summary.statistic.values.astype(str)
        pooled = np.char.rstrip(statistics, "0123456789")
        return np.flatnonzero(
            ((summary.learner.values == learner) | (not learner))
            & ((statistics == statistic) | (pooled == statistic) | (not statistic))
            & ((summary.readout.values == readout) | (not readout))
        )

    def choices(self, verdict: Verdict, part: str) -> list[str]:
        """The statistics or readouts that a verdict leaves open."""
        return list(dict.fromkeys(self.summary[part].values[self.models(verdict)].tolist()))

    def peak(self, verdict: Verdict, cells: np.ndarray | None = None) -> Peak:
        """Where a verdict's models have the most evidence, among `cells` or else after the stimulus."""
        if cells is None:
            cells = np.broadcast_to(self.ms >= min(0, self.ms[-1]), self.evidence.shape[1:])
        models, (channels, times) = self.models(verdict), np.nonzero(cells)
        evidence = self.evidence[models[:, None], channels, times]
        model, cell = divmod(int(evidence.argmax()), evidence.shape[1])
        return Peak(models[model], channels[cell], times[cell])

    def model_name(self, peak: Peak) -> str:
        return self.label(str(self.summary.model.values[peak.model]))

    def winners(self, step: str) -> np.ndarray:
        """(channel, time): the option that a step reports, or empty."""
        if step not in self.comparisons:
            return np.full(self.evidence.shape[1:], "")
        found = self.comparisons[step]
        decided = found.shown.values & above_threshold(found)
        return np.where(decided, found.option.values.astype(str)[found.winner.values], "")

    @cached_property
    def follows_sequence(self) -> np.ndarray:
        """(channel, time): where any family passes the sequence test."""
        if self.test is None:
            return np.zeros(self.evidence.shape[1:], dtype=bool)
        return (self.test.p_value.values <= self.test.attrs["alpha"]).any(axis=0)

    @cached_property
    def leaders(self) -> dict[str, Peak]:
        """Each learner's strongest evidence after the stimulus, whatever the comparisons say."""
        return {learner: self.peak(Verdict(learner)) for learner in self.learners}

    @cached_property
    def effects(self) -> list[Effect]:
        """Everything that is reported, largest first."""
        learner, order, readout = map(self.winners, ("class", "order", "readout"))
        statistic = np.full_like(order, "") if "statistic" in self.comparisons else order
        for found in (
            self.comparisons[step] for step in ("statistic", "readout") if step in self.comparisons
        ):
            statistic = np.where(found.shown.values, path_statistic(found), statistic)
        parts = np.stack([learner, statistic, readout], axis=-1)
        reported = (learner != "") | self.follows_sequence
        verdicts: dict[Verdict, np.ndarray] = {}
        for row in np.unique(parts[reported], axis=0):
            verdict = self._completed(Verdict(*row.tolist()))
            verdicts[verdict] = verdicts.get(verdict, False) | (reported & (parts == row).all(axis=-1))
        effects = [effect for verdict, cells in verdicts.items() for effect in self.stretches(verdict, cells)]
        return sorted(effects, key=lambda effect: -effect.cells.sum())

    def _completed(self, verdict: Verdict) -> Verdict:
        """Fill in the parts for which the learner has only one choice."""
        if not self.learns(verdict.learner):
            return Verdict(verdict.learner)
        for part in ("statistic", "readout"):
            if len(choices := self.choices(verdict, part)) == 1:
                verdict = verdict._replace(**{part: choices[0]})
        return verdict

    def stretches(self, verdict: Verdict, cells: np.ndarray) -> list[Effect]:
        """Split a verdict's cells at gaps in time, and at the stimulus."""
        active = cells.any(axis=0)
        stretch = np.cumsum(~active) + (self.ms >= 0)
        parts = (cells & (stretch == number) for number in np.unique(stretch[active]))
        return [Effect(verdict, part, self.peak(verdict, part)) for part in parts]


def spaces(results: Results) -> list[Space]:
    """The spaces that were analysed, sensors first."""
    summaries = {name: results.dataset(f"{name}/comparisons/summary".removeprefix("/")) for name in _UNITS}
    return [Space(results, name, summary) for name, summary in summaries.items() if summary is not None]


def above_threshold(comparison: xr.Dataset) -> np.ndarray:
    """(channel, time): where the leading option passes, whatever the other gates say."""
    return (comparison.probability.values > comparison.attrs["threshold"]).any(axis=0)


def path_statistic(step: xr.Dataset) -> np.ndarray:
    """(channel, time): the statistic that each cell's path ends in."""
    paths = zip(step.path.values.flat, step.learner.values.flat, strict=True)
    return np.reshape(
        [path.removeprefix(learner).removeprefix("-") for path, learner in paths], step.path.shape
    )


def measure(comparison: xr.Dataset) -> str:
    """What a comparison's `probability` is, in words."""
    return MEASURES[comparison.attrs["measure"]]


def title(name: str) -> str:
    """A comparison's heading."""
    return STEPS.get(name, name)
