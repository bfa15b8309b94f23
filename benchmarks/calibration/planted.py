"""Many studies from few recordings. Preprocessing is linear, so it can be done once for the noise and once
with the responses; moving the noise against the trials then gives a new study.
"""

from dataclasses import replace

import numpy as np

from benchmarks.calibration.pools import lasting_design
from benchmarks.calibration.recordings import Experiment, people, preprocessed, record


class Planted:
    """`responses[name][subject]` are the epochs that each named experiment adds to the same noise."""

    def __init__(self, head, experiments: dict[str, Experiment], n_subjects: int, seed: int):
        self.noise, self.designs, self.responses = [], {}, {name: [] for name in experiments}
        experiments = {"": replace(next(iter(experiments.values())), responses=()), **experiments}
        self.people = persons = {
            n: people(head, each, n_subjects, np.random.default_rng([seed, 0]))
            for n, each in experiments.items()
        }
        for index in range(n_subjects):
            versions = {}
            for name, experiment in experiments.items():
                person = persons[name][index]._replace(noise=persons[""][index].noise)
                runs = record(head, experiment, person, np.random.default_rng([seed, 1, index]))
                versions[name] = preprocessed(str(index), runs, experiment.preprocess)
            kept = np.all([each.trials.kept for each in versions.values()], axis=0)
            values = {name: each.epochs.values[kept[each.trials.kept]] for name, each in versions.items()}
            plain = versions[""]
            self.noise.append(
                replace(
                    plain, trials=plain.trials.keeping(kept), epochs=replace(plain.epochs, values=values[""])
                )
            )
            self.designs[plain.id] = lasting_design(self.noise[-1])
            for name, own in self.responses.items():
                own.append(values[name] - values[""])

    def subjects(self, sizes: dict[str, float], rng, chosen=None):
        """One study's, with each experiment's responses at this multiple of their size."""
        for index in range(len(self.noise)) if chosen is None else chosen:
            subject = self.noise[index]
            values = np.roll(subject.epochs.values, rng.integers(len(subject.epochs)), axis=0)
            values *= rng.choice([-1, 1])
            for name, size in sizes.items():
                values += np.float32(size) * self.responses[name][index]
            yield replace(subject, epochs=replace(subject.epochs, values=values))

    def noise_at_best_cell(self, name: str) -> float:
        """The multiple of these responses at which their SD is the noise's, in a subject's best cell."""
        pairs = zip(self.noise, self.responses[name], strict=True)
        return 1 / np.mean(
            [np.max(own.std(axis=0) / subject.epochs.values.std(axis=0)) for subject, own in pairs]
        )
