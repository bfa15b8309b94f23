"""The data behind the report's interactive scalp map."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.figures.maps.space import Space, Verdict, measure, title
from pipeline.figures.scalp import OUTLINE, Scalp

_STEPS = 65535
_MOST_LABELS = 80
_SHADING = "Full colour on the head, and shading behind the curves, mark where"


def explorer_data(space: Space) -> dict[str, Any]:
    """The cap and the layers, opening on the strongest reported effect or else the strongest evidence."""
    scalp, layers = Scalp(space.summary.position), dict(_layers(space))
    learned = [e for e in space.effects if space.learns(e.verdict.learner) and space.ms[e.peak.time] >= 0]
    if learned:
        best = max(learned, key=lambda effect: (bool(effect.verdict.readout), space.evidence[effect.peak]))
        peak, first = best.peak, "readout" if best.verdict.readout and "readout" in layers else "class"
    else:
        peak, first = space.peak(Verdict()), ".evidence"
    return {
        "channels": space.channels,
        "times": space.ms.round(3).tolist(),
        "patches": [patch.round(3).tolist() for patch in scalp.patches],
        "centres": scalp.xy.round(3).tolist(),
        "outline": [line.round(3).tolist() for line in OUTLINE if scalp.placed.any()],
        "bottom": scalp.bottom,
        "labelled": len(space.channels) <= _MOST_LABELS,
        "layers": list(layers.values()),
        "start": [list(layers).index(first), int(peak.channel), int(peak.time)],
    }


def _layers(space: Space) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, found in space.comparisons.items():
        yield (
            name,
            _layer(
                space,
                found.option.values.tolist(),
                found.probability.values,
                space.winners(name) != "",
                name=title(name),
                measure=measure(found),
                limits=(0, 1),
                blank=1 / found.sizes["option"],
                threshold=float(found.threshold),
                decimals=3,
                about=f"{_SHADING} the leading option is reported. Pale colour is not a result.",
            ),
        )
    evidence = np.array([space.evidence[space.models(Verdict(name))].max(axis=0) for name in space.learners])
    yield (
        ".evidence",
        _layer(
            space,
            list(space.learners),
            evidence,
            np.zeros(evidence.shape[1:], dtype=bool),
            name="Evidence (ungated)",
            measure="log Bayes factor of each learner's best model",
            limits=(min(evidence.min(), 0), max(evidence.max(), 5)),
            pale=1,
            about="Evidence against the null, summed over subjects, before any threshold: not a result. "
            "The head shows the learner with the most, more deeply the more it has.",
        ),
    )
    if space.test is not None:
        values, threshold = -np.log10(space.test.p_value.values), -float(np.log10(space.test.alpha))
        yield (
            ".test",
            _layer(
                space,
                space.test.family.values.tolist(),
                values,
                space.follows_sequence,
                name="Sequence test",
                measure="−log₁₀ of the family-wise p",
                limits=(0, np.ceil(max(values.max(), threshold))),
                threshold=threshold,
                decimals=2,
                about=f"{_SHADING} the EEG follows the presented sequence.",
            ),
        )


def _layer(
    space: Space,
    series: list[str],
    values: np.ndarray,
    shown: np.ndarray,
    *,
    limits: tuple[float, float],
    **fields: Any,
) -> dict[str, Any]:
    """`values` are (series, channel, time). Unless `shown`, opacity runs from 0 at `blank` to `pale`."""
    low, high = map(float, limits)
    steps = np.rint((values - low) / (high - low) * _STEPS).astype("<u2")
    return {
        "series": [space.label(name) for name in series],
        "colours": space.colours(series),
        "values": b64encode(steps.tobytes()).decode(),
        "shown": b64encode(shown.tobytes()).decode(),
        "low": low,
        "high": high,
        "blank": 0,
        "pale": 0.3,
        "threshold": None,
        "decimals": 1,
        **fields,
    }
