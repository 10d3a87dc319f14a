"""Held-out scores for the score plot of PLS-DA. Training scores would separate even noise."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.base import BaseEstimator

from siftvote.analysis.additions import Addition
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split
from siftvote.estimators.parts import Part, parts_of
from siftvote.learners.linear.pls import PLSDA, SCORE_COLUMNS
from siftvote.report.views.linear import HeldOutScores
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits


def _scores(fitted: Part, samples: Samples) -> np.ndarray:
    columns = fitted.extra_columns(samples.rows)
    return np.column_stack([columns[name] for name in SCORE_COLUMNS])


class ComponentScores(Addition):
    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        if not any(part.has_components for part in parts_of(model, PLSDA)):
            return []
        job = self.job
        samples = Samples.of([model], job.rows, job.data.y)
        final, splits = _scores(model, samples), draw_splits(samples, job.cv, 1, job.seed)

        def held_out(split: Split) -> np.ndarray:
            # Components may flip or swap between folds. The training rows say how to turn them back.
            train, test = split
            fitted = samples.take(train).fit(model)
            turn = orthogonal_procrustes(_scores(fitted, samples.take(train)), final[train])[0]
            return _scores(fitted, samples.take(test)) @ turn

        rows = np.concatenate([test for _, test in splits])
        scores = np.vstack(list(parallel_map(held_out, splits, n_jobs=-1)))[rows.argsort()]
        shown = samples.take(np.sort(rows))
        return [HeldOutScores(shown.rows.ids, shown.classes, shown.target, scores)]
