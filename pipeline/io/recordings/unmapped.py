"""Find events that seem to be stimuli but are not mapped: each would be a hole in the sequence."""

import re
from difflib import get_close_matches

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError
from pipeline.core.numbers import MISSING
from pipeline.io.recordings.event_lists import IGNORED, EventList, presented
from pipeline.io.recordings.settings import Events
from pipeline.io.recordings.values import is_bad, is_housekeeping, is_join, short, with_counts

_KIND_COLUMNS = ("trial_type", "event_type")


def check_unmapped(found: EventList, events: Events) -> list[str]:
    """Refuse values that look like stimuli. Returns notes on the events that are left out."""
    if len(stimuli := presented(found, events)) == len(found.rows):
        return []
    others = found.rows[found.rows["meaning"].eq("") & ~found.holds(events.run_marker)]
    suspects = _find_suspects(found, stimuli, others, events)
    if suspects:
        causes = "; ".join(
            f"{value!r} {cause} (first at {others['place'][others['value'] == value].iloc[0]})"
            for value, cause in list(suspects.items())[:10]
        )
        raise InputError(
            f"{found.source} has values that look like stimuli but are not mapped: {causes}. Add each to "
            "events.stimuli, or to events.ignore if it is no part of the sequence. "
            f"Values found: {with_counts(found.rows['value'])}."
        )
    notes = _check_breaks(found, stimuli, others)
    in_rhythm = others["value"][_in_rhythm(stimuli, others)]
    if len(in_rhythm):
        notes.append(f"Left out, though they fall where a stimulus is due: {with_counts(in_rhythm)}.")
    left_out = found.rows["value"][found.rows["meaning"].isin(["", IGNORED])]
    return notes + [f"Events that are not stimuli: {with_counts(left_out)}."] * bool(len(left_out))


def _find_suspects(
    found: EventList, stimuli: pd.DataFrame, others: pd.DataFrame, events: Events
) -> dict[str, str]:
    """Why each of the other rows' values looks like a stimulus, for those that do."""
    # An event at a stimulus's own time, such as a second code for it, leaves no hole.
    others = others[~others["onset"].isin(stimuli["onset"].dropna())]
    if (kind := found.column("trial_type")) is not None:
        # The table may class a value as a response or the like, unless it classes the stimuli so too.
        classed = kind[others.index]
        apart = classed.map(lambda text: is_housekeeping(text) or is_bad(text)).astype(bool)
        others = others[~apart | classed.isin(kind[stimuli.index]) | classed.eq(others["value"])]
    share = pd.Series(_in_rhythm(stimuli, others), others.index).groupby(others["value"]).mean()
    same_kind = _same_kind(found, stimuli, others)
    typed = [short(value) for values in events.stimuli.values() for value in values]
    words = [word for word in typed if not word.isdecimal()]
    # If the usual stimulus is the one left out, the rest give no rhythm to go by.
    many = 1.2 * len(stimuli) + 5
    suspects = {}
    for value, count in others["value"].value_counts(sort=False).items():
        # A blank may be a response in one row and a lost label in the next.
        is_due = share[value] > 0 if value.lower() in MISSING else share[value] >= 0.5
        cause = same_kind.get(value) or _resemblance(short(value), words)
        if (cause and is_due) if is_housekeeping(value) else (cause or is_due or count > many):
            suspects[value] = cause or ("falls where a stimulus is due" if is_due else "is very frequent")
    return suspects


def _same_kind(found: EventList, stimuli: pd.DataFrame, others: pd.DataFrame) -> dict[str, str]:
    """The values that another column of the table classes with the stimuli."""
    causes: dict[str, str] = {}
    for name in _KIND_COLUMNS:
        if (kind := found.column(name)) is not None:
            # STATUS says where an event is from, not what it is.
            kinds = {text for text in set(kind[stimuli.index]) if not is_housekeeping(text)}
            kinds = {text for text in kinds if text.lower() not in MISSING}
            if kind.nunique() > 1 or any("stim" in text.lower() for text in kinds):
                alike = others["value"][kind[others.index].isin(kinds)]
                causes |= dict.fromkeys(alike, f"has the same {name} as the stimuli")
    return causes


def _resemblance(text: str, words: list[str]) -> str:
    within = [
        word for word in words if len(word) > 2 and re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", text)
    ]
    close = within or get_close_matches(text, words, n=1, cutoff=0.8)
    return f"resembles {close[0]!r}" if close else ""


def _in_rhythm(stimuli: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Which other events take a stimulus's turn, as opposed to falling between two turns like a response."""
    onsets = np.unique(stimuli["onset"].dropna())
    times = others["onset"].to_numpy()
    if len(onsets) < 5:
        return np.zeros(len(others), dtype=bool)
    low, high = np.quantile(np.diff(onsets), [0.05, 0.75]) * [0.75, 1.5]
    before, after = _gaps(times, onsets)
    free = np.minimum(before, after) >= low
    # A missing stimulus has a neighbour in step on either side, be it mapped or missing too.
    turns = np.union1d(onsets, times[free])
    before, after = _gaps(times - low, turns)[0] + low, _gaps(times + low, turns)[1] + low
    return free & (np.maximum(before, after) <= high)


def _gaps(times: np.ndarray, onsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How long after the last of the sorted onsets each time is, and how long before the next."""
    padded = np.concatenate([[-np.inf], onsets, [np.inf]])
    index = np.searchsorted(onsets, times)
    return times - padded[index], padded[index + 1] - times


def _check_breaks(found: EventList, stimuli: pd.DataFrame, others: pd.DataFrame) -> list[str]:
    onsets = stimuli["onset"].dropna()
    inside = others[(others["onset"] > onsets.min()) & (others["onset"] < onsets.max())]
    breaks = inside[inside["value"].map(is_join).astype(bool)].drop_duplicates(["onset", "removed"])
    cuts = breaks[breaks["removed"] > onsets.sort_values().diff().median() / 2]
    if len(cuts):
        raise InputError(
            f"{found.source}: signal was cut out in {len(cuts)} places (first at {cuts['place'].iloc[0]}), "
            "and with it any stimuli there, which the learners must see. Use the uncut recording. If only "
            f"pauses were cut, list {cuts['value'].iloc[0]!r} under events.run_marker or events.ignore."
        )
    return [f"The recording is interrupted {len(breaks)} times between stimuli."] * bool(len(breaks))
