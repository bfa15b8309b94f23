"""The jobs that fit the models, find the effects and compare the models.

Given `dipoles` they work on the sources, given `regions` on those, and otherwise on the sensors.
"""

from pathlib import Path

import xarray as xr

from pipeline.analysis.effects import group as effects_analysis
from pipeline.analysis.effects.settings import SequenceTest
from pipeline.analysis.effects.table import effects_table
from pipeline.analysis.evidence.settings import Fit, Region
from pipeline.analysis.evidence.spaces import InSpace
from pipeline.analysis.selection import group as selection
from pipeline.analysis.selection.settings import Comparison, Hierarchy
from pipeline.analysis.subject import analyse_subject
from pipeline.analysis.timescale import curves as timescale_analysis
from pipeline.analysis.timescale.settings import Window
from pipeline.config.learners import Learners
from pipeline.core.trials import Alphabet
from pipeline.io import storage
from pipeline.io.epochs import exclusion, read_subject, read_subjects, subject_of, write_excluded
from pipeline.io.tsv import write_tsv


def fit_subject(
    *,
    subject: str,
    trials: Path,
    epochs: Path,
    alphabet: Alphabet,
    learners: Learners,
    fit: Fit,
    searched: bool,
    evidence: Path,
    search: Path,
    dipoles: Path | None = None,
    regions: dict[str, Region] | None = None,
) -> None:
    """Write a subject's `evidence.nc`, and their part of the search for effects."""
    fitted = _load(dipoles)
    if reason := exclusion(epochs) or (fitted is not None and fitted.attrs.get("skipped")):
        write_excluded(evidence, str(reason))
        write_excluded(search, str(reason))
        return
    data = InSpace({subject: read_subject(trials, epochs, alphabet)}, fitted, regions)[subject]
    results = analyse_subject(data, learners, fit, search=searched)
    storage.save(evidence, results.evidence)
    storage.save(search, results.summary)


def find_effects(
    *,
    trials: list[Path],
    epochs: list[Path],
    search: list[Path],
    alphabet: Alphabet,
    learners: Learners,
    fit: Fit,
    sequence_test: SequenceTest,
    taking_part: list[str],
    seed: int,
    effects: Path,
    table: Path,
    dipoles: Path | None = None,
    regions: dict[str, Region] | None = None,
) -> None:
    """Write `effects.nc` and `effects.tsv`."""
    subjects = InSpace(read_subjects(trials, epochs, alphabet), _load(dipoles), regions)
    options = effects_analysis.Options(learners, fit, sequence_test.alpha, seed, tuple(taking_part))
    found = effects_analysis.find_effects(subjects, _by_subject(search), options)
    storage.save(effects, found)
    write_tsv(table, effects_table(found))


def compare_group(
    *,
    space: str,
    evidence: list[Path],
    learners: Learners,
    hierarchy: Hierarchy,
    comparisons: dict[str, Comparison],
    seed: int,
    folder: Path,
    effects: Path | None = None,
) -> None:
    """Write the summary, the hierarchy's steps and the config's own comparisons."""
    folder.mkdir()
    if space and all(map(exclusion, evidence)):  # the sensors' job says why; other spaces may just not apply
        return
    results = selection.compare_group(
        _by_subject(evidence),
        _load(effects),
        learners=learners,
        hierarchy=hierarchy,
        comparisons=comparisons,
        seed=seed,
    )
    for name, result in results.items():
        storage.save(folder / f"{name}.nc", result)


def fit_timescales(
    *,
    trials: list[Path],
    epochs: list[Path],
    timescale: dict[str, Window],
    learners: Learners,
    fit: Fit,
    alphabet: Alphabet,
    curves: Path,
    dipoles: Path | None = None,
) -> None:
    """Write `timescale.nc`."""
    subjects = read_subjects(trials, epochs, alphabet)
    storage.save(
        curves, timescale_analysis.fit_timescales(subjects, timescale, learners, fit, _load(dipoles))
    )


def _load(path: Path | None) -> xr.Dataset | None:
    return None if path is None else storage.load(path)


def _by_subject(paths: list[Path]) -> storage.Stored:
    return storage.Stored({subject_of(path): path for path in paths})
