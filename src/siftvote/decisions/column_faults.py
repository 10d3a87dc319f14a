"""Columns of a new file that would make every prediction wrong: wholly blank, or on another scale."""

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.data.table import Table, as_table
from siftvote.decisions.columns import ColumnProfile
from siftvote.decisions.explanations import outputs
from siftvote.decisions.familiarity import Familiarity

# Columns matter from this share of the model, or this mean change in its probabilities.
_MATTERS = 0.05
_BY_CHANCE = 1e-3
# Rows this many times the cut-off away are no shifted cohort.
_JUNK = 10
_FEWEST_ROWS, _MOST_CELLS = 100, 1_000_000


def spread_sample(rows: Rows) -> Rows:
    """Evenly spaced rows, enough to judge a column by."""
    return rows.take(slice(None, None, 1 + len(rows) // max(_FEWEST_ROWS, _MOST_CELLS // rows.shape[1])))


def _named(profile: ColumnProfile, columns: np.ndarray) -> tuple[str, int]:
    """The subject of a sentence, and the most influential of these columns."""
    columns = columns[np.argsort(-profile.influence[columns], kind="stable")]
    names = listing(profile.schema.names[columns])
    return f"The columns {names} are" if len(columns) > 1 else f"The column {names} is", int(columns[0])


def _blank(rows: Rows, some: Table, profile: ColumnProfile) -> str | None:
    is_suspect = np.isnan(some.values).all(axis=0) & (profile.blank_rate ** len(rows) < _BY_CHANCE)
    if profile.influence[is_suspect].sum() < _MATTERS:
        return None
    suspects = np.flatnonzero(is_suspect & (profile.influence > 0))
    columns = suspects[np.isnan(as_table(rows, profile.schema.select(suspects)).values).all(axis=0)]
    if profile.influence[columns].sum() < _MATTERS:
        return None
    unseen = ", or in categories that training never saw," * bool(profile.schema.kinds[columns].any())
    return f"{_named(profile, columns)[0]} blank{unseen} in every row, and the model depends on that."


def _is_junk(some: Table, factors: np.ndarray, profile: ColumnProfile, familiarity: Familiarity) -> bool:
    """Whether the rows stay strange once rescaled. Then no change of unit explains them, and they get flags.

    Where most columns are off, a factor for each brings anything near, so the rows must then be familiar.
    """
    is_off = factors != 1
    is_general = 2 * is_off.sum() > np.count_nonzero((profile.size > 0) & (profile.influence > 0)) > 2
    common = np.where(profile.size > 0, 10 ** np.median(np.log10(factors[is_off])).round(), 1)
    as_given, each_mended, all_mended = (
        np.median(familiarity.strangeness(some.with_values(some.values / divisors)))
        for divisors in (1, factors, common)
    )
    is_flat = np.isinf(as_given) and np.isinf(all_mended)
    return bool(is_flat or (each_mended > (1 if is_general else _JUNK) and all_mended > _JUNK))


def _moves_predictions(model: BaseEstimator, table: Table, factors: np.ndarray) -> bool:
    given, mended = outputs(model, table), outputs(model, table.with_values(table.values / factors))
    unit = 2 if given.shape[1] > 1 else mended.std()
    return bool(np.abs(given - mended).sum(axis=1).mean() > _MATTERS * unit)


def _off_scale(
    model: BaseEstimator, rows: Rows, some: Table, profile: ColumnProfile, familiarity: Familiarity
) -> str | None:
    factors = profile.scale_factors(some)
    if not len(columns := np.flatnonzero(factors != 1)) or _is_junk(some, factors, profile, familiarity):
        return None
    is_key = profile.influence[columns].max() >= _MATTERS
    if not (is_key or _moves_predictions(model, as_table(rows, profile.schema), factors)):
        return None
    subject, first = _named(profile, columns)
    which = "its values are" if len(columns) == 1 else "the first has values"
    size = float(profile.size[first])
    return (
        f"{subject} on another scale than in training: {which} near {factors[first] * size:.3g}, "
        f"against {size:.3g}."
    )


def column_faults(
    model: BaseEstimator, rows: Rows, profile: ColumnProfile, familiarity: Familiarity
) -> list[str]:
    """One sentence for each kind of fault in the columns that matter to the model."""
    some = as_table(spread_sample(rows), profile.schema)
    faults = _blank(rows, some, profile), _off_scale(model, rows, some, profile, familiarity)
    return [fault for fault in faults if fault]
