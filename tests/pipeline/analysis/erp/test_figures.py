from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from learners import oddball_sequence, roving_sequence
from pipeline.analysis.erp.roles import assign_roles
from pipeline.analysis.erp.settings import Erp
from pipeline.config.study import Study
from pipeline.core.trials import Alphabet, trials_from_runs
from pipeline.figures.style import styled
from pipeline.report.eeg import erp, sequences
from pipeline.report.section import NamedFigure

ALPHABET = Alphabet(stimuli=["low", "high"], catch=["catch"])


def make_results(study, tables, *, mismatch, **config):
    rng, subjects = np.random.default_rng(0), []
    for trials in tables:
        eeg = rng.normal(size=(len(trials), 4, len(study.time)))
        eeg[:, 3, 6] += mismatch * assign_roles(trials, Erp()).deviant
        subjects.append(study.subject(trials, eeg))
    group = study.analyse(subjects)
    events = {"stimuli": {name: name for name in ALPHABET.stimuli}}
    return SimpleNamespace(
        settings=Study.model_validate({"events": events, **config}),
        subjects=[str(subject) for subject in range(len(tables))],
        alphabet=ALPHABET,
        sequence=lambda subject: tables[int(subject)],
        dataset=lambda name: group,
    )


def roving(seed):
    stimuli, regime = roving_sequence(600, seed=seed)
    trials = trials_from_runs([stimuli], ALPHABET)
    return replace(trials, columns={**trials.columns, "regime": np.array(["slow", "fast"])[regime]})


def tables_of(part, results):
    tables = {}
    with styled():
        for named in part.figures(results):
            if isinstance(named, NamedFigure):
                figure, tables[named.name] = named.draw()
                figure.draw_without_rendering()
    return tables


def test_one_subjects_oddball_is_labelled_as_theirs_only(study):
    trials = trials_from_runs([oddball_sequence(400, min_standards=2, seed=0)], ALPHABET)
    results = make_results(study, [trials], mismatch=2)
    tables = tables_of(erp, results)
    assert list(tables) == ["erp-grand-average", "erp-mismatch", "erp-tests", "erp-train-length"]
    wave = tables["erp-mismatch"].query("panel == 'B' and condition == 'mismatch'")
    assert wave.potential_uv.max() == pytest.approx(2, abs=0.5)
    stimulus, mismatch, *_ = erp.findings(results)
    assert "A stimulus effect is present" in stimulus
    assert "TP10, 160 ms" in mismatch
    assert "this subject only" in mismatch
    assert "this subject only" in erp.methods(results)


def test_without_an_effect_there_are_no_peaks(study):
    results = make_results(study, [roving(seed) for seed in range(8)], mismatch=0)
    assert [named.title for named in erp.figures(results) if not isinstance(named, NamedFigure)] == [
        "Mismatch peaks and train length"
    ]
    assert erp.findings(results)[1].startswith("No mismatch response was found")


def test_sequence_figures_show_the_regimes_and_what_learners_make_of_them(study):
    learners = {
        "DC": {"model": "dirichlet_categorical", "readouts": "PS"},
        "HMM": {
            "model": "hidden_markov",
            "statistics": ["AP", "TP2"],
            "readouts": "BS",
            "conventions": "gijsen2021",
        },
    }
    results = make_results(study, [roving(seed) for seed in range(3)], mismatch=0, learners=learners)
    tables = tables_of(sequences, results)
    shares = tables["sequences-train-lengths"].set_index(["group", "length"]).share
    np.testing.assert_allclose(shares.groupby("group").sum(), 1)
    assert (shares["slow", 1], shares["fast", 1]) == pytest.approx((0.15, 0.25), abs=0.04)
    assert set(tables["learners-regressors"].model) == {"DC-TP1, half-life 96", "HMM-AP"}
    predicted = tables["learners-train-length"].groupby(["model", "role"]).z.mean()
    assert predicted["DC-TP1, half-life 26.1", "deviant"] > predicted["DC-TP1, half-life 26.1", "standard"]
    states = tables["learners-states-HMM"]
    assert states.query("statistic == 'AP'").r.mean() > 0.3
    slow = states.query("statistic == 'TP2' and state == 1").set_index("event").probability
    assert slow["000"] + slow["111"] > 2 * (slow["010"] + slow["101"])


def test_sequences_without_deviants_or_learners_are_drawn_or_skipped(study):
    trials = trials_from_runs([np.zeros(30, int), np.ones(30, int)], ALPHABET)
    learners = {"delta": {"model": "delta_rule"}}
    results = make_results(study, [trials], mismatch=0, learners=learners)
    assert list(tables_of(erp, results)) == ["erp-grand-average"]
    assert list(tables_of(sequences, results)) == ["sequences-train-lengths", "learners-regressors"]
    assert erp.findings(results) == []
    results = make_results(study, [trials], mismatch=0, learners={"rivals": {"model": "rivals"}})
    assert list(tables_of(sequences, results)) == ["sequences-train-lengths"]
