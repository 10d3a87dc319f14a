"""Held-out scores that stand in for the ensemble's, at about a millisecond for each shuffle of the labels.

Least-squares SVMs are linear in the labels, so their matrices are factorised once for all shuffles. Centroid
classifiers on weighted columns stand in for the members that favour a few relevant columns.
"""

from itertools import pairwise

import numpy as np

from siftvote.core.memory import blocks as blocks_of
from siftvote.core.memory import by_columns
from siftvote.core.tallies import centred_within
from siftvote.ensembles.svm.distances import some_rows
from siftvote.ensembles.svm.representation import WEIGHTINGS
from siftvote.estimators.answers import Answers
from siftvote.learners.svm.kernels import squared_distances

WORDS = (
    "a quick stand-in for the ensemble (the best of several least-squares support vector machines and "
    "weighted nearest-centroid models)"
)
# Gamma times the typical squared distance: nearly linear, smooth and local.
GAMMAS = (2.0**-5, 1.0, 8.0)
# In units of a row's mean variance in the kernel's space.
RIDGES = np.array([1e-3, 0.1, 3.0], np.float32)
# The kernel is approximated by its values at some of the rows (Nyström), the fewer the longer the table.
LANDMARK_CELLS, FEWEST_LANDMARKS, MOST_LANDMARKS = 400_000, 32, 150


class QuickScores:
    """Cross-validated class scores, as one fixed function of the labels.

    `views` are the same rows under different preparations, and `folds` the rows that each fold holds out.
    Rows are centred within their `blocks`, the sets within which labels move. Nothing that is passed here
    may depend on the labels.
    """

    def __init__(
        self,
        views: list[np.ndarray],
        folds: list[np.ndarray],
        blocks: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._order = np.concatenate(folds)
        self._blocks = blocks[self._order]
        self._folds = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, folds)]).tolist())]
        self._weights = (weights[self._order] / weights.mean()).astype(np.float32)
        self._views = [
            self._centred(by_columns(lambda some: centred_within(some, blocks)[self._order], view))
            for view in views
        ]
        n_landmarks = int(np.clip(LANDMARK_CELLS // len(weights), FEWEST_LANDMARKS, MOST_LANDMARKS))
        landmarks = rng.permutation(len(weights))[:n_landmarks]
        self._features = np.stack([one for view in self._views for one in self._embed(view, landmarks)])
        grams = np.stack([self._gram(fold) for fold in self._folds])
        strengths, axes = np.linalg.eigh(grams.sum(axis=0) - grams)
        self._axes = axes.astype(np.float32)  # (folds, kernels, landmarks, landmarks)
        self._shrinkage = (1 / (strengths.clip(0)[..., None] + RIDGES)).astype(np.float32)

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        """With mean 0, and a mean squared length of 1. It changes `rows`."""
        rows -= self._weights @ rows / len(rows)
        size = float(self._weights @ np.vecdot(rows, rows)) / len(rows)
        return np.divide(rows, size**0.5 or 1, out=rows).astype(np.float32, copy=False)

    def _embed(self, rows: np.ndarray, landmarks: np.ndarray) -> list[np.ndarray]:
        """For each gamma, columns whose dot products are the kernel's values."""
        parts = (rows[:, part].astype(float) for part in blocks_of(rows.shape[1], len(rows), 64))
        distances = sum((squared_distances(some, some[landmarks]) for some in parts), np.zeros(1))
        distances /= np.median(some_rows(distances)) or 1
        features = []
        for gamma in GAMMAS:
            kernel = np.exp(-gamma * distances)
            strengths, axes = np.linalg.eigh(kernel[landmarks])
            features.append(self._centred(kernel @ (axes / np.sqrt(strengths.clip(0) + 1e-9))))
        return features

    def _gram(self, fold: slice) -> np.ndarray:
        rooted = self._features[:, fold] * np.sqrt(self._weights[fold, None], dtype=float)
        return rooted.mT @ rooted

    def _by_others(self, columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each fold, the products of `columns` and `targets` summed over the other folds."""
        sums = np.stack([targets[fold].T @ columns[..., fold, :] for fold in self._folds])
        return sums.sum(axis=0) - sums

    def _applied(self, slopes: np.ndarray, columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each fold's slopes on its held-out rows, as (classifiers, classes, rows)."""
        scores = [one @ columns[..., fold, :].mT for one, fold in zip(slopes, self._folds, strict=True)]
        return np.concatenate(scores, axis=-1).reshape(-1, *targets.T.shape)

    def _kernel_scores(self, targets: np.ndarray) -> np.ndarray:
        along = self._by_others(self._features, targets) @ self._axes
        shrunk = along[:, :, None] * self._shrinkage.mT[:, :, :, None]
        slopes = shrunk.reshape(*along.shape[:2], -1, along.shape[-1]) @ self._axes.mT
        return self._applied(slopes, self._features, targets)

    def _centroid_scores(self, view: np.ndarray, targets: np.ndarray) -> np.ndarray:
        shifts = self._by_others(view, targets.astype(view.dtype))  # Or the whole view would be converted.
        relevance = (shifts * shifts).sum(axis=1, keepdims=True)
        relevance /= relevance.max(axis=2, keepdims=True) + 1e-30
        relevance = np.maximum(relevance * relevance, 1e-6)  # A column's weight is in a product twice.
        slopes = np.concatenate([shifts * relevance**power for power in WEIGHTINGS.values()], axis=1)
        slopes /= np.sqrt(np.vecdot(slopes, slopes))[..., None] + 1e-30
        return self._applied(slopes, view, targets)

    def answers(self, codes: np.ndarray, n_classes: int) -> Answers:
        return Answers.of_probabilities(self.scores(codes, n_classes))

    def numbers(self, target: np.ndarray, n_classes: int = 0) -> Answers:
        """The best line through the held-out scores that does not fall."""
        mean = self._weights @ target[self._order] / len(target)
        scores = self._best((self._weights * (target[self._order] - mean) / target.std())[:, None])[:, 0]
        weighted = self._weights * scores[self._order]
        slope = max(weighted @ (target[self._order] - mean), 0) / (weighted @ scores[self._order] + 1e-30)
        return Answers.of_numbers(mean + slope * scores)

    def scores(self, codes: np.ndarray, n_classes: int) -> np.ndarray:
        """(rows, classes), from the classifier whose held-out scores correlate best with the `codes`."""
        asked = np.arange(n_classes == 2, n_classes)  # One of two classes has the other's scores, negated.
        is_in = codes[self._order, None] == asked
        shares = self._weights @ is_in / len(codes)
        excess = centred_within(is_in.astype(np.float32), self._blocks)
        excess -= self._weights @ excess / len(codes)
        targets = self._weights[:, None] * excess / np.sqrt(np.abs(shares * (1 - shares)) + 1e-12)
        scores = self._best(targets)
        return np.hstack([-scores, scores]) if n_classes == 2 else scores

    def _best(self, targets: np.ndarray) -> np.ndarray:
        tried = np.concatenate(
            [self._kernel_scores(targets), *(self._centroid_scores(view, targets) for view in self._views)]
        )
        lengths = np.sqrt((tried * tried) @ self._weights) + 1e-30
        scores = np.empty(targets.shape)
        scores[self._order] = tried[(np.vecdot(tried, targets.T) / lengths).sum(axis=1).argmax()].T
        return scores
