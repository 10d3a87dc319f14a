"""The inner folds on which a penalty or a number of components is chosen."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.calibration import calibrate
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table

N_FOLDS = 5
MAX_TUNING_ROWS = 20_000


@dataclass(eq=False)
class TuningFolds:
    """Folds by batch or subject. `used` picks the rows that take part; the other arrays are of those."""

    used: np.ndarray | slice
    fold: np.ndarray
    codes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, table: Table, codes: np.ndarray, random_state: Seed, max_rows: float = MAX_TUNING_ROWS
    ) -> "TuningFolds | None":
        """None if there is only one subject."""
        rng = stream(root_seed(random_state))
        used = Resampler(codes).thinned(int(max_rows), rng) if len(codes) > max_rows else slice(None)
        splitter = Splitter(codes[used], table.roles.take(used))
        if splitter.resampler.n_subjects < 2:
            return None
        return cls(used, splitter.folds(N_FOLDS, rng), codes[used], table.weights[used])

    @property
    def training_weights(self) -> np.ndarray:
        """As (folds, rows); 0 for the rows that a fold holds out."""
        return self.weights * (self.fold != np.arange(self.fold.max() + 1)[:, None])

    def held_out(self, per_fold: np.ndarray) -> np.ndarray:
        """From (folds, ..., rows), each row's values in the fold that held it out, as (rows, ...)."""
        return per_fold[self.fold, ..., np.arange(len(self.fold))]

    def calibration(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The sharpness and class offsets that make held-out scores (rows, classes) log-probabilities."""
        totals = np.bincount(self.codes, self.weights)
        # Offsets may follow the classes' weights or, where those were made equal, their sizes.
        direction = np.log(totals if np.ptp(totals) > 1e-9 * totals.max() else np.bincount(self.codes))
        direction -= direction.mean()
        sharpness, shift = calibrate(scores, self.codes, self.weights, direction)
        return sharpness, shift * direction
