"""What a study's design adds to an evaluation, for the report."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from siftvote.data.table import Table
from siftvote.design.batch_adjustment import BatchAdjustment
from siftvote.design.levels import rows_by
from siftvote.io.cells import spell
from siftvote.io.dataset import Dataset
from siftvote.validation.measures import Measure
from siftvote.validation.paired import Difference
from siftvote.validation.results import Evaluation

_MOST_SUBGROUPS = 12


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
        return self.both.metric(self.both.outcome.ranking_metric)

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
class ByLayer:
    """For each layer: its `measure` `alone`, and what it `adds` to the others, each with its interval."""

    table: pd.DataFrame
    measure: Measure
    together: float

    @classmethod
    def of(cls, found: Evaluation, table: Table) -> "ByLayer":
        measure, rows = found.metric(found.outcome.ranking_metric), []
        for number, (layer, has) in enumerate(zip(table.schema.layers, table.has_layers().T, strict=True)):
            if len(entries := np.flatnonzero(has[found.held_out.rows])) > 2:
                both, alone, without = (
                    replace(found, held_out=found.stage(name).held_out.take(entries))
                    for name in ("learner", f"{layer.name} alone", f"without {layer.name}")
                )
                gain = both.paired_test(measure).between(both.held_out, without.held_out)
                sizes = has.sum(), np.count_nonzero(table.schema.layer_of == number)
                own = alone.measures[measure.name], *alone.intervals[measure.name]
                rows.append(
                    (layer.name, *sizes, measure.name, *own, gain.value, gain.low, gain.high, gain.p_value)
                )
        names = (
            "layer n_samples n_features measure alone alone_low alone_high adds adds_low adds_high p_value"
        )
        return cls(
            pd.DataFrame(rows, columns=names.split()), measure, measure.of(found.stage("learner").held_out)
        )


@dataclass(eq=False)
class LayerMarkers:
    """The outcome's markers of each layer, by its name."""

    markers: dict[str, Any]

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.concat([one.table for one in self.markers.values()], ignore_index=True)

    @property
    def confirmed(self) -> list[str]:
        return [name for one in self.markers.values() for name in one.confirmed]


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
