"""Columns of a new file that would make every prediction wrong: wholly blank, or on another scale."""

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.checks.columns import MATTERS, SCALE_FACTOR, ColumnProfile
from siftvote.checks.familiarity import Familiarity
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table, as_table
from siftvote.estimators.parts import Part, parts_of

_BY_CHANCE, _FEW_ROWS = 1e-3, 10
# In multiples of the cut-off for unfamiliar rows.
_PLAUSIBLE = 2
_FEW_COLUMNS, _MANY_COLUMNS = 3, 50
# A column must have moved this many times as far as most others, on the log scale. Where few columns are
# out of bounds, the plain factor is always enough.
_STANDS_OUT, _PLAIN_FACTOR = 3, 50
_FEWEST_ROWS, _MOST_CELLS = 100, 1_000_000


def spread_sample(rows: Rows) -> Rows:
    """Evenly spaced rows, enough to judge a column by."""
    return rows.take(slice(None, None, 1 + len(rows) // max(_FEWEST_ROWS, _MOST_CELLS // rows.shape[1])))


def _named(profile: ColumnProfile, columns: np.ndarray) -> tuple[str, int]:
    """The subject of a sentence, and the most influential of these columns."""
    columns = columns[np.argsort(-profile.influence[columns], kind="stable")]
    names = listing(profile.schema.names[columns])
    return f"The columns {names} are" if len(columns) > 1 else f"The column {names} is", int(columns[0])


def _blank(model: BaseEstimator, rows: Rows, some: Table, profile: ColumnProfile) -> str | None:
    is_absent = np.asarray(some.lacks_layer().all(axis=0))
    is_spared = any(part.can_lack_layers for part in parts_of(model, Part))
    is_suspect = np.isnan(some.values).all(axis=0) & ~(is_absent & is_spared)
    is_suspect &= profile.blank_rate ** len(rows) < _BY_CHANCE
    # A few rows may well share one new category, which is read as a blank.
    is_suspect &= (profile.schema.kinds == NUMERIC) | (len(rows) > _FEW_ROWS)
    if profile.influence[is_suspect].sum() < MATTERS:
        return None
    suspects = np.flatnonzero(is_suspect & (profile.influence > 0))
    columns = suspects[np.isnan(as_table(rows, profile.schema.select(suspects)).values).all(axis=0)]
    if profile.influence[columns].sum() < MATTERS:
        return None
    if is_absent.any() and is_absent[columns].all():
        return f"{_named(profile, columns)[0]} of a layer that was not given, and the model needs it."
    unseen = ", or in categories that training never saw," * bool(profile.schema.kinds[columns].any())
    return f"{_named(profile, columns)[0]} blank{unseen} in every row, and the model depends on that."


def _changes_of_unit(some: Table, profile: ColumnProfile, familiarity: Familiarity) -> np.ndarray:
    """The factor of each column whose unit seems to have changed, and 1 for the others.

    In junk and in a shifted cohort, columns move by all manner of factors. A change of unit stands far
    out from the other columns, or is the same for most of them, and undoing it leaves plausible rows.
    """
    factors, is_off = profile.scales(some)
    is_off &= some.shape[1] < 3 or np.mean(np.ptp(some.values, axis=1) == 0) < 0.5  # Flat lines are junk.

    def strangeness(divisors: np.ndarray) -> float:
        return float(np.median(familiarity.strangeness(some.with_values(some.values / divisors))))

    if is_off.sum() > max(_FEW_COLUMNS, np.count_nonzero(factors > 0) / 2):
        common = np.median(factors[is_off])
        is_alike = np.median(np.abs(np.log(factors[is_off] / common))) < np.log(2)
        mended = (np.where(these, common, 1) for these in (is_off, profile.schema.kinds == NUMERIC))
        is_plausible = is_alike and min(map(strangeness, mended)) < _PLAUSIBLE
        return np.where(is_off & is_plausible, factors, 1)
    others = np.abs(np.log(factors[~is_off & (factors > 0)]))
    least = np.log(SCALE_FACTOR) + _STANDS_OUT * (np.quantile(others, 0.9) if len(others) else 0)
    is_off &= np.abs(np.log(factors)) > (
        least if is_off.sum() > _FEW_COLUMNS else min(least, np.log(_PLAIN_FACTOR))
    )
    found = np.where(is_off, factors, 1)
    is_alone = is_off.sum() == 1 and len(found) >= _MANY_COLUMNS  # Junk would not spare so many others.
    return found if is_alone or not is_off.any() or strangeness(found) < _PLAUSIBLE else np.ones(len(found))


def _moves_predictions(model: BaseEstimator, table: Table, factors: np.ndarray) -> bool:
    mended_table = table.with_values(table.values / factors)
    given, mended = (model.outcome_.ask(model, one, ranks_only=True).scores for one in (table, mended_table))
    unit = 2 if given.shape[1] > 1 else mended.std()
    return bool(np.abs(given - mended).sum(axis=1).mean() > MATTERS * unit)


def _off_scale(
    model: BaseEstimator, rows: Rows, some: Table, profile: ColumnProfile, familiarity: Familiarity
) -> str | None:
    factors = np.where(profile.influence > 0, _changes_of_unit(some, profile, familiarity), 1)
    if not len(columns := np.flatnonzero(factors != 1)):
        return None
    is_adjusted = any(part.looks_across_rows and part.steps() for part in parts_of(model, Part))
    is_key = profile.influence[columns].max() >= MATTERS and not is_adjusted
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
    faults = _blank(model, rows, some, profile), _off_scale(model, rows, some, profile, familiarity)
    return [fault for fault in faults if fault]
