"""Every stimulus presented during a recording, in order, with its onset."""

from dataclasses import dataclass, replace

import mne
import numpy as np
import pandas as pd

from pipeline.errors import InputError, suggest
from pipeline.limits import MAX_TRIALS
from pipeline.recordings import listings
from pipeline.recordings.cleaned import link_epochs
from pipeline.recordings.discovery import Recording
from pipeline.recordings.listings import IGNORED, LOGGED, ONSET, Listing, presented
from pipeline.recordings.lookalikes import check_unmapped
from pipeline.recordings.pairing import pair_with_log, true_onsets
from pipeline.recordings.patterns import bare
from pipeline.recordings.settings import Events
from pipeline.recordings.values import listing, meanings, plain

_RESERVED = (
    "run",
    "trial",
    "onset",
    "stimulus",
    "kept",
    "reason",
    "session",
    "recording",
    "segment",
    "epoch",
)
_BOUNCE_S = 0.008
"""The same stimulus again within this time is one event written twice."""


@dataclass(frozen=True)
class Stimuli:
    table: pd.DataFrame
    """A row for each stimulus: segment (the run within this file, from 0), onset (s from the first stored
    sample, or NaN), stimulus, reason (why it can have no epoch, or ""), for cleaned epochs also epoch (from 0,
    or -1), and then the other columns of the events or log as text."""
    notes: list[str]
    """What was discarded, ignored or merged."""


def read_stimuli(recording: Recording, signal: mne.io.BaseRaw | mne.BaseEpochs, events: Events) -> Stimuli:
    """The stimuli of one recording. Raises `InputError` wherever the sequence would have to be guessed."""
    if isinstance(signal, mne.BaseEpochs):
        return _from_epochs(recording, signal, events)
    found = _tidy(listings.choose(recording, signal, events), events, signal.info["sfreq"])
    notes = found.notes + check_unmapped(found, events)
    rows = presented(found, events)
    if events.onset_marker:
        # Ignored stimuli have onset markers too.
        coded = found.rows[found.rows["meaning"].isin([*events.stimuli, LOGGED, IGNORED])]
        markers = found.rows[found.rows["meaning"] == ONSET].dropna(subset="onset")
        onsets, more = true_onsets(coded, markers, found.source)
        rows, notes = coded.assign(onset=onsets).loc[rows.index], notes + more
    described, rows = found, rows.assign(time=rows["onset"])
    if events.log:
        described = _read_list(recording, events)
        notes += _untimed_notes(described, events)
        rows = pair_with_log(described, rows, found.source, events)
    time = rows["time"].to_numpy()
    n_late = np.count_nonzero(time > signal.duration)
    if n_late > len(time) / 2 or np.isnan(time).all():
        raise InputError(
            f"{found.source}: {n_late + np.isnan(time).sum()} of {len(time)} stimuli have no onset within the "
            f"{signal.duration:.1f} s of {recording.path.name}. Onsets must be in seconds from its start; "
            "if they are, the recording is truncated."
        )
    if n_lost := np.isnan(time).sum():
        notes.append(f"{n_lost} stimuli have no onset. They keep their place in the sequence.")
    own = {"onset": time + events.delay_s, "reason": np.where(np.isnan(time), "no onset", "")}
    return _assemble(rows, own, _segments(rows, described, found, events), described, notes)


def _from_epochs(recording: Recording, epochs: mne.BaseEpochs, events: Events) -> Stimuli:
    if events.delay_s or events.onset_marker:
        raise InputError(
            f"{recording.path} holds epochs whose time zero is already set. Remove events.delay_s and "
            "events.onset_marker."
        )
    found = _read_list(recording, events)
    notes = check_unmapped(found, events)
    rows = presented(found, events).assign(time=found.rows["onset"])
    epoch = link_epochs(recording.path, epochs, found, events)[rows.index].to_numpy()
    own = {
        "onset": rows["time"].to_numpy(),
        "reason": np.where(epoch < 0, "dropped in cleaning", ""),
        "epoch": epoch,
    }
    return _assemble(rows, own, _segments(rows, found, found, events), found, notes)


def _read_list(recording: Recording, events: Events) -> Listing:
    """The labelled rows of the log or, for cleaned epochs without one, of the events table."""
    if pattern := events.log or events.table:
        paths = listings.tables_for(recording, pattern, "log" if events.log else "table")
    elif beside := recording.sidecar("events.tsv"):
        paths = [beside]
    else:
        raise InputError(
            f"{recording.path} holds cleaned epochs, but the learners must see the dropped stimuli too. "
            "Name a table of every presented stimulus in events.log, and its column in events.column."
        )
    tables = listings.from_tables(paths, events.column, timed=False)
    unlogged = events.model_copy(update={"log_triggers": []})
    found = max((table.labelled(unlogged) for table in tables), key=lambda t: len(presented(t, events)))
    if recording.run and "{run}" not in str(pattern) and events.run_column:
        ours = _run_column(found, events).map(bare) == bare(recording.run)
        found = replace(found, rows=found.rows[ours]) if ours.any() else found
    if presented(found, events).empty:
        raise InputError(
            f"{found.source}: no row has a value of events.stimuli. Values found: {listing(found.rows['value'])}."
        )
    return found


def _untimed_notes(log: Listing, events: Events) -> list[str]:
    return [f"{note[:-1]}, in the log." for note in check_unmapped(log, events)]


def _tidy(found: Listing, events: Events, sfreq: float) -> Listing:
    """In order of time, with doubled events merged. A row without an onset stays after the one above it."""
    rows, stimuli = found.rows, presented(found, events)
    lost = stimuli[stimuli["onset"].isna()]
    if len(lost) and not stimuli["onset"].dropna().is_monotonic_increasing:
        raise InputError(
            f"{found.source}, {lost['place'].iloc[0]}: this stimulus has no onset and the rows are not in "
            "order, so its place in the sequence is unknown. Put the rows in the order presented."
        )
    above = stimuli["onset"].ffill().fillna(-np.inf)
    rows = rows.loc[rows["onset"].fillna(above).sort_values(kind="stable").index]
    stimuli = rows.loc[rows.index.isin(stimuli.index)].dropna(subset="onset")
    clash = (stimuli["onset"] * sfreq).round().diff().eq(0) & stimuli["meaning"].ne(
        stimuli["meaning"].shift()
    )
    if clash.any():
        first, second = (stimuli.iloc[clash.argmax() + step] for step in (-1, 0))
        raise InputError(
            f"{found.source}: {first['place']} ({first['value']!r}) and {second['place']} "
            f"({second['value']!r}) are different stimuli on one sample. Remove the wrong one."
        )
    kind = rows["meaning"].where(~rows["meaning"].isin(["", IGNORED]), "value " + rows["value"])
    doubled = rows.groupby(kind)["onset"].diff() <= max(_BOUNCE_S, 1.01 / sfreq)
    n_copies = len(stimuli) // max(1, (~doubled[stimuli.index]).sum())
    if n_copies > 1:  # Every row is doubled, so those without an onset are too.
        doubled[lost.index] = np.arange(len(lost)) % n_copies > 0
    notes = [f"Merged events written twice: {listing(rows['value'][doubled])}."] * bool(doubled.any())
    return replace(found, rows=rows[~doubled], notes=found.notes + notes)


def _run_column(found: Listing, events: Events) -> pd.Series:
    cells = found.column(str(events.run_column))
    if cells is None:
        raise InputError(
            f"events.run_column is not in {found.source}. {suggest(events.run_column, found.columns)}"
        )
    # A label may be written on its run's first row only.
    return cells.mask(cells.isin(["", "n/a"])).ffill().fillna("").map(plain)


def _segments(rows: pd.DataFrame, described: Listing, timed: Listing, events: Events) -> np.ndarray:
    """Each stimulus's run within the file."""
    labels = [rows["part"]]
    if events.run_column:
        labels.append(_run_column(described, events)[rows.index])
    if events.run_marker:
        values = meanings(timed.rows["value"], dict.fromkeys(events.run_marker, ""), timed.source)
        is_marker = timed.rows["value"].isin(values)
        if not values:
            raise InputError(
                f"{timed.source} has no value of events.run_marker. Values found: {listing(timed.rows['value'])}."
            )
        if described is timed:
            marker_times = timed.rows["onset"][is_marker]
            tied = rows["onset"].isin(marker_times.dropna()) & ~is_marker[rows.index]
            passed = is_marker.cumsum()[rows.index]
            # A marker on a stimulus's own sample opens that stimulus's run, whichever is listed first.
            last = passed.index[tied & rows["part"].eq(0)]
            passed[last] = np.searchsorted(marker_times.dropna(), rows["onset"][last], side="right")
            labels.append(passed)
        else:
            times = np.sort(timed.rows["onset"][is_marker])
            labels.append(pd.Series(np.searchsorted(times, rows["time"].ffill().fillna(0), side="right")))
    starts = np.any([label.to_numpy()[1:] != label.to_numpy()[:-1] for label in labels], axis=0)
    if events.run_pause_s:
        if rows["time"].isna().all():
            raise InputError(f"events.run_pause_s needs an `onset` column of seconds in {described.source}.")
        # A stimulus without an onset fills its share of a gap, and is not the start of a pause.
        pauses = (
            np.diff(rows["time"].reset_index(drop=True).interpolate(limit_area="inside")) > events.run_pause_s
        )
        lost = rows["time"].isna().to_numpy()
        if (unsure := pauses & (lost[1:] | lost[:-1])).any():
            raise InputError(
                f"{described.source}: a stimulus beside the pause at {rows['place'].iloc[unsure.argmax()]} has no "
                "onset, so its run is unknown. Split the runs with events.run_marker or events.run_column."
            )
        starts |= pauses
    return np.concatenate([[0], np.cumsum(starts)])


def _assemble(
    rows: pd.DataFrame, own: dict[str, np.ndarray], segment: np.ndarray, described: Listing, notes: list[str]
) -> Stimuli:
    if len(rows) > MAX_TRIALS:
        raise InputError(f"{described.source} has {len(rows):,} stimuli; the limit is {MAX_TRIALS:,}.")
    table = pd.DataFrame(
        {"segment": segment, "onset": own["onset"], "stimulus": rows["meaning"].to_numpy()} | own
    )
    others = described.columns.loc[rows.index].reset_index(drop=True)
    taken, names = {*_RESERVED, *map(str.casefold, others)}, {}
    for name in [name for name in others if name.casefold() in _RESERVED]:
        names[name] = name
        while names[name].casefold() in taken:
            names[name] = f"events_{names[name]}"
        taken.add(names[name].casefold())
    return Stimuli(pd.concat([table, others.rename(columns=names)], axis=1), notes)
