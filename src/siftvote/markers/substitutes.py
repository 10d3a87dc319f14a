"""The features that could take a panel member's place."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from siftvote.markers.finding import Markers
from siftvote.selection.correlation import correlations

LEAST_CORRELATION, MOST_SUBSTITUTES = 0.7, 10


def substitutes(markers: Markers, members: Sequence[str], avoided: Sequence[str] = ()) -> pd.DataFrame:
    """`feature`, its substitute as `stand_in`, their `correlation`, and its own `q`, the closest first."""
    table = markers.tested.table
    names, subjects = pd.Index(table.schema.names), table.roles.subject
    n_subjects = len(table) if subjects is None else len(pd.unique(subjects))
    # Among many features and few subjects, some correlate well by chance. This is Bonferroni's bound.
    by_chance = np.tanh(-ndtri(0.025 / len(names)) / np.sqrt(max(n_subjects - 3, 1)))
    is_offered, q = ~names.isin([*members, *avoided]), markers.table.set_index("feature")["q"]
    known, rows = [name for name in members if name in names], []
    for member, r in zip(known, correlations(table, names.get_indexer(known)), strict=True):
        close = np.flatnonzero(is_offered & (np.abs(r) >= max(LEAST_CORRELATION, by_chance)))
        closest = close[np.argsort(-np.abs(r[close]), kind="stable")[:MOST_SUBSTITUTES]]
        rows += [(member, names[j], r[j], q[names[j]]) for j in closest]
    return pd.DataFrame(rows, columns=["feature", "stand_in", "correlation", "q"])
