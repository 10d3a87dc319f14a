"""Cross-validation for a numeric target."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import root_seed, stream
from siftvote.data.table import take_rows
from siftvote.estimators.nesting import fit_nested


def _predict_fold(model: Any, data: tuple[Any, ...], split: Split) -> np.ndarray:
    fitted = fit_nested(clone(model), *(take_rows(part, split[0]) for part in data))
    return fitted.predict(take_rows(data[0], split[1]))


def evaluate_regressor(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    cv: int = 10,
    random_state: Any = 0,
    *,
    n_repeats: int = 1,
    sample_weight: Any = None,
) -> dict[str, float]:
    """Held-out `r2`, `rmse` and `mae`, with no subject on both sides of a fold."""
    resampler, seed = Resampler(np.zeros(len(y), dtype=int), groups), root_seed(random_state)
    splits = [split for repeat in range(n_repeats) for split in resampler.splits(cv, stream(seed, repeat))]
    folds = parallel_map(
        _predict_fold, splits, model, (X, y, groups, sample_weight), n_jobs=-1, label="Folds"
    )
    predicted, rows = np.concatenate(list(folds)), np.concatenate([test for _, test in splits])
    measures = {"r2": r2_score, "rmse": root_mean_squared_error, "mae": mean_absolute_error}
    truth, weights = take_rows(y, rows), take_rows(sample_weight, rows)
    scores = {
        name: float(measure(truth, predicted, sample_weight=weights)) for name, measure in measures.items()
    }
    return scores | {"baseline_rmse": float(np.sqrt(np.cov(truth, aweights=weights, ddof=0)))}
