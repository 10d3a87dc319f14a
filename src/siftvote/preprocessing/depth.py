"""Evening out the depth of sequencing. Dividing by it is not enough: a shallow sample also has more zeros."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.seeds import stream
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.data.value_kinds import COMPOSITIONS, kind_of, layer_kinds, of_assay
from siftvote.preprocessing.step import ColumnStep, Training, take_columns

_SAMPLED_ROWS, _FEWEST_PARTS, _MOST_CLASSES = 20, 20, 20
_UNRELATED = 0.1  # A lenient p-value: taking depth for unrelated when it is not is the worse mistake.


def as_reads(values: np.ndarray, kind: str) -> np.ndarray | None:
    """Counts as they are, and shares as the counts behind them if a row's least share is one read."""
    if kind == "counts":
        return values
    reads = values / values.min(axis=1, where=values > 0, initial=np.inf, keepdims=True)
    few = reads[:_SAMPLED_ROWS][(reads[:_SAMPLED_ROWS] > 1.5) & (reads[:_SAMPLED_ROWS] < 20)]
    return reads if len(few) and np.mean(np.abs(few - few.round()) < 0.02) > 0.8 else None


def _may_go_with(depths: np.ndarray, target: np.ndarray | None) -> bool:
    from scipy.stats import kruskal, spearmanr

    if (
        target is None
        or target.dtype.names
        or np.shape(target) != depths.shape
        or len(seen := pd.unique(target)) < 2
    ):
        return True
    if len(seen) > _MOST_CLASSES and target.dtype.kind in "iuf":
        return not spearmanr(depths, target).pvalue > _UNRELATED
    return not kruskal(*(depths[target == one] for one in seen)).pvalue > _UNRELATED


def _reads_by_layer(
    table: Table, among: np.ndarray, values: Callable[[], np.ndarray], fewest: int = _FEWEST_PARTS
) -> Iterator[tuple[np.ndarray, str, np.ndarray]]:
    """Each layer of reads: its positions `among` the columns that `values` gives, its kind and its depths."""
    schema = table.schema
    for number, kind in (layer_kinds(schema) or {0: kind_of(table)}).items():
        if kind not in COMPOSITIONS:
            continue
        is_own = True if schema.layer_of is None else schema.layer_of[among] == number
        columns = np.flatnonzero(schema.is_measured[among] & of_assay(schema.names[among]) & is_own)
        if len(columns) >= fewest and (reads := as_reads(take_columns(values(), columns), kind)) is not None:
            yield columns, kind, np.nansum(reads, axis=1)


def depth_goes_with(table: Table, target: np.ndarray) -> bool:
    """Whether a model of the raw values could learn the target from the depth, of any layer."""
    layers = _reads_by_layer(table, np.arange(table.shape[1]), lambda: table.values)
    return any(_may_go_with(depths, target) for *_, depths in layers)


def common_depth(depths: np.ndarray, target: np.ndarray | None) -> float:
    """The least depth but for failed samples, or the median if that saves most reads and is safe.

    It is safe if the shallower rows, which stay as they are, do not go with the `target`.
    """
    read = depths[depths > 0] if depths.any() else np.ones(1)
    least, middle = read[read >= np.quantile(read, 0.2) / 4].min(), np.median(read)
    return float(least if middle < 3 * least or _may_go_with(depths.clip(max=middle), target) else middle)


def thinned(reads: np.ndarray, chance: float) -> np.ndarray:
    """One row's reads, each kept by this chance. The row seeds its own draws, so no other row matters."""
    whole = reads.round().astype(np.int64)
    return stream(zlib.crc32(np.sort(whole).tobytes())).binomial(whole, chance)


@storable
@dataclass(eq=False)
class EvenDepth(ColumnStep):
    """Keeps each read by a chance that leaves about `depth` of them. A shallower row is scaled up."""

    kind: str
    depth: float

    @classmethod
    def learn_each(cls, training: Training) -> Iterator["EvenDepth"]:
        """Each layer has a depth of its own."""
        if not (training.options.log or training.options.normalize):
            return
        fewest = 1 if training.options.normalize else _FEWEST_PARTS  # A few chosen columns do not show depth.
        layers = _reads_by_layer(training.table, training.columns, lambda: training.values, fewest)
        for columns, kind, depths in layers:
            yield cls(columns, kind, common_depth(depths, training.target))

    def change(self, values: np.ndarray) -> np.ndarray:
        evened = np.empty(values.shape)
        for row, given in zip(evened, np.nan_to_num(values).clip(0, 1e15), strict=True):
            reads = as_reads(given[None], self.kind)
            if reads is None or (total := reads.sum()) <= self.depth:
                row[:] = given * (self.depth / (given.sum() or 1))
            else:
                row[:] = thinned(reads[0], self.depth / total)
        return np.where(np.isnan(values), np.nan, evened)

    def kind_after(self, training: Training) -> str:
        return "amounts" if training.given_kind in COMPOSITIONS else training.given_kind

    def actions(self) -> list[str]:
        return [f"reads were thinned at random to a depth of about {self.depth:,.0f}"]
