"""Adding up evidence: the scores of models, and plain terms such as covariates."""

import numpy as np

from siftvote.learners.linear.families import Family

# Only so that what separates the classes gets a finite coefficient.
_RIDGE = 1e-2


def evened(weights: np.ndarray, strata: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The weights of some `rows`, changed so that their strata have the shares that they have among all."""
    own = np.bincount(strata[rows], weights[rows], strata.max() + 1)
    return weights[rows] * (np.bincount(strata, weights) / np.maximum(own, 1e-300))[strata[rows]]


def fit_combination(
    family: Family,
    terms: np.ndarray,
    links: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray | float = 0.0,
    offset: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest coefficients (terms, outputs), and a weight that is never negative for each of `links`.

    `terms` are (rows, terms), and the first is 1. `links` are (models, rows, outputs), and may have ridge
    `penalties`, in units of log-likelihood. An `offset` (rows, outputs) is added as it is.
    """
    from scipy.optimize import minimize

    (n_links, n_rows, n_outputs), shares = links.shape, (weights / weights.sum())[None]
    # All is fitted about the best constant and in the target's own spread, so that its units do not matter.
    centres, level = np.einsum("i,mik->mk", shares[0], links), family.intercepts(shares).T
    unit = family.unit(np.broadcast_to(level, (n_outputs, n_rows)), shares)
    links, terms = links - centres[:, None], terms * unit
    offset = np.zeros((n_rows, n_outputs)) if offset is None else offset
    fixed = level + (offset - shares @ offset).T
    ridge = np.full(n_links + terms.shape[1] * n_outputs, _RIDGE)
    bounds = [(0, None)] * n_links + [(None, None)] * (len(ridge) - n_links)

    def scores(flat: np.ndarray) -> np.ndarray:
        return (
            fixed + (terms @ flat[n_links:].reshape(-1, n_outputs) + np.tensordot(flat[:n_links], links, 1)).T
        )

    def fitted(noise: float) -> np.ndarray:
        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            losses, means = family.judge(scores(flat)[None], shares)
            errors = (n_rows * shares * (means[0] - family.targets)).T / noise**2
            gradient = np.append((links * errors).sum(axis=(1, 2)), terms.T @ errors) + ridge * flat
            return ridge @ flat**2 / 2 + n_rows * shares[0] @ losses[0] / noise**2, gradient

        return minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", bounds=bounds).x

    best = fitted(unit)
    ridge[:n_links] += penalties
    if family.soften(scores(best)) or np.any(penalties):
        best = fitted(max(family.unit(scores(best), shares), 1e-3 * unit))
    plane = best[n_links:].reshape(-1, n_outputs) * unit
    plane[0] += level[:, 0] - best[:n_links] @ centres - shares[0] @ offset
    return plane, best[:n_links]
