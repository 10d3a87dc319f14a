"""The inner folds on which a penalty or a number of components is chosen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.calibration import calibrate
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table
from siftvote.learners.linear.families import Family

N_FOLDS = 5
MAX_TUNING_ROWS = 20_000


def held_out_units(table: Table, folds: np.ndarray) -> np.ndarray:
    """Codes of the rows to hold out together: whole batches if the `folds` are, and else subjects."""
    batches, subjects = table.roles.batch, table.roles.unit
    choices = [] if subjects is None else [subjects]
    if batches is not None and (pd.Series(folds).groupby(batches).nunique() == 1).all():
        choices.insert(0, folds)
    usable = (codes for codes, names in map(pd.factorize, choices) if len(names) > 1)
    return next(usable, np.arange(len(table)))


@dataclass(eq=False)
class TuningFolds:
    """Folds by batch or subject. `used` picks the rows that take part; the other arrays are of those."""

    used: np.ndarray | slice
    fold: np.ndarray
    family: Family
    weights: np.ndarray

    @classmethod
    def of(
        cls, table: Table, family: Family, random_state: Seed, max_rows: float = MAX_TUNING_ROWS
    ) -> "TuningFolds | None":
        """None if there is only one subject."""
        rng, codes = stream(root_seed(random_state)), family.strata
        used = Resampler(codes).thinned(int(max_rows), rng) if len(codes) > max_rows else slice(None)
        splitter = Splitter(codes[used], table.roles.take(used), are_classes=family.has_classes)
        if splitter.resampler.n_subjects < 2:
            return None
        return cls(used, splitter.folds(N_FOLDS, rng), family.take(used), table.weights[used])

    @property
    def codes(self) -> np.ndarray:
        return self.family.strata

    @property
    def is_held_out(self) -> np.ndarray:
        return self.fold == np.arange(self.fold.max() + 1)[:, None]

    @property
    def training_weights(self) -> np.ndarray:
        """As (folds, rows); 0 for the rows that a fold holds out."""
        return self.weights * ~self.is_held_out

    def loss(self, scores: np.ndarray) -> float:
        """The held-out loss, from each fold's scores as (folds, outputs, rows)."""
        return self.family.held_out_loss(scores, self.is_held_out, self.weights)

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
