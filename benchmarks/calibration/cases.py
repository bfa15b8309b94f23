"""What is planted in each case of the calibration."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import learners
from benchmarks.calibration.recordings import (
    EVOKED,
    Experiment,
    Response,
    fading,
    oddball,
    spaced_oddball,
    standard,
    steady_surprise,
    surprise,
)


class Case(NamedTuple):
    experiment: Experiment
    n_subjects: int = 12
    wild: bool = False
    """One subject of each study has a huge effect of their own, and artefacts."""
    real: bool = False
    """The background is the recording itself."""


def every(seconds, **options):
    return Experiment(interval_s=(seconds, seconds), **options)


def scaled(responses, by):
    return tuple(each._replace(drive=lambda s, drive=each.drive: drive(s) * by(s)) for each in responses)


def by_own_count(sequence):
    return 0.4 + np.exp(-learners.adaptation(sequence, tau=0) / 7)


def first_trials(sequence):
    return 1 + 3 * np.exp(-np.arange(len(sequence)) / 1.5)


def power_law(sequence):
    return 2.5 * (1 + np.arange(len(sequence))) ** -0.3


ODDBALL = Experiment(paradigm=oddball)
FADING = replace(ODDBALL, responses=scaled(EVOKED, fading))

NO_EFFECT = {
    "noise": Case(Experiment(responses=())),
    "habituation, exponential; roving": Case(Experiment(responses=scaled(EVOKED, fading))),
    "habituation, a power law; oddball": Case(replace(ODDBALL, responses=scaled(EVOKED, power_law))),
    "habituation over each stimulus's count": Case(replace(ODDBALL, responses=scaled(EVOKED, by_own_count))),
    "a large response to the first trials": Case(Experiment(responses=scaled(EVOKED, first_trials))),
    **{
        f"fixed responses {s} s apart": Case(every(s, paradigm=oddball)) for s in (0.15, 0.25, 0.5, 0.65, 1.2)
    },
    "fading responses 0.25 s apart; roving": Case(every(0.25, responses=scaled(EVOKED, fading))),
    "jittered, 0.2 to 0.5 s apart": Case(replace(ODDBALL, interval_s=(0.2, 0.5))),
    "high-pass 1 Hz, 0.25 s apart": Case(every(0.25, paradigm=oddball, preprocess={"highpass_hz": 1})),
    "high-pass 1 Hz, 0.65 s apart": Case(replace(FADING, preprocess={"highpass_hz": 1})),
    "a spacing rule, 0.5 s apart": Case(every(0.5, paradigm=spaced_oddball, responses=FADING.responses)),
    "one list for everyone": Case(replace(FADING, one_list=True)),
    "one wild subject": Case(FADING, wild=True),
    "real EEG, an unrelated sequence; 1 subject": Case(
        Experiment((), oddball, n_runs=1, n_trials=400), 1, real=True
    ),
    "1 subject": Case(FADING, 1),
    "1 subject, 0.25 s apart; roving": Case(every(0.25), 1),
    "5 subjects": Case(FADING, 5),
    "40 subjects": Case(replace(FADING, n_runs=1), 40),
}


def change(microvolts, by=np.ones_like):
    return Response(lambda s: learners.change(s) * by(s), microvolts, "auditory", 0.16, 0.03)


CHANGE_DETECTORS = {
    "faint": Case(Experiment().adding(change(0.7))),
    "strong": Case(Experiment().adding(change(5))),
    "strong, 0.25 s apart": Case(every(0.25).adding(change(5))),
    "strong, habituating, 0.5 s apart; oddball": Case(every(0.5, paradigm=oddball).adding(change(5, fading))),
    "faint; 1 subject": Case(Experiment().adding(change(2)), 1),
}


def adapting(drive, microvolts=1.5):
    return Response(lambda sequence: standard(drive(sequence), sequence), microvolts, "auditory", 0.12, 0.025)


def depression(sequence):
    return learners.depression(sequence, use=0.38, recovery=6.7)


def train(sequence):
    return np.sqrt(np.expm1(learners.train_length(sequence)))


def mixture(sequence):
    fast = learners.depression(sequence, use=0.7, recovery=2.5)
    return fast * learners.depression(sequence, use=0.05, recovery=25) + 0.15 * train(sequence)


ADAPTATION = {
    "depression": Case(Experiment().adding(adapting(depression))),
    "depression, faint; oddball": Case(ODDBALL.adding(adapting(depression, 0.6))),
    "train length": Case(Experiment().adding(adapting(train))),
    "a mixture, 0.5 s apart": Case(every(0.5).adding(adapting(mixture))),
}

PS = Response(surprise("TP1", "PS", 8), 2, "somatosensory", 0.15, 0.02)
EFFECTS = {
    "one strong effect": Case(Experiment().adding(PS._replace(microvolts=4))),
    "one strong effect, 0.25 s apart": Case(every(0.25).adding(PS._replace(microvolts=4))),
    "one broad effect, high-pass 1 Hz": Case(
        Experiment(preprocess={"highpass_hz": 1}).adding(Response(PS.drive, 4, "cingulate", 0.33, 0.06))
    ),
    "change at 160 ms, then PS at 300": Case(
        Experiment().adding(change(2), Response(PS.drive, 1.2, "cingulate", 0.3, 0.04))
    ),
    "PS at 100 ms, then BS at 175": Case(
        Experiment().adding(
            Response(PS.drive, 1, "auditory", 0.1, 0.015),
            Response(surprise("TP1", "BS", 26), 1.5, "somatosensory", 0.175, 0.015),
        )
    ),
}

HALF_LIFE = 8
INTERVALS = {
    "PS, moderate": Case(
        Experiment().adding(Response(steady_surprise("TP1", "PS", HALF_LIFE), 0.6, "auditory"))
    ),
    "BS, strong": Case(
        Experiment().adding(Response(steady_surprise("TP1", "BS", HALF_LIFE), 2, "somatosensory"))
    ),
}
