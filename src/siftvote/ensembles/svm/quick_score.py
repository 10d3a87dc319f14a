"""A held-out score that costs a millisecond for each shuffle of the labels.

Least-squares SVMs are linear in the labels, so their matrices are factorised once for all shuffles. Centroid
classifiers on weighted columns stand in for the members that favour a few relevant columns.
"""

from itertools import pairwise

import numpy as np

from siftvote.ensembles.svm.distances import some_rows
from siftvote.ensembles.svm.representation import WEIGHTINGS
from siftvote.learners.svm.kernels import squared_distances

N_FOLDS = 5
# Gamma times the typical squared distance: nearly linear, smooth and local.
GAMMAS = (2.0**-5, 1.0, 8.0)
# In units of a row's mean variance in the kernel's space.
RIDGES = np.array([1e-3, 0.1, 3.0], np.float32)
# The kernel is approximated by its values at some of the rows (Nyström), the fewer the longer the table.
LANDMARK_CELLS, FEWEST_LANDMARKS, MOST_LANDMARKS = 400_000, 32, 200


class QuickScore:
    """The best of several quick classifiers' AUC on held-out subjects, as one fixed function of the labels.

    `views` are the same rows under different preparations. Nothing that is passed here may depend on labels.
    """

    metric = "auc"

    def __init__(
        self, views: list[np.ndarray], subjects: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        n_subjects = int(subjects.max()) + 1
        folds = (rng.permutation(n_subjects) % N_FOLDS)[subjects]
        # In random order within its fold, so that the order of the file never breaks a tie.
        self._order = np.lexsort((rng.random(len(folds)), folds))
        edges = np.append(0, np.bincount(folds).cumsum())
        self._folds = [slice(start, stop) for start, stop in pairwise(edges.tolist())]
        self._weights = (weights[self._order] / weights.mean()).astype(np.float32)
        self._views = [self._centred(view[self._order]) for view in views]
        n_landmarks = int(np.clip(LANDMARK_CELLS // len(folds), FEWEST_LANDMARKS, MOST_LANDMARKS))
        landmarks = rng.permutation(len(folds))[:n_landmarks]
        self._features = np.stack(
            [one for view in self._views for one in self._kernel_features(view, landmarks)]
        )
        grams = np.stack([self._gram(fold) for fold in self._folds])
        strengths, axes = np.linalg.eigh(grams.sum(axis=0) - grams)
        self._axes = axes.astype(np.float32)  # (folds, kernels, landmarks, landmarks)
        self._shrinkage = (1 / (strengths.clip(0)[..., None] + RIDGES)).astype(np.float32)
        self.method = (
            "a quick stand-in for the ensemble: the best of several least-squares support vector machines "
            f"and weighted centroid classifiers, on {len(self._folds)} folds"
            + " that keep each subject together"
            * (n_subjects < len(folds))
        )

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        """With mean 0, and a mean squared length of 1."""
        rows = rows - self._weights @ rows / len(rows)
        size = float(self._weights @ np.einsum("ij,ij->i", rows, rows)) / len(rows)
        return (rows / (size**0.5 or 1)).astype(np.float32, copy=False)

    def _kernel_features(self, rows: np.ndarray, landmarks: np.ndarray) -> list[np.ndarray]:
        """For each gamma, columns whose dot products are the kernel's values."""
        distances = squared_distances(rows.astype(float), rows[landmarks].astype(float))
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

    def _kernel_scores(self, targets: np.ndarray) -> np.ndarray:
        """(classifiers, classes, rows), as all the scores here."""
        along = self._by_others(self._features, targets) @ self._axes
        shrunk = along[:, :, None] * self._shrinkage.mT[:, :, :, None]
        slopes = shrunk.reshape(*along.shape[:2], -1, along.shape[-1]) @ self._axes.mT
        scores = [one @ self._features[:, fold].mT for one, fold in zip(slopes, self._folds, strict=True)]
        return np.concatenate(scores, axis=-1).reshape(-1, *targets.T.shape)

    def _centroid_scores(self, view: np.ndarray, targets: np.ndarray) -> np.ndarray:
        shifts = self._by_others(view, targets)
        relevance = (shifts * shifts).sum(axis=1, keepdims=True)
        relevance /= relevance.max(axis=2, keepdims=True) + 1e-30
        relevance = np.maximum(relevance * relevance, 1e-12)  # A column's weight is in a product twice.
        slopes = np.concatenate([shifts * relevance**power for power in WEIGHTINGS.values()], axis=1)
        slopes /= np.sqrt(np.vecdot(slopes, slopes))[..., None] + 1e-30
        scores = [one @ view[fold].T for one, fold in zip(slopes, self._folds, strict=True)]
        return np.concatenate(scores, axis=-1).reshape(-1, *targets.T.shape)

    def score(self, codes: np.ndarray) -> float:
        """The mean over classes of the AUC against the rest, for the labels `codes`."""
        codes = codes[self._order]
        sizes = np.bincount(codes, self._weights)
        present = np.flatnonzero(sizes)
        if len(present) < 2:
            return 0.5
        present = (
            present[1:] if len(present) == 2 else present
        )  # One class's scores are the other's, negated.
        is_in, shares = codes[:, None] == present, sizes[present] / sizes.sum()
        targets = (self._weights[:, None] * (is_in - shares) / np.sqrt(shares * (1 - shares))).astype(
            np.float32
        )
        scores = np.concatenate(
            [self._kernel_scores(targets), *(self._centroid_scores(view, targets) for view in self._views)]
        )
        lengths = np.sqrt((scores * scores) @ self._weights) + 1e-30
        best = scores[(np.vecdot(scores, targets.T) / lengths).sum(axis=1).argmax()]
        order = best.argsort(axis=1, kind="stable")
        inside = np.take_along_axis(is_in.T, order, axis=1) * self._weights[order].astype(float)
        outside = self._weights[order] - inside
        return float(
            np.mean(np.vecdot(inside, outside.cumsum(axis=1)) / inside.sum(axis=1) / outside.sum(axis=1))
        )
