"""What a saved model needs in order to judge new rows, and how a test set differs from the training rows."""

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.analysis.additions import Addition
from siftvote.analysis.data import rows_of
from siftvote.core.labels import encode_labels
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.data.table import Table, as_table
from siftvote.decisions.columns import ColumnProfile
from siftvote.decisions.familiarity import Familiarity
from siftvote.decisions.held_out import Scores
from siftvote.decisions.operating_point import OperatingPoint
from siftvote.decisions.recalibration import Recalibration
from siftvote.decisions.record import TrainingRecord, row_hashes, subject_hashes
from siftvote.decisions.sets import SetCutoffs
from siftvote.decisions.shift import Shift
from siftvote.estimators.parts import companion, companions, used_columns
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 250, 4000, 1_000_000


def _profile(fitted: BaseEstimator, some: Samples, evaluation: Evaluation) -> list[ColumnProfile]:
    """Images have none."""
    if not isinstance(table := some.rows, Table):
        return []
    codes = some.target if some.has_classes else (some.target > np.median(some.target)).astype(int)
    return [
        ColumnProfile.learn(table, codes, used_columns(fitted, table.schema.names), evaluation.importance)
    ]


class Companions(Addition):
    place = 101
    suits_locked_models = True

    def _sample(self, fitted: BaseEstimator) -> Samples:
        """Enough training rows to describe them all, in the columns that new files will have."""
        rows, y = self.job.rows, self.job.data.y
        is_table, has_classes = len(rows.shape) == 2, not self.job.data.reading.numeric_target
        size = int(np.clip(_MOST_CELLS // rows.shape[1], _FEWEST_ROWS, _MOST_ROWS)) if is_table else 1000
        classes, codes = encode_labels(y, len(y)) if has_classes else (np.empty(0), np.zeros(len(y), np.intp))
        kept = Resampler(codes).thinned(size, stream(self.job.seed))
        some = as_table(rows.take(kept), fitted.needed_schema) if is_table else rows.take(kept)
        return Samples(some, classes, (codes if has_classes else y)[kept])

    def equip(self, fitted: BaseEstimator, evaluation: Evaluation) -> None:
        job, some, recalibration = self.job, self._sample(fitted), None
        familiarity = Familiarity.learn(some, job.seed)
        fitted.companions_ += [familiarity, *_profile(fitted, some, evaluation)]
        samples = Samples.of([fitted], job.rows, job.data.y)
        if some.has_classes:
            scores = Scores.held_out(evaluation)
            fitted.companions_.append(SetCutoffs.learn(scores.with_training_rows(fitted, samples)))
            done = fitted.rule_.recalibration if isinstance(fitted, OperatingPoint) else None
            recalibration = Recalibration(done.shares) if done else Recalibration.learn(scores)
        rows = row_hashes(some.rows, familiarity)
        is_distinct = len(np.unique(rows)) > 0.95 * len(rows)
        record = TrainingRecord(
            job.recipe,
            None if job.positive is None else str(job.positive),
            samples.prior(),
            recalibration,
            job.data.checksum,
            rows if is_distinct else rows[:0],
            subject_hashes(job.rows),
        )
        fitted.companions_.append(record)

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        if self.job.test is None:
            return []
        is_locked = self.job.test is self.job.data
        if not is_locked and not companions(model):
            some = self._sample(model)
            model.companions_ = [Familiarity.learn(some, self.job.seed), *_profile(model, some, evaluation)]
        if (familiarity := companion(model, Familiarity)) is None:
            return []
        return [Shift.of(model, rows_of(self.job.test), familiarity, companion(model, ColumnProfile))]
