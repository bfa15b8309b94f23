"""Naming the model with the design and signal-to-noise of Gijsen et al. (2021), under habituation."""

import numpy as np

from benchmarks.calibration.planted import Planted
from benchmarks.calibration.pools import Pool
from benchmarks.calibration.recordings import Experiment, Response, standard, surprise

N_SUBJECTS, NOISE_VARIANCE, HALF_LIFE = 40, 750, 96
PLACES = {
    "PS": ("cingulate", 0.3, 0.04),
    "BS": ("somatosensory", 0.175, 0.015),
    "CS": ("auditory", 0.1, 0.018),
}
CASES = {
    **{readout: (readout, PLACES[readout]) for readout in PLACES},
    "CS, habituation elsewhere": ("CS", PLACES["PS"]),
}
"""The readout, and the source and wave that habituate."""


def habituation(sequence):
    return standard(np.exp(-np.arange(len(sequence)) / 100), sequence)


def named_models(case, head, n_studies, seed):
    readout, habituating = case
    responses = {
        "learner": Response(surprise("TP1", readout, HALF_LIFE), 0.2, *PLACES[readout]),
        "habituation": Response(habituation, 0.2, *habituating),
    }
    experiments = {name: Experiment((each,), n_runs=5, n_trials=800) for name, each in responses.items()}
    planted, rng = Planted(head, experiments, N_SUBJECTS, seed), np.random.default_rng([seed, 4])
    size, truth, rows = (
        planted.noise_at_best_cell("learner") / np.sqrt(NOISE_VARIANCE),
        f"DC-TP1-{readout}",
        [],
    )
    for index in range(n_studies):
        pool = Pool(planted.subjects({"learner": size, "habituation": 2 * size}, rng), planted.designs)
        study = pool.analysis(list(pool.subjects), index)
        scored = study.score() if study.found.effects else []
        found = [
            study.describe(scored, effect, *study.verdicts(scored, effect))
            for effect in range(len(study.found.effects))
        ]
        names = [each.naming.name for each in found if each.naming.name not in ("unresolved", "learner")]
        rows.append(
            {
                "found": bool(found),
                "learns": any(each.verdict == "learns" for each in found),
                "named": truth in names,
                "a wrong model named": any(not truth.startswith(name) for name in names),
            }
        )
    return {name: 100 * np.mean([row[name] for row in rows]) for name in rows[0]}
