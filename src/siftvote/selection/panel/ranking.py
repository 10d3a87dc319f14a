"""The orders in which features can join a panel."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from siftvote.data.table import Table
from siftvote.learners.linear.families import Family
from siftvote.learners.linear.path import lasso_path
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.scaling import drawn_in

# A bend must explain more than a slope to be chosen, since far fewer real markers have one.
BEND_WORTH = 0.6
# The ridge of forward selection is this times log(terms) / rows: about the noise in their correlations.
RIDGE = 9.0
SQUASH = 2.5
LASSO_TERMS = 1000
_TINY = 1e-5


def normal_scores(ranks: np.ndarray) -> np.ndarray:
    """From ranks between 0 and 1. The tails are cut off, so that no sample is an outlier."""
    return ndtri(0.05 + 0.9 * ranks)


def standardised(terms: np.ndarray) -> np.ndarray:
    terms = terms - terms.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", terms, terms) / len(terms))
    return (terms / np.where(spreads > _TINY, spreads, np.inf)).astype(np.float32, copy=False)


@dataclass(eq=False)
class Terms:
    """Standardised numbers as (rows, terms), made without the target, and the column behind each term."""

    values: np.ndarray
    sources: np.ndarray
    worth: np.ndarray | float = 1.0

    @classmethod
    def logged(cls, table: Table) -> "Terms":
        step = Preparation(log="auto").fit_table(table)
        return cls(standardised(step.transform_table(table).values), step.source_columns_)

    def tamed(self, table: Table) -> "Terms":
        """Half these terms of `table`, with outliers drawn in, and half its normal scores.

        Ranks alone would hide a wide gap between two classes.
        """
        ranks = Preparation(rank=True, scale="none").fit_table(table).transform_table(table).values
        return Terms(
            standardised(standardised(normal_scores(ranks)) + drawn_in(self.values, SQUASH)), self.sources
        )

    def with_bends(self) -> "Terms":
        """Also each term's distance from its middle, which finds a class that is both high and low."""
        slopes, bends = self.values, np.abs(self.values)
        bends -= slopes * (np.einsum("ij,ij->j", bends, slopes) / len(slopes))
        worth = np.repeat([1.0, BEND_WORTH], len(self.sources))
        return Terms(np.hstack([slopes, standardised(bends)]), np.tile(self.sources, 2), worth)

    def _pulls(self, family: Family, shares: np.ndarray) -> tuple[np.ndarray, float]:
        """Each term's covariance with the family's `surprises`, as (outputs, terms)."""
        errors, telling = family.surprises(shares)
        return (errors * shares).astype(np.float32) @ self.values, telling

    def strengths(self, family: Family, weights: np.ndarray) -> np.ndarray:
        """The share of each term's variance that goes with the target, times its worth."""
        return self.worth * (self._pulls(family, weights / weights.sum())[0] ** 2).sum(axis=0)

    def forward(
        self, family: Family, weights: np.ndarray, size: int, fixed: np.ndarray, caution: float = 1.0
    ) -> np.ndarray:
        """Up to `size` columns, each adding the most to a ridge regression on `fixed` and those before it.

        A large ridge gives the order of ANOVA, and none that of stepwise regression. `caution` scales it.
        """
        shares = weights / weights.sum()
        (pulls, telling), values, light = self._pulls(family, shares), self.values, shares.astype(np.float32)
        means = light @ values
        variances = np.einsum("i,ij,ij->j", light, values, values) - means**2
        n_rows = np.count_nonzero(weights) * max(telling, 2 * _TINY)
        is_fixed, is_free = np.isin(self.sources, fixed), variances > _TINY
        ridge = caution * RIDGE * np.log(len(np.unique(self.sources)) + 1) / n_rows
        unexplained = variances + np.where(is_fixed, 0, ridge) + 10 * _TINY
        factors, order = np.empty((0, len(means))), dict[int, None]()
        while len(order) < size and is_free.any():
            gains = np.where(is_fixed, np.inf, self.worth * (pulls**2).sum(axis=0) / unexplained)
            best = int(np.where(is_free, gains, -1).argmax())
            is_free[best] = False
            if not is_fixed[best]:
                order[int(self.sources[best])] = None
            # One more row of the Cholesky factor takes the term's part out of all the others.
            covariances = (light * (values[:, best] - means[best])) @ values
            root = np.sqrt(unexplained[best])
            factor = (covariances - factors[:, best] @ factors) / root
            pulls = pulls - np.outer(pulls[:, best] / root, factor)
            unexplained = np.maximum(unexplained - factor**2, _TINY)
            factors = np.vstack([factors, factor])
        return np.array(list(order), dtype=np.intp)

    def lasso(self, family: Family, weights: np.ndarray, size: int, fixed: np.ndarray) -> np.ndarray:
        """Up to `size` columns in the order in which they enter the lasso's path, beside `fixed`."""
        is_fixed = np.isin(self.sources, fixed)
        promise = np.where(is_fixed, np.inf, self.strengths(family, weights))
        tried, rows = np.argsort(-promise, kind="stable")[:LASSO_TERMS], np.flatnonzero(weights)
        path = lasso_path(
            self.values[np.ix_(rows, tried)],
            family.take(rows),
            weights[rows],
            penalty_factors=1.0 - is_fixed[tried],
            n_penalties=25,
            max_columns=size + int(is_fixed.sum()),
        )
        # The path may end early, or spend several terms on one column.
        terms = np.append(tried[path.entry_order()], tried)
        return np.array(list(dict.fromkeys(self.sources[terms[~is_fixed[terms]]]))[:size], dtype=np.intp)
