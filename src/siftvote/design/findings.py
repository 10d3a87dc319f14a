"""What a study's design adds to an evaluation, for the report."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from siftvote.design.batch_adjustment import BatchAdjustment
from siftvote.design.levels import rows_by
from siftvote.io.cells import spell
from siftvote.io.dataset import Dataset
from siftvote.validation.measures import Measure
from siftvote.validation.paired import Difference
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation

_MOST_SUBGROUPS = 12


def _within_folds(measure: Measure, held_out: Predictions) -> float:
    """Only rows of one fold are compared.

    Across batches, a model that knows nothing scores far below chance, since it expects what was common in
    the others. Any noise would then seem to add to it.
    """
    parts = [held_out.take(entries) for entries in rows_by(held_out.folds).values()]
    scores, weights = np.array([(measure.of(part), part.weights.sum()) for part in parts]).T
    is_known = ~np.isnan(scores)
    return float(np.average(scores[is_known], weights=weights[is_known])) if is_known.any() else np.nan


@dataclass(eq=False)
class Uncorrected:
    """The samples as they were read, before drift or subjects were removed from them."""

    data: Dataset


@dataclass(eq=False)
class BatchFindings:
    """`held_out` holds out batches where it can, and `within` mixes them. The rest is of all the samples."""

    held_out: Evaluation
    within: Evaluation | None
    adjustment: BatchAdjustment | None
    scores: dict[str, float]


@dataclass(eq=False)
class AddedValue:
    """Three evaluations on the same folds."""

    covariates: Evaluation
    features: Evaluation
    both: Evaluation

    @property
    def measure(self) -> Measure:
        found = self.both.metric(self.both.outcome.ranking_metric)
        within = replace(found, value=partial(_within_folds, found), terms=None)
        return within if self.both.holds_out_batches else found

    @cached_property
    def scores(self) -> dict[str, float]:
        return {
            name: self.measure.of(getattr(self, name).held_out) for name in ("covariates", "features", "both")
        }

    @cached_property
    def gain(self) -> Difference:
        """The score of `both`, less that of the `covariates`."""
        return self.both.paired_test(self.measure).between(self.both.held_out, self.covariates.held_out)


@dataclass(eq=False)
class Subgroups:
    """`by_group` of each covariate that has a few values, with its name in the column `covariate`."""

    table: pd.DataFrame


@dataclass(eq=False)
class LighterFolds:
    """The parameters in which the folds' models fell short of the final one."""

    settings: dict[str, float]


def by_group(found: Evaluation, groups: np.ndarray, *, intervals: bool = True) -> pd.DataFrame:
    """The held-out measures among the rows of each group. Those that need two classes may be blank."""
    rows = []
    for name, entries in sorted(rows_by(groups[found.held_out.rows]).items()):
        part = replace(found, held_out=found.held_out.take(entries), holds_out_batches=False)
        is_defined = len(np.unique(part.held_out.truth)) > 1
        row = {"group": name, "n_samples": len(np.unique(part.held_out.rows))}
        for measure in found.by_group:
            known = is_defined or measure in {"accuracy", "rmse"}
            row[measure] = part.measures[measure] if known else np.nan
            if intervals:
                low, high = part.intervals[measure] if is_defined else (np.nan, np.nan)
                row |= {f"{measure}_low": low, f"{measure}_high": high}
        rows.append(row)
    return pd.DataFrame(rows)


def is_grouping(column: pd.Series) -> bool:
    """Whether a covariate makes a few subgroups: it is nominal, or has two values such as 0 and 1."""
    return 1 < column.nunique() <= (_MOST_SUBGROUPS if column.dtype == "category" else 2)


def level_names(column: pd.Series) -> np.ndarray:
    codes, levels = pd.factorize(column)
    return np.array([*map(spell, levels.tolist()), "(blank)"], dtype=object)[codes]
