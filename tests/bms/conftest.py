from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import gammainc, gammaln, logsumexp, softmax


def dirichlet_exceedance(alpha):
    def integrand(x, k):
        density = np.exp((alpha[k] - 1) * np.log(x) - x - gammaln(alpha[k]))
        return density * np.prod(gammainc(np.delete(alpha, k), x))

    return np.array([quad(integrand, 0, 2 * sum(alpha) + 40, args=(k,))[0] for k in range(len(alpha))])


def by_assignment(log_evidence, families):
    """The posterior, from every assignment of subjects to models. `families` are 0, 1, ..."""
    families = np.asarray(families)
    (n_subjects, n_models), n_options = log_evidence.shape, families.max() + 1
    prior = 1 / np.bincount(families)[families]
    assignments = np.array(list(product(range(n_models), repeat=n_subjects)))
    counts = np.eye(n_models)[assignments].sum(axis=1)
    log_joint = log_evidence[np.arange(n_subjects), assignments].sum(axis=1)
    log_joint += (gammaln(prior + counts) - gammaln(prior)).sum(axis=1)
    log_joint += gammaln(n_options) - gammaln(n_options + n_subjects)
    alphas, which = np.unique(1 + counts @ np.eye(n_options)[families], axis=0, return_inverse=True)
    posterior = np.bincount(which, softmax(log_joint))
    log_density = gammaln(n_options + n_subjects) - gammaln(alphas).sum(axis=1) - gammaln(n_options)
    odds = posterior @ np.exp(log_density - n_subjects * np.log(n_options))
    return SimpleNamespace(
        exceedance=posterior @ np.array([dirichlet_exceedance(alpha) for alpha in alphas]),
        expected_frequency=posterior @ alphas / (n_options + n_subjects),
        omnibus_risk=odds / (1 + odds),
        log_evidence=logsumexp(log_joint),
    )


@pytest.fixture(scope="session")
def plain():
    return SimpleNamespace(posterior=by_assignment, exceedance=dirichlet_exceedance)


@pytest.fixture(scope="session")
def values(reference):
    return dict(np.load(reference / "bms.npz"))
