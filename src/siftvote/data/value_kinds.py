"""The one decision on what a table's measurements are, made without its labels."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from siftvote.data.schema import Layer, Schema
from siftvote.data.table import Table

#: Each kind in words, and what follows from it.
KINDS = {
    "counts": "counts, so sequencing depth is evened out",
    "shares": "shares of a total, so they are compared as ratios",
    "amounts": "amounts, so they are compared by their logs",
    "log2": "logs to base 2",
    "log10": "logs to base 10",
    "ln": "natural logs",
    "logs": "logs of unknown base, so effects are differences and not fold changes",
    "ct": "cycle thresholds, so a higher value is a smaller amount",
    "plain": "plain columns, each in its own unit",
}
#: The kinds on which effects multiply, those of them that are parts of a whole, and those that are logs.
AMOUNTS, COMPOSITIONS = ("counts", "shares", "amounts"), ("counts", "shares")
LOGS = ("log2", "log10", "ln", "logs", "ct")
#: The doublings of an amount that one unit stands for.
DOUBLINGS = {"log2": 1.0, "log10": float(np.log2(10)), "ln": float(1 / np.log(2)), "ct": -1.0}

_SAMPLED_ROWS, _SAMPLED_COLUMNS, _SUMMED_ROWS = 200, 1000, 50
# Fewer columns than these do not show that they are of one assay.
_FEWEST_AMOUNTS, _FEWEST_OF_ASSAY, _FEWEST_GENES = 5, 20, 100
_HIGHEST_LOG, _HIGHEST_CODE, _LAST_CYCLES = 45, 10, (35, 40, 45, 50)
_CYCLES = re.compile(r"(?<![a-z])c[tq](?![a-z])", re.IGNORECASE)
_CLINICAL = re.compile(r"^(age|bmi|sex|gender|weight|height)([ _.(].{0,12})?$", re.IGNORECASE | re.MULTILINE)


def of_assay(names: Iterable[str]) -> np.ndarray:
    """False for a column such as age, which stands among the measurements but is not one of their kind."""
    return np.array([not _CLINICAL.match(name) for name in names], dtype=bool)


def layer_kinds(schema: Schema) -> dict[int, str]:
    """The kind of each layer that has columns here, by its number. It is empty for a table of one file."""
    numbers = [] if schema.layer_of is None else np.unique(schema.layer_of).tolist()
    return {number: schema.layers[number].values or "plain" for number in numbers if number >= 0}


def kind_of(table: Table) -> str:
    """What the table's measurements are: as its schema says, or else as they look."""
    schema = table.schema
    if len(layers := layer_kinds(schema)) > 1:  # Several layers are not parts of one whole.
        kinds = {"amounts" if kind in AMOUNTS else kind for kind in layers.values()}
        return kinds.pop() if len(kinds) == 1 else "plain"
    return schema.value_kind or decide_kind(table.values, schema.names, np.flatnonzero(schema.is_measured))


def with_kind(schema: Schema, kind: str) -> Schema:
    """The schema of columns whose measurements are all of this kind."""
    if all(layer.values == kind for layer in schema.layers):
        return schema
    return replace(schema, layers=tuple(Layer(layer.name, kind) for layer in schema.layers))


def sample_of(values: np.ndarray, columns: np.ndarray, most: int = _SAMPLED_COLUMNS) -> np.ndarray:
    """Some rows of those of the `columns` that vary, in runs of neighbours so that spectra stay smooth."""
    stride = max(-(-len(columns) // most), 1)
    columns = columns[np.arange(len(columns)) // 20 % stride == 0]
    if len(values) <= _SAMPLED_ROWS:
        some = values[:, columns]
    else:
        some = values[np.ix_(np.linspace(0, len(values) - 1, _SAMPLED_ROWS).astype(np.intp), columns)]
    return some[:, np.fmax.reduce(some, initial=-np.inf) > np.fmin.reduce(some, initial=np.inf)]


def filled(values: np.ndarray) -> np.ndarray:
    """With each column's mean in its blanks, which leaves its range alone. An empty column gets zeros."""
    if not (is_blank := np.isnan(values)).any():
        return values
    means = values.sum(axis=0, where=~is_blank) / np.maximum((~is_blank).sum(axis=0), 1)
    return np.where(is_blank, means, values)


def _skewness(values: np.ndarray) -> np.ndarray:
    scores = values - values.mean(axis=0)
    scores /= np.maximum(np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(values)), 1e-300)
    return np.einsum("ij,ij,ij->j", scores, scores, scores) / len(values)


def is_spectrum(some: np.ndarray) -> bool:
    """Whether a sample has many columns, most of which rise and fall with their neighbour."""
    if some.shape[1] < _FEWEST_OF_ASSAY:
        return False
    centred = (some := filled(some)) - some.sum(axis=0) / len(some)
    lengths = np.sqrt(np.vecdot(centred.T, centred.T))
    is_close = np.vecdot(centred.T[1:], centred.T[:-1]) > 0.8 * lengths[1:] * lengths[:-1]
    return bool(2 * np.count_nonzero(is_close) > len(is_close))


def are_spectra(values: np.ndarray, columns: np.ndarray, most: int = _SAMPLED_COLUMNS) -> bool:
    """Whether these `columns` are points along a curve, judged from at `most` so many of them."""
    return is_spectrum(sample_of(values, columns, most))


def level_of_blanks(some: np.ndarray) -> float:
    """How far the blanks of a sample lean to its high columns, in standard errors; negative for the low."""
    blanks = np.isnan(some).mean(axis=0)
    if not len(blanks) or not blanks.std():
        return 0.0
    ranks = np.nanmean(some, axis=0).argsort().argsort()
    return float(np.corrcoef(ranks, np.sqrt(blanks))[0, 1] * np.sqrt(len(blanks) - 1))


def decide_kind(
    values: np.ndarray, names: np.ndarray, columns: np.ndarray, has_non_detects: bool = False
) -> str:
    """One of `KINDS`, for these `columns` as a whole. With `has_non_detects`, blanks were words like "ND".

    >>> amounts, names = np.random.default_rng(0).lognormal(5, 1, (30, 40)), np.array(["gene"] * 40)
    >>> [decide_kind(one, names, np.arange(40)) for one in (amounts, amounts.round(), np.log(amounts))]
    ['amounts', 'counts', 'logs']
    """
    if len(columns) <= _SAMPLED_COLUMNS:  # Among more, a few strangers change nothing.
        columns = columns[of_assay(names[columns])]
    if not (some := sample_of(values, columns)).size or np.nanmax(np.abs(some)) > 1e100:
        return "plain"
    complete = filled(some)
    mean, highest = complete.mean(axis=0), complete.max(axis=0)
    spread = some.std(axis=0) if complete is some else np.nanstd(some, axis=0)
    is_whole, is_wide = ~(some > np.floor(some)).any(axis=0), len(mean) >= _FEWEST_OF_ASSAY
    # Genes that many samples lack stand at the last cycle, and so vary more.
    is_capped = highest.max() in _LAST_CYCLES and (some == highest.max()).mean() > 0.1
    is_even = np.median(spread / mean.clip(1)) < (0.4 if is_capped else 0.25)
    if not is_whole.all() and highest.max() <= 50 and np.median(mean) > 15 and is_even:
        is_named = np.mean([bool(_CYCLES.search(name)) for name in names[columns[:50]]]) > 0.5
        has_last = highest.max() in _LAST_CYCLES and (some == highest.max()).sum() > 2
        # Logs of intensities have the same range, but it is their low values that go undetected.
        if is_named or has_last or level_of_blanks(some) > (-2 if has_non_detects else 3):
            return "ct"
    is_positive = (complete.min(axis=0) >= 0).mean() >= 0.95
    # Dilution and depth also move neighbours together, but leave no smooth curve of means.
    is_curve = is_spectrum(some) and np.median(np.abs(np.diff(mean))) < 0.2 * np.median(
        np.abs(mean - np.median(mean))
    )
    if is_positive and is_wide and not is_curve and _are_counts(complete):
        return "counts"
    if (is_whole & (highest <= _HIGHEST_CODE)).mean() > 0.5:
        return "plain"
    for kind in ("log2", "ln", "log10") if is_positive and not is_whole.all() else ():
        # Logs of counts, such as log2(count + 1), give their base away.
        undone = np.exp2(some[(some > 0) & (some * DOUBLINGS[kind] < 5)] * DOUBLINGS[kind])
        if (np.abs(undone - undone.round()) < 0.05).all() and len(np.unique(undone.round())) >= 10:
            return kind
    if is_positive and len(mean) >= _FEWEST_AMOUNTS and _are_amounts(complete, mean, spread, is_curve):
        return "shares" if _have_one_total(values, names, columns) else "amounts"
    low, middle, high = np.quantile(spread, [0.1, 0.5, 0.9])
    has_levels = mean.std() > middle or np.median(mean) > 2 * middle  # Unlike standardised columns.
    is_in_range = 1 < np.quantile(np.abs(complete).max(axis=0), 0.95) <= _HIGHEST_LOG
    is_log = is_wide and has_levels and is_in_range and high < 20 * low and is_whole.mean() < 0.5
    return "logs" if is_log and not is_curve else "plain"


def _are_counts(some: np.ndarray) -> bool:
    """Whole numbers from small to large, which vary as much as Poisson's and have no ceiling as pixels do."""
    small, highest, mean = some[(some > 0) & (some <= 50)], some.max(axis=0), some.mean(axis=0)
    # Estimated counts have fractions where reads fit several genes.
    is_wide = len(mean) >= _FEWEST_GENES
    is_whole = (some == np.floor(some)).mean() > 0.98 or (
        is_wide and len(small) > some.size / 50 and (small == np.floor(small)).mean() > 0.5
    )
    if (
        not (is_whole and len(small) > np.count_nonzero(some) / 20)  # Peak heights are whole too, but large.
        or (highest > 20).sum() < 10
        or (highest > 0.95 * highest.max()).mean() > 0.1
    ):
        return False
    # A narrow table of whole numbers is more often a form, whose ticks and scores vary less.
    is_spread = some.var(axis=0) > mean * (0.5 if is_wide else 0.8)
    return bool(is_spread.mean() > (0.7 if is_wide else 0.8) and _skewness(some).mean() > 0)


def _are_amounts(some: np.ndarray, mean: np.ndarray, spread: np.ndarray, is_curve: bool) -> bool:
    """Whether the higher columns are skewed, or spread in step with their level. Logs' low ones may be."""
    upper = np.flatnonzero((mean >= np.median(mean)) & (mean > 0))
    skewness = np.median(_skewness(some[:, upper]))
    is_large = np.median(some[:, upper].max(axis=0)) > _HIGHEST_LOG
    if is_curve and not is_large:  # Absorbances, say.
        return False
    top = upper[mean[upper] >= np.quantile(mean[upper], 0.6)]
    is_loose = is_large or np.median(spread[top] / mean[top]) > 0.18
    if is_loose and skewness > 0.5 * min(1, len(some) / 30):
        return True
    if len(mean) < _FEWEST_OF_ASSAY or len(rest := np.setdiff1d(upper, top)) == 0:
        return False
    rise, widening = (np.log(np.median(one[top]) / np.median(one[rest])) for one in (mean, spread))
    return bool(rise > (0.2 if is_large else 0.6) and widening > 0.6 * rise)


def _have_one_total(values: np.ndarray, names: np.ndarray, columns: np.ndarray) -> bool:
    """Whether the rows sum to the same, or to nearly 1 or 100 as they do once rare parts are left out."""
    rows = values[:: -(-len(values) // _SUMMED_ROWS)]
    totals = np.nansum(rows[:, columns[of_assay(names[columns])]], axis=1)
    low, middle, high = np.quantile(totals, [0.1, 0.5, 1])
    is_capped = any(0.9 * whole < middle and high < 1.005 * whole for whole in (1, 100, 1e6))
    return bool(is_capped or high < 1.005 * low)
