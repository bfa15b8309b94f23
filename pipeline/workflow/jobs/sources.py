"""The jobs that localise the average responses."""

from pathlib import Path
from typing import Any

from pipeline.analysis.sources import dipoles as dipole_analysis
from pipeline.analysis.sources import distributed as distributed_analysis
from pipeline.analysis.sources.settings import Sources
from pipeline.io import storage
from pipeline.io.epochs import exclusion, subject_of
from pipeline.io.head_models import read_head_model


def localise(*, responses: list[Path], sources: Sources, seed: int, distributed: Path) -> None:
    """Write `sources/distributed.nc`."""
    storage.save(distributed, distributed_analysis.localise(**_read_inputs(responses, sources), seed=seed))


def fit_dipoles(*, responses: list[Path], sources: Sources, dipoles: Path) -> None:
    """Write `sources/dipoles.nc`."""
    storage.save(dipoles, dipole_analysis.fit_dipoles(**_read_inputs(responses, sources)))


def _read_inputs(responses: list[Path], sources: Sources) -> dict[str, Any]:
    """Each subject's `erp.nc`, the blink pattern in the `quality.nc` beside it, and the head."""
    paths = {subject_of(path): path for path in responses if not exclusion(path)}
    blink_patterns = {}
    for subject, path in paths.items():
        with storage.open_file(path.with_name("quality.nc")) as file:
            if "blink_pattern" in file:
                blink_patterns[subject] = file["blink_pattern"][:]
    return {
        "responses": storage.Stored(paths),
        "settings": sources,
        "head": read_head_model(sources.head),
        "blink_patterns": blink_patterns,
    }
