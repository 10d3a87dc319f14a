"""Learning more from few images: mirrored and shifted copies, where inner folds show a gain."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.parallel import check_stop
from siftvote.core.resampling import Split, mean_and_error
from siftvote.ensembles.adaboost_svm.least_squares import fit_least_squares
from siftvote.learners.svm.kernels import Kernel, squared_distances

AUGMENTATIONS = {"none": (), "mirror": ("mirror",), "shift": ("shift",), "both": ("mirror", "shift")}
# With more images, copies add little and cost much.
MOST_IMAGES = 600
# The gain that each kind must show, in standard errors. A mirror can change an image's class; a shift cannot.
_LEAST_GAINS = {"mirror": 1, "shift": 0}
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
_TRIAL_COST = 30.0


def copies_of(stack: np.ndarray, kind: str) -> list[np.ndarray]:
    """Stacks like this one, each with one copy of every image."""
    if kind == "mirror":
        return [stack[:, :, ::-1]]
    n_images, height, width = stack.shape[:3]
    copies = []
    for turn in range(2 if n_images <= MOST_IMAGES // 3 else 1):
        shifts = _DIRECTIONS[(np.arange(n_images) + turn) % 4] * max(1, min(height, width) // 32)
        down = np.clip(np.arange(height) + shifts[:, :1], 0, height - 1)
        across = np.clip(np.arange(width) + shifts[:, 1:], 0, width - 1)
        copies.append(stack[np.arange(n_images)[:, None, None], down[:, :, None], across[:, None]])
    return copies


def helpful_copies(
    features: Callable[[tuple[str, ...]], list[np.ndarray]],
    folds: list[tuple[Split, np.ndarray]],
    codes: np.ndarray,
    weights: np.ndarray,
    subjects: np.ndarray,
) -> str:
    """The augmentation that lowers the held-out Brier score of one SVM.

    `features(kinds)` gives the features of the images, and then of each such copy. A fold is a split and the
    columns that its training rows chose.
    """
    held_out = np.concatenate([split[1] for split, _ in folds])

    def losses(name: str) -> tuple[np.ndarray, bool]:
        views = features(AUGMENTATIONS[name])
        scores = np.vstack([_fold_scores(views, codes, weights, *fold) for fold in folds])
        sharpness = calibrate(scores, codes[held_out], weights[held_out])[0]
        is_faultless = bool((scores.argmax(axis=1) == codes[held_out]).all())
        return squared_errors(softmax(sharpness * scores, axis=1), codes[held_out]), is_faultless

    plain, is_faultless = losses("none")
    if is_faultless:
        return "none"
    helpful = []
    for name, least in _LEAST_GAINS.items():
        gain, error = mean_and_error(plain - losses(name)[0], weights[held_out], subjects[held_out])
        if gain > least * error:
            helpful.append(name)
    return "both" if len(helpful) == 2 else next(iter(helpful), "none")


def _fold_scores(
    views: list[np.ndarray], codes: np.ndarray, weights: np.ndarray, split: Split, columns: np.ndarray
) -> np.ndarray:
    check_stop()
    training, held_out = split
    rows = np.vstack([view[np.ix_(training, columns)] for view in views])
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-12
    rows, new = (rows - centre) / spread, (views[0][np.ix_(held_out, columns)] - centre) / spread
    kernel = Kernel("rbf", 0.5 / max(np.square(rows).sum(axis=1).max(), 1e-12))
    costs = _TRIAL_COST * np.tile(weights[training] / weights[training].mean(), len(views))
    labels = np.tile(codes[training], len(views))
    machines, _ = fit_least_squares(squared_distances(rows), labels, codes.max() + 1, costs, kernel)
    return np.tanh(machines.tally(squared_distances(rows, new))[1])
