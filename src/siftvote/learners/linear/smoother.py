"""Ridge regression at every penalty from one decomposition, with exact errors for each held-out subject."""

import numpy as np
import pandas as pd

from siftvote.data.table import Table

#: As shares of the rows' summed variance. Spectra need the least, and noise the most.
PENALTIES = np.logspace(2, -9, 23)


def _without(own: np.ndarray, inverses: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """One large unit's held-out residuals from its fitted ones, by Woodbury's identity."""
    totals = np.vstack([1 / inverses, np.ones((own.shape[1] - len(inverses), inverses.shape[1]))])
    gram, pulls = own.T @ own, (own.T @ residuals).T
    shifts = [
        np.linalg.solve(np.diag(one * (1 + 1e-12)) - gram, pull)
        for one, pull in zip(totals.T, pulls, strict=True)
    ]
    return residuals + own @ np.array(shifts).T


def _n_centred(rotated: np.ndarray, table: Table, units: np.ndarray) -> int:
    """How many contrasts between batches a wide table has lost, of those that are not held out whole."""
    if table.roles.batch is None or 2 * rotated.shape[1] < len(rotated):
        return 0
    codes = pd.factorize(table.roles.batch, use_na_sentinel=False)[0]
    parted = np.flatnonzero(pd.Series(units).groupby(codes).nunique() > 1)
    members = (codes == parted[:, None]) * np.sqrt(table.weights / np.bincount(codes, table.weights)[codes])
    means = members @ rotated
    n_lost = np.count_nonzero(np.linalg.eigvalsh(means @ means.T) < 1e-11 * np.vdot(rotated, rotated))
    return max(int(n_lost) - 1, 0)  # One is the common mean.


def ridge_paths(
    rotated: np.ndarray,
    free: np.ndarray,
    targets: np.ndarray,
    units: np.ndarray,
    penalties: np.ndarray,
    table: Table | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (targets, columns, penalties), and the held-out residuals (targets, rows, penalties).

    The columns of `rotated` are orthogonal to one another and to those of `free`, which are orthonormal and
    have no penalty. Each row is held out with all others of its unit, which is a code from 0.
    The `table` has the rows' batches.
    """
    strengths = np.einsum("ij,ij->j", rotated, rotated)[:, None]
    inverses = 1 / (strengths + penalties)
    slopes = (targets @ rotated)[..., None] * inverses
    residuals = (targets - targets @ free @ free.T)[..., None] - rotated @ slopes
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)[units]
    for size in np.unique(sizes):
        rows = order[sizes[order] == size].reshape(-1, size)
        if size > rotated.shape[1] + free.shape[1]:  # Then the columns make the smaller system.
            for own in rows:
                residuals[:, own] = _without(
                    np.hstack([rotated[own], free[own]]), inverses, residuals[:, own]
                )
            continue
        own, unfitted = rotated[rows], (1 + 1e-12) * np.eye(size) - free[rows] @ free[rows].mT
        if size == 1:
            residuals[:, rows[:, 0]] /= unfitted[:, 0] - np.square(own, out=own)[:, 0] @ inverses
        for k, inverse in enumerate(inverses.T if size > 1 else ()):
            at = residuals[..., k]
            at[:, rows] = np.linalg.solve(unfitted - (own * inverse) @ own.mT, at.T[rows]).transpose(2, 0, 1)
    if table is not None and (n_lost := _n_centred(rotated, table, units)):
        # A centred batch's other rows give the held-out one away. Each lost contrast passed for a freedom.
        n_left = max(len(units) - free.shape[1] - n_lost, 1)
        kept = np.sort(strengths, axis=0)[-n_left:]
        residuals *= 1 + n_lost / (n_left - len(kept) + (penalties / (kept + penalties)).sum(axis=0))
    return slopes, residuals
