"""The whole analysis in one call, on data in memory."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from tqdm.auto import tqdm

from pipeline.analysis.effects.group import Options, find_effects
from pipeline.analysis.effects.table import effects_table
from pipeline.analysis.erp.group import compare_responses
from pipeline.analysis.erp.subject import fit_responses
from pipeline.analysis.evidence.spaces import InSpace
from pipeline.analysis.measure.values import measured, why_empty
from pipeline.analysis.people.differences import differences_table, find_differences
from pipeline.analysis.people.parameters import list_parameters, parameters_table
from pipeline.analysis.power.subject import as_power
from pipeline.analysis.selection.group import compare_group
from pipeline.analysis.slopes.group import map_slopes
from pipeline.analysis.subject import Fitted, analyse_subject
from pipeline.analysis.timescale.curves import fit_timescales
from pipeline.config.arguments import study_from_arguments
from pipeline.config.study import Study
from pipeline.core.epochs import Subject
from pipeline.core.errors import InputError
from pipeline.core.threads import map_subjects
from pipeline.core.trials import trials_from_frame
from pipeline.io import folder, storage
from pipeline.io.arrays import as_subject
from pipeline.io.tsv import write_tsv
from pipeline.results import Results

Named = Iterator[tuple[str, xr.Dataset]]
TABLES = {"effects": effects_table, "differences": differences_table, "parameters": parameters_table}
HELD_DESIGN_BYTES = 500_000_000
"""Over all subjects. The group's steps make the designs anew where a study's are larger."""


def analyse(
    data: Mapping[Any, Any] | None,
    trials: Mapping[Any, pd.DataFrame] | pd.DataFrame,
    *,
    output: str | PathLike[str] | None = None,
    **sections: Any,
) -> Results:
    """Find the effects in single-trial data, and the learning model behind each.

    Parameters
    ----------
    data : mapping of subject id to mne.Epochs, mne.time_frequency.EpochsTFR or xarray.DataArray
        Cleaned data. A DataArray has the dimension `epoch`, and any of `channel`, `frequency` (Hz) and `time`
        (seconds); its attribute `units` labels the results. Channels marked bad are left out.
        None if `measure` names a column of `trials` as the data.
    trials : mapping of subject id to pandas.DataFrame
        A row for each presented stimulus, in order, dropped trials included. It has the column `stimulus`,
        and optionally `run`, `onset` (seconds), `kept` and any other. The kept rows are the epochs; without
        that column, `Epochs.selection` says which. One DataFrame with a column `subject` will do as well.
    output : path, optional
        A folder for the results and the report. Without it, nothing is written.
    **sections
        As in a config, with a DataFrame for any table of subjects:
        `differences`, `measure`, `power`, `learners`, `fit`, `sequence_test`, `hierarchy`, `comparisons`,
        `regions`, `erp`, `sources`, `timescale`, `slopes`, `report` and `seed`. `events` may give `catch`,
        or `stimuli` to group and order the values of `stimulus`. Sources are localised only if `sources` is
        given.

    Returns
    -------
    Results
        As from `load_results`; `.effects` has a row for each effect.
    """
    study, frames = study_from_arguments(data, trials, sections)
    if output is not None:
        folder.check_folder(Path(output).expanduser())
    if data is None:
        subjects = {name: _measured(name, frame, study) for name, frame in frames.items()}
    else:
        given = map_subjects(
            lambda name: as_subject(str(name), data[name], frames[str(name)], study.alphabet), data
        )
        subjects = {subject.id: subject for subject in given}
    subjects = {name: as_power(subject, study.power) for name, subject in subjects.items()}
    datasets = dict(_analyses(subjects, study))
    results = Results.in_memory(study, datasets, {name: subject.trials for name, subject in subjects.items()})
    if output is None:
        return results
    _store(Path(output).expanduser(), study, datasets, subjects)
    results.write_report(Path(output).expanduser())
    return Results(Path(output).expanduser())


def _measured(name: str, frame: pd.DataFrame, study: Study) -> Subject:
    assert study.measure is not None
    subject = measured(trials_from_frame(frame, study.alphabet, subject=name), study.measure)
    if reason := why_empty(subject):
        raise InputError(f"Subject {name}: {reason}. Check its settings, or leave the subject out.")
    return subject


def _analyses(subjects: dict[str, Subject], study: Study) -> Named:
    """Each result, under the name of its file."""

    def from_one_reading(subject: Subject) -> tuple[Fitted, xr.Dataset]:
        subject = subject.in_memory()
        responses = xr.Dataset() if study.measure else fit_responses(subject, study.erp)
        return _fit(subject, study, len(subjects)), responses

    fitted, erps = zip(*map_subjects(from_one_reading, subjects.values(), "Fitting subjects"), strict=True)
    yield from _group("", subjects, fitted, study)
    if not study.measure:
        responses = dict(zip(subjects, erps, strict=True))
        yield from ((f"subjects/sub-{name}/erp", each) for name, each in responses.items())
        yield "erp", compare_responses(responses, subjects, study.erp, seed=study.seed)
    dipoles = None
    if study.sources.enabled:
        sources = dict(_sources(responses, study))
        yield from sources.items()
        dipoles = sources.get("sources/dipoles")
    if dipoles is not None and "skipped" not in dipoles.attrs:
        yield from _in_space("sources/", InSpace(subjects, dipoles, None), study)
    if study.regions:
        yield from _in_space("regions/", InSpace(subjects, None, study.regions), study)
    if study.slopes.terms:
        yield "slopes", map_slopes(subjects, study.slopes, study.learners, study.fit, seed=study.seed)
    if study.timescale:
        yield "timescale", fit_timescales(subjects, study.timescale, study.learners, study.fit, dipoles)


def _fit(subject: Subject, study: Study, n_subjects: int) -> Fitted:
    fitted = analyse_subject(subject, study.learners, study.fit, search=study.sequence_test.enabled)
    has_room = fitted.design and fitted.design.n_bytes * n_subjects <= HELD_DESIGN_BYTES
    return fitted if has_room else fitted._replace(design=None)


def _in_space(space: str, subjects: Mapping[str, Subject], study: Study) -> Named:
    step = f"Fitting {space[:-1]}"
    fitted = map_subjects(lambda name: _fit(subjects[name], study, len(subjects)), subjects, step)
    return _group(space, subjects, fitted, study)


def _group(space: str, subjects: Mapping[str, Subject], fitted: Sequence[Fitted], study: Study) -> Named:
    evidence, summaries, designs = (
        dict(zip(subjects, each, strict=True)) for each in zip(*fitted, strict=True)
    )
    effects = None
    yield from ((f"subjects/sub-{name}/{space}evidence", each) for name, each in evidence.items())
    if study.sequence_test.enabled:
        options = Options(
            study.learners, study.fit, study.sequence_test.alpha, study.seed, tuple(study.hierarchy.learners)
        )
        yield f"{space}effects", (effects := find_effects(subjects, summaries, options, designs))
    if study.differences and not space:
        yield "differences", find_differences(subjects, effects, study.differences, study.learners, study.fit)
    if study.has_personal_parameters and not space:
        yield (
            "parameters",
            list_parameters(study.learners, {name: each.trials for name, each in subjects.items()}),
        )
    compared = compare_group(
        evidence,
        effects,
        learners=study.learners,
        hierarchy=study.hierarchy,
        comparisons=study.comparisons,
        seed=study.seed,
    )
    yield from ((f"{space}comparisons/{name}", each) for name, each in compared.items())


def _sources(responses: dict[str, xr.Dataset], study: Study) -> Named:
    # These load MNE, which data in arrays need not wait for.
    from pipeline.analysis.sources.dipoles import fit_dipoles
    from pipeline.analysis.sources.distributed import localise
    from pipeline.io.head_models import read_head_model

    head = read_head_model(study.sources.head)
    yield "sources/distributed", localise(responses, study.sources, seed=study.seed, head=head)
    if study.sources.dipoles:
        yield "sources/dipoles", fit_dipoles(responses, study.sources, head=head)


def _store(output: Path, study: Study, datasets: dict[str, xr.Dataset], subjects: dict[str, Subject]) -> None:
    if rescued := folder.start_afresh(output):
        tqdm.write(f"The earlier results in {output} are now in {rescued}.")
    with storage.recording(study.as_recorded(), seed=study.seed):
        for name, dataset in datasets.items():
            (path := output / f"{name}.nc").parent.mkdir(parents=True, exist_ok=True)
            storage.save(path, dataset)
            if table := TABLES.get(path.stem):
                write_tsv(path.with_suffix(".tsv"), table(dataset))
    for name, subject in subjects.items():
        write_tsv(
            output / "subjects" / f"sub-{name}" / "trials.tsv", pd.DataFrame(dict(subject.trials.columns))
        )
    folder.write_settings(output, study.as_recorded())
