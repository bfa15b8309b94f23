"""`python -m benchmarks.calibration [table ...] [--recordings FILE ...]` prints Markdown tables.

The noise has the cross-spectrum of the recordings, which the cases take in turn. Without any, it is modelled.
"""

import argparse
import zlib
from pathlib import Path

from benchmarks.calibration import cases, claims, paper, power
from benchmarks.calibration.heads import head_from_recording, model_head

TABLES = {
    "null": (cases.NO_EFFECT, claims.false_effects, 200),
    "change": (cases.CHANGE_DETECTORS, claims.false_verdicts, 200),
    "adaptation": (cases.ADAPTATION, claims.false_verdicts, 200),
    "echoes": (cases.EFFECTS, claims.complete_effects, 100),
    "intervals": (cases.INTERVALS, claims.covering_intervals, 200),
    "paper": (paper.CASES, paper.named_models, 50),
}


def rows(table, heads, arguments):
    if table == "power":
        for head in heads:
            for source, row in power.trials_needed(head, arguments.studies or 20, arguments.seed):
                yield f"{source}, {len(head.channels)} channels", row
        return
    named, measure, n_studies = TABLES[table]
    for index, (name, case) in enumerate(named.items()):
        head = (
            max(heads, key=lambda each: len(each.channels))
            if table in ("paper", "intervals")
            else heads[index % len(heads)]
        )
        if getattr(case, "real", False):
            head = max(heads, key=lambda each: each.recording.size)
        if arguments.only in name and (head.recording.size or not getattr(case, "real", False)):
            seed = zlib.crc32(f"{arguments.seed} {name}".encode())
            yield name, measure(case, head, arguments.studies or n_studies, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}, power; default: all")
    parser.add_argument("--recordings", nargs="+", type=Path, default=[], help="EEG files that MNE reads")
    parser.add_argument("--studies", type=int, help="for each case")
    parser.add_argument("--only", default="", help="the cases whose name holds this")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    heads = list(map(head_from_recording, arguments.recordings)) or [model_head()]
    for table in arguments.tables or [*TABLES, "power"]:
        for index, (name, row) in enumerate(rows(table, heads, arguments)):
            if index == 0:
                print(f"\n| {table} | {' | '.join(row)} |\n|{'---|' * (1 + len(row))}")
            print(f"| {name} | {' | '.join(f'{value:.3g}' for value in row.values())} |", flush=True)


main()
