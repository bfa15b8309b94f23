"""Sequences that could have been presented in place of the real ones."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from learners import markov_sequences
from pipeline import storage
from pipeline.epochs import exclusion
from pipeline.errors import InputError
from pipeline.evidence.chains import best_order, share_a_chain
from pipeline.evidence.settings import FromData, SequenceTest
from pipeline.regressors.paradigms import Oddball, Roving
from pipeline.trials import Alphabet, Trials, read_trials

Runs = list[np.ndarray]
ARRANGEMENTS = 200
"""Ways to choose one candidate for each subject, so that a p-value can fall to 0.005."""
SHARED_ARRANGEMENTS = 40
"""The same where subjects share a sequence: each surrogate is then fitted to many, so ask for fewer."""


class Surrogates(NamedTuple):
    """Each subject's surrogate sequences."""

    symbols: list[np.ndarray]
    """(n_surrogates, n_trials), with the catches where they were."""
    units: list[int]
    """Subjects who were given the same sequence share a unit, and its surrogates."""
    method: str


def make_surrogates(tables: Sequence[Trials], settings: SequenceTest, seed: int) -> Surrogates:
    """Surrogates for a group of subjects."""
    keys = [_key(table.runs()) for table in tables]
    distinct = {key: table.runs() for key, table in zip(keys, tables, strict=True)}
    count = settings.n_surrogates or max(
        3, _needed(ARRANGEMENTS, len(tables)), _needed(SHARED_ARRANGEMENTS, len(distinct))
    )
    if (count + 1) ** min(len(distinct), 64) * settings.alpha < 1:
        raise InputError(
            f"sequence_test: with {count} surrogates of {len(distinct)} different sequence(s), no p-value "
            f"can reach {settings.alpha}. "
            f"Set n_surrogates to at least {_needed(1 / settings.alpha, len(distinct))}."
        )
    source = _Source(list(distinct.values()), len(tables[0].alphabet.stimuli), settings.surrogates, count)
    drawn = {
        key: source.draw(runs, np.random.default_rng([seed, zlib.crc32(key)]))
        for key, runs in distinct.items()
    }
    symbols = [np.tile(table.symbol.astype(np.int16), (count, 1)) for table in tables]
    for filled, table, key in zip(symbols, tables, keys, strict=True):
        filled[:, ~table.is_catch] = drawn[key]
    return Surrogates(symbols, [list(distinct).index(key) for key in keys], source.method)


def _key(runs: Runs) -> bytes:
    return b"\xff\xff".join(run.astype(np.int16).tobytes() for run in runs)


def _needed(arrangements: float, n_units: int) -> int:
    return math.ceil(arrangements ** (1 / n_units) - 1e-9) - 1


class _Source:
    """The way that a study's surrogates are drawn."""

    def __init__(self, study: list[Runs], n_symbols: int, choice: FromData | Roving | Oddball, count: int):
        self.n_symbols, self.choice, self.count = n_symbols, choice, count
        self.pool: dict[bytes, np.ndarray] = {}
        if not isinstance(choice, FromData):
            if n_symbols != 2:
                raise InputError(
                    f"sequence_test.surrogates: the {choice.paradigm} paradigm has two stimuli, and this "
                    f"study has {n_symbols}. Use surrogates: auto."
                )
            self.method = f"drawn from the {choice.paradigm} paradigm"
            return
        pool = {_key([run]): run for runs in study for run in runs if len(run)}
        # A subject's own runs are no surrogates, and each surrogate needs runs of its own.
        enough = all(len(pool) >= (count + 1) * len(runs) for runs in study)
        if choice.paradigm == "others" and not enough:
            raise InputError(
                f"sequence_test.surrogates: the study has only {len(pool)} different runs, too few to borrow "
                f"{count} surrogates for each subject. Name a paradigm, or use surrogates: markov."
            )
        if choice.paradigm == "others" or (
            choice.paradigm == "auto" and enough and share_a_chain(list(pool.values()), n_symbols)
        ):
            self.pool, self.method = pool, "borrowed from other subjects' runs"
        else:
            self.method = "drawn from Markov chains fitted to each subject's sequence"

    def draw(self, runs: Runs, rng: np.random.Generator) -> np.ndarray:
        """(n_surrogates, n_trials) in place of these runs."""
        if isinstance(self.choice, FromData):
            drawn = self._borrow(runs, rng) if self.pool else self._from_chains(runs, self.choice.order, rng)
        else:
            drawn = [[self._from_paradigm(self.choice, run, rng) for run in runs] for _ in range(self.count)]
        return np.array([np.concatenate(surrogate) for surrogate in drawn])

    def _from_paradigm(
        self, paradigm: Roving | Oddball, run: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        drawn = paradigm.generate(len(run), rng)
        # The deviant is whichever stimulus is rare in this run.
        return 1 - drawn if isinstance(paradigm, Oddball) and 2 * run.sum() > len(run) else drawn

    def _borrow(self, runs: Runs, rng: np.random.Generator) -> list[Runs]:
        own = {_key([run]) for run in runs}
        donors = [run for key, run in self.pool.items() if key not in own]
        order = rng.permutation(len(donors))

        def borrowed(turn: int, length: int) -> np.ndarray:
            pieces = [donors[order[turn % len(donors)]]]
            while sum(map(len, pieces)) < length:
                pieces.append(donors[rng.integers(len(donors))])
            return np.concatenate(pieces)[:length]

        return [
            [borrowed(s * len(runs) + r, len(run)) for r, run in enumerate(runs)] for s in range(self.count)
        ]

    def _from_chains(self, runs: Runs, order: int | None, rng: np.random.Generator) -> list[Runs]:
        drawn: list[Runs] = [[] for _ in range(self.count)]
        for alike in [runs] if share_a_chain(runs, self.n_symbols) else [[run] for run in runs]:
            sequences = markov_sequences(
                alike,
                order=order or best_order(alike, self.n_symbols),
                n_symbols=self.n_symbols,
                lengths=[len(run) for run in alike] * self.count,
                seed=rng,
            )
            for index, sequence in enumerate(sequences):
                drawn[index // len(alike)].append(sequence)
        return drawn


def write_surrogates(
    *,
    trials: list[Path],
    epochs: list[Path],
    alphabet: Alphabet,
    sequence_test: SequenceTest,
    seed: int,
    surrogates: Path,
) -> None:
    """The job: every analysed subject's surrogates, side by side."""
    tables = [
        read_trials(path, alphabet) for path, eeg in zip(trials, epochs, strict=True) if not exclusion(eeg)
    ]
    if not tables:
        storage.write(surrogates, {}, {}, skipped="every subject is excluded")
        return
    made = make_surrogates(tables, sequence_test, seed)
    variables: storage.Variables = {
        "symbol": (("surrogate", "row"), np.hstack(made.symbols)),
        "n_rows": ("subject", [len(table) for table in tables]),
        "unit": ("subject", made.units),
    }
    storage.write(
        surrogates, variables, {"subject": ("subject", [t.subject for t in tables])}, method=made.method
    )
