"""What a test of markers must allow for: subjects, pairs, batches, covariates and weights."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from siftvote.core.resampling import Resampler
from siftvote.data.roles import Roles


def _summing(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that sums rows by their group's number."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def indicators(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(float)


@dataclass(eq=False)
class Design:
    """A linear model of the independent units.

    A unit is a row, a subject, or a subject's rows of one class where most subjects have several.

    Attributes
    ----------
    unit : "samples", "subjects" or "pairs".
    pooling : sums rows into units; None if each row is one.
    terms, nuisance : (units, terms): what is tested, such as the classes, and what else explains values.
    blocks : for each unit, the number of a group that has a level of its own.
    weights : how many cases each unit counts as.
    precision : what those are multiplied by where some strata are noisier than others.
    """

    unit: str
    pooling: sparse.csr_array | None
    terms: np.ndarray
    nuisance: np.ndarray
    blocks: np.ndarray
    weights: np.ndarray
    precision: np.ndarray | float = 1.0

    @classmethod
    def of(cls, terms: np.ndarray, codes: np.ndarray, roles: Roles, covariates: np.ndarray) -> "Design":
        """`codes` are the rows' classes, or other strata. `covariates` are complete, scaled numbers."""
        batches = (
            np.zeros_like(codes)
            if roles.batch is None
            else pd.factorize(roles.batch, use_na_sentinel=False)[0]
        )
        weights = np.ones(len(codes)) if roles.weight is None else roles.weight.astype(float)
        design = cls("samples", None, terms, covariates, batches, weights)
        if roles.subject is not None and (resampler := Resampler(codes, roles.subject)).n_subjects < len(
            codes
        ):
            subjects, is_paired = resampler.subject_of_row, not resampler.swaps_subjects
            units = pd.factorize(subjects * (codes.max() + 1) + codes)[0] if is_paired else subjects
            design.unit, design.pooling = "pairs" if is_paired else "subjects", _summing(units)
            design.terms, design.weights = design.pooled(terms), design.pooled(weights[:, None])[:, 0]
            design.nuisance = design.pooled(np.hstack([covariates, indicators(batches)[:, 1:]]))
            design.blocks = subjects[np.unique(units, return_index=True)[1]] * is_paired
        if roles.share is None:
            # Weights that count no cases add no evidence: each class counts as its effective size (Kish's).
            own = design.pooled(indicators(codes)).argmax(axis=1)
            design.weights *= np.bincount(own, design.weights)[own] / np.bincount(own, design.weights**2)[own]
        return design

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """Each unit's mean of the values that are not blank."""
        if self.pooling is None:
            return values
        is_known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return (self.pooling @ np.where(is_known, values, 0)) / (self.pooling @ is_known)

    def within_blocks(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`values` (models, units, columns) less their block's mean, and each unit's leverage on that.

        `weights` is (models, units).
        """
        if not self.blocks.any():
            totals = np.maximum(weights.sum(axis=1), 1e-100)[:, None, None]
            return values - weights[:, None] @ values / totals, 1 / totals
        summing, weighted = _summing(self.blocks), (values * weights[..., None]).swapaxes(0, 1)
        totals = np.maximum(summing @ weights.T, 1e-100)[..., None]
        sums = (summing @ weighted.reshape(len(weighted), -1)).reshape(*totals.shape[:2], -1)
        return values - (sums / totals)[self.blocks].swapaxes(0, 1), 1 / totals[self.blocks].swapaxes(0, 1)
