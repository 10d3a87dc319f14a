"""What inner folds choose for images: texture or filters, and mirrored, shifted or turned copies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.parallel import check_stop
from siftvote.core.resampling import Split, mean_and_error
from siftvote.ensembles.adaboost_svm.least_squares import fit_least_squares
from siftvote.images.pixels import resize
from siftvote.learners.svm.kernels import Kernel, squared_distances

AUGMENTATIONS = {
    "none": (),
    "mirror": ("mirror",),
    "shift": ("shift",),
    "both": ("mirror", "shift"),
    "turn": ("turn",),
}
# With more images, copies add little and cost much.
MOST_IMAGES = 600
# The gain that each kind must show, in standard errors. A mirror can change an image's class; a shift cannot.
_LEAST_GAINS = {"mirror": 1, "shift": 0}
# A smaller gain in Brier score is about half a point of accuracy, and not worth a second kind of features.
_LEAST_GAIN = 0.01
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
_TRIAL_COST = 30.0


def copies_of(stack: np.ndarray, kind: str) -> list[np.ndarray]:
    """Stacks like this one, each with one copy of every image."""
    if kind == "mirror":
        return [stack[:, :, ::-1]]
    n_images, height, width = stack.shape[:3]
    copies, n_copies = [], 2 if n_images <= MOST_IMAGES // 3 else 1
    if kind == "turn":
        quarters = 1 + (np.arange(n_images) + np.arange(n_copies + 1)[:, None]) % 3
        return [
            np.stack([resize(np.rot90(*one), (height, width)) for one in zip(stack, row, strict=True)])
            for row in quarters
        ]
    for turn in range(n_copies):
        shifts = _DIRECTIONS[(np.arange(n_images) + turn) % 4] * max(1, min(height, width) // 32)
        down = np.clip(np.arange(height) + shifts[:, :1], 0, height - 1)
        across = np.clip(np.arange(width) + shifts[:, 1:], 0, width - 1)
        copies.append(stack[np.arange(n_images)[:, None, None], down[:, :, None], across[:, None]])
    return copies


@dataclass
class Trials:
    """Held-out Brier scores of one SVM, for each kind of features and of copies.

    `features(kind, augmentation, chosen)` gives the features of the images and then of their copies. A fold
    is a split and the filters that its training rows chose.
    """

    features: Callable[[str, str, np.ndarray], np.ndarray]
    folds: list[tuple[Split, np.ndarray]]
    codes: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray
    _losses: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)

    def tables(self, kind: str, augmentation: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each fold's training rows, its held-out rows, and the features of both."""
        for (training, held_out), chosen in self.folds:
            values = self.features(kind, augmentation, chosen)
            # A copy is learnt only where its original is, and is never held out.
            learnt = np.flatnonzero(np.isin(np.arange(len(values)) % len(self.codes), training))
            yield learnt, held_out, values[np.concatenate([learnt, held_out])]

    def best_kind(self, may_turn: bool) -> tuple[str, str]:
        """The simplest kind of features, with its copies, that is not plainly worse than the best."""
        trials = [("filters", "none"), ("texture", "none"), *[("all", "turn")] * may_turn, ("all", "none")]
        best = min(trials, key=lambda trial: self.weights[self._held_out] @ self.losses(*trial))
        for trial in trials:
            gain, error = self._gain(best, trial)
            # Filters are several times faster than texture, so they get twice the benefit of the doubt.
            if gain <= max(_LEAST_GAIN, error / 2) * (2 if trial[0] == "filters" else 1):
                return trial
        return best

    def best_copies(self, kind: str) -> str:
        if self.losses(kind, "none").max() < 0.5:  # No held-out image was wrong.
            return "none"
        helpful = []
        for name, least in _LEAST_GAINS.items():
            gain, error = self._gain((kind, name), (kind, "none"))
            if gain > least * error:
                helpful.append(name)
        return "both" if len(helpful) == 2 else next(iter(helpful), "none")

    @property
    def _held_out(self) -> np.ndarray:
        return np.concatenate([split[1] for split, _ in self.folds])

    def _gain(self, trial: tuple[str, str], over: tuple[str, str]) -> tuple[float, float]:
        """By how much a trial lowers the Brier score, and the standard error of that."""
        gains = self.losses(*over) - self.losses(*trial)
        return mean_and_error(gains, self.weights[self._held_out], self.subjects[self._held_out])

    def losses(self, kind: str, augmentation: str) -> np.ndarray:
        if (kind, augmentation) not in self._losses:
            scores = np.vstack(
                [self._scores(learnt, values) for learnt, _, values in self.tables(kind, augmentation)]
            )
            codes = self.codes[self._held_out]
            sharpness = calibrate(scores, codes, self.weights[self._held_out])[0]
            self._losses[kind, augmentation] = squared_errors(softmax(sharpness * scores, axis=1), codes)
        return self._losses[kind, augmentation]

    def _scores(self, learnt: np.ndarray, values: np.ndarray) -> np.ndarray:
        check_stop()
        rows, originals = values[: len(learnt)], learnt % len(self.codes)
        rows, new = np.split((values - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-12), [len(learnt)])
        kernel = Kernel("rbf", 0.5 / max(np.square(rows).sum(axis=1).max(), 1e-12))
        costs = _TRIAL_COST * self.weights[originals] / self.weights[originals].mean()
        machines, _ = fit_least_squares(
            squared_distances(rows), self.codes[originals], self.codes.max() + 1, costs, kernel
        )
        return np.tanh(machines.tally(squared_distances(rows, new))[1])
