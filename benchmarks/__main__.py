"""Time every stage beside its yardstick: `python -m benchmarks [stage ...]`.

Prints Markdown tables. The `workflow` stage needs 16 GB in the temporary folder.
"""

import argparse
import importlib

# Those that report memory come first: a child process inherits this one's peak.
STAGES = [
    "workflow",
    "from_recordings",
    "meg_and_power",
    "behaviour",
    "notebook",
    "discovery",
    "storage",
    "learning",
    "evidence",
    "terms",
    "selection",
    "preprocessing",
    "recovery",
    "people",
    "vector_types",
]
HEADER = "| Case | Time | Yardstick | Its time | Speed-up | Note |\n|---|---|---|---|---|---|"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"of {', '.join(STAGES)}; default: all")
    for stage in parser.parse_args().stages or STAGES:
        print(f"\n### {stage.capitalize()}\n\n{HEADER}")
        for row in importlib.import_module(f"benchmarks.{stage}").measure():
            ratio = f"{row.yardstick_seconds / row.seconds:.3g}x" if row.yardstick_seconds else ""
            cells = [
                row.case,
                _duration(row.seconds),
                row.yardstick,
                _duration(row.yardstick_seconds),
                ratio,
                row.note,
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


main()
