"""What a test of the classes must allow for: subjects, pairs, batches, covariates and weights."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from siftvote.core.resampling import Resampler
from siftvote.data.roles import Roles


def _summing(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that sums rows by their group's number."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _indicators(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(float)


@dataclass(eq=False)
class Design:
    """A linear model of the independent units.

    A unit is a row, a subject, or a subject's rows of one class where most subjects have several.

    Attributes
    ----------
    unit : "samples", "subjects" or "pairs".
    pooling : sums rows into units; None if each row is one.
    classes, nuisance : (units, terms), the units' shares of each class and what else explains their values.
    blocks : for each unit, the number of a group that has a level of its own.
    weights : how many cases each unit counts as.
    """

    unit: str
    pooling: sparse.csr_array | None
    classes: np.ndarray
    nuisance: np.ndarray
    blocks: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, roles: Roles, covariates: np.ndarray) -> "Design":
        """`covariates` are complete, scaled numbers."""
        classes = _indicators(codes)
        batches = (
            np.zeros_like(codes)
            if roles.batch is None
            else pd.factorize(roles.batch, use_na_sentinel=False)[0]
        )
        weights = np.ones(len(codes)) if roles.weight is None else roles.weight.astype(float)
        design = cls("samples", None, classes, covariates, batches, weights)
        if roles.subject is not None and (resampler := Resampler(codes, roles.subject)).n_subjects < len(
            codes
        ):
            subjects, is_paired = resampler.subject_of_row, not resampler.swaps_subjects
            units = pd.factorize(subjects * classes.shape[1] + codes)[0] if is_paired else subjects
            design.unit, design.pooling = "pairs" if is_paired else "subjects", _summing(units)
            design.classes, design.weights = design.pooled(classes), design.pooled(weights[:, None])[:, 0]
            design.nuisance = design.pooled(np.hstack([covariates, _indicators(batches)[:, 1:]]))
            design.blocks = subjects[np.unique(units, return_index=True)[1]] * is_paired
        if roles.share is None:
            # Weights that count no cases add no evidence: each class counts as its effective size (Kish's).
            own = design.classes.argmax(axis=1)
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
        """`values` (models, units, columns) less their block's mean, and each model's number of blocks.

        `weights` is (models, units).
        """
        if not self.blocks.any():
            totals = weights.sum(axis=1)[:, None, None]
            return values - weights[:, None] @ values / np.maximum(totals, 1e-300), np.ones(len(weights))
        summing, weighted = _summing(self.blocks), (values * weights[..., None]).swapaxes(0, 1)
        totals = summing @ weights.T
        sums = (summing @ weighted.reshape(len(weighted), -1)).reshape(*totals.shape, -1)
        means = sums / np.maximum(totals, 1e-300)[..., None]
        return values - means[self.blocks].swapaxes(0, 1), np.count_nonzero(totals, axis=0)
