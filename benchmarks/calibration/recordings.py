"""Simulated subjects: continuous recordings, taken through the default preprocessing."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd

import learners
from benchmarks.calibration.heads import RATE, Head
from pipeline.core.epochs import Subject
from pipeline.core.trials import Alphabet, trials_from_frame
from pipeline.preprocess.recording import OpenRecording
from pipeline.preprocess.rejection import CATCH
from pipeline.preprocess.settings import Steps
from pipeline.preprocess.subject import preprocess

LATENCY_SD_S, SIZE_SD = 0.008, 0.3
MARGIN_S = 4
STIMULI = ["a", "b", "catch"]


class Response(NamedTuple):
    """A Gaussian wave whose size on each trial of a run is `microvolts` times `drive(sequence)`."""

    drive: Callable[[np.ndarray], np.ndarray]
    microvolts: float
    source: str = "auditory"
    latency_s: float = 0.15
    width_s: float = 0.025


def roving(n, rng):
    return learners.roving_sequence(n, seed=rng).stimuli


def oddball(n, rng):
    return learners.oddball_sequence(n, deviant_probability=0.2, seed=rng)


def spaced_oddball(n, rng):
    return learners.oddball_sequence(n, deviant_probability=0.15, min_standards=2, seed=rng)


def _learned(statistic, readout, half_life, sequence):
    name = {"PS": "predictive", "BS": "bayesian", "CS": "confidence_corrected"}[readout]
    options = {"tau": np.log(2) / half_life, "n_symbols": int(2 + (sequence == 2).any())}
    return getattr(learners.dirichlet_categorical(sequence, statistic=statistic, **options), name)


def surprise(*model):
    """A drive with an SD of 1 in each run, from a statistic, a readout and a half-life."""
    return lambda sequence: standard(_learned(*model, sequence), sequence)


def steady_surprise(*model):
    """As `surprise` with one gain in all runs, which gives a default experiment's subjects a mean SD of 1.

    A gain for each run is no longer quite the model: without any noise, it takes 5% off the best half-life.
    """

    @cache
    def usual():
        rng = np.random.default_rng(0)
        runs = [roving(Experiment.n_trials, rng) for _ in range(400 * Experiment.n_runs)]
        values = np.array([np.where(run < 2, _learned(*model, run), np.nan) for run in runs])
        return np.nanmean(values), np.nanstd(values.reshape(400, -1), axis=1).mean()

    return lambda sequence: (_learned(*model, sequence) - usual()[0]) / usual()[1] * (sequence < 2)


def standard(values, sequence):
    return (values - values[sequence < 2].mean()) / values[sequence < 2].std() * (sequence < 2)


def fading(sequence, decay=40):
    return 0.4 + 0.6 * np.exp(-np.arange(len(sequence)) / decay)


EVOKED = (
    Response(np.ones_like, -4, "auditory", 0.1, 0.02),
    Response(lambda sequence: sequence > 0, -3, "auditory", 0.17, 0.03),
    Response(lambda sequence: sequence > 0, 5, "cingulate", 0.33, 0.07),
    Response(lambda sequence: sequence > 0, -2, "visual", 0.6, 0.12),
)
"""Fixed responses: an N1 to everything, and three waves to the second stimulus."""


@dataclass(frozen=True)
class Experiment:
    """What each subject is given, and how their brain responds."""

    responses: tuple[Response, ...] = EVOKED
    paradigm: Callable = roving
    interval_s: tuple[float, float] = (0.65, 0.65)
    n_runs: int = 2
    n_trials: int = 300
    one_list: bool = False
    preprocess: dict = field(default_factory=dict)

    def adding(self, *responses):
        return replace(self, responses=(*self.responses, *responses))


class Person(NamedTuple):
    """How one subject's responses differ from the group's."""

    patterns: np.ndarray
    """(response, channel), times the response's size."""
    delays_s: np.ndarray
    noise: float


class Run(NamedTuple):
    raw: mne.io.RawArray
    sequence: np.ndarray
    onsets_s: np.ndarray


def people(head: Head, experiment: Experiment, n: int, rng) -> list[Person]:
    sources = {name: head.patterns(name, n, rng) for name in sorted({r.source for r in experiment.responses})}
    patterns = np.reshape(
        [sources[r.source] * r.microvolts for r in experiment.responses], (-1, n, len(head.channels))
    )
    patterns = patterns * rng.lognormal(-(SIZE_SD**2) / 2, SIZE_SD, (*patterns.shape[:2], 1))
    delays = rng.normal(0, LATENCY_SD_S, (n, len(patterns)))
    return list(map(Person, patterns.swapaxes(0, 1), delays, rng.lognormal(0, 0.15, n)))


def record(head: Head, experiment: Experiment, person: Person, rng, background=None) -> list[Run]:
    """`background(n_samples)` may stand in for the noise."""
    runs, time = [], np.arange(round(1.1 * RATE)) / RATE
    for run in range(experiment.n_runs):
        sequence = experiment.paradigm(
            experiment.n_trials, np.random.default_rng(run) if experiment.one_list else rng
        )
        onsets = np.rint(
            (MARGIN_S + np.cumsum(rng.uniform(*experiment.interval_s, len(sequence)))) * RATE
        ).astype(int)
        n_samples = onsets[-1] + MARGIN_S * RATE
        eeg = person.noise * head.noise(n_samples, rng) if background is None else background(n_samples)
        activity = np.zeros((len(experiment.responses), n_samples), np.float32)
        for own, response, delay in zip(activity, experiment.responses, person.delays_s, strict=True):
            wave = np.exp(-0.5 * ((time - response.latency_s - delay) / response.width_s) ** 2)
            sizes = np.outer(response.drive(sequence), wave)
            own[:] = np.bincount((onsets[:, None] + np.arange(len(time))).ravel(), sizes.ravel(), n_samples)
        raw = mne.io.RawArray(
            (eeg + person.patterns.T @ activity) * 1e-6, head.recording_info, verbose="error"
        )
        runs.append(Run(raw, sequence, onsets / RATE))
    return runs


def preprocessed(name: str, runs: list[Run], settings: dict) -> Subject | None:
    """What the workflow's first job makes of these recordings; None if it excludes the subject."""
    tables = [
        pd.DataFrame({"run": n, "onset": run.onsets_s, "stimulus": np.take(STIMULI, run.sequence)})
        for n, run in enumerate(runs, 1)
    ]
    table = pd.concat(tables, ignore_index=True)
    table["reason"] = np.where(table["stimulus"] == "catch", CATCH, "")
    recordings = [
        OpenRecording(run.raw, np.flatnonzero(table["run"] == n), Path(f"run-{n}"), None)
        for n, run in enumerate(runs, 1)
    ]
    result = preprocess(recordings, table, Steps(**settings), subject=name)
    if result.epochs is None:
        return None
    alphabet = Alphabet(stimuli=STIMULI[:2], catch=["catch"] * bool((table["stimulus"] == "catch").any()))
    return Subject(trials_from_frame(result.trials, alphabet, subject=name), result.epochs).in_memory()


def simulate_subjects(head: Head, experiment: Experiment, n: int, seed: int, background=None):
    """Each subject who is not excluded, with what was planted in them."""
    for index, person in enumerate(people(head, experiment, n, np.random.default_rng([seed, 0]))):
        runs = record(head, experiment, person, np.random.default_rng([seed, 1, index]), background)
        if subject := preprocessed(str(index), runs, experiment.preprocess):
            yield subject, person
