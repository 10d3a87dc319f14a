"""Which columns move together."""

import numpy as np

from siftvote.data.schema import NOMINAL, Schema
from siftvote.data.table import Table
from siftvote.preprocessing.preparation import Preparation


def correlations(table: Table, columns: np.ndarray) -> np.ndarray:
    """Pearson's r of each of `columns` with every column, after logs of the skewed ones.

    It is 0 for a constant column, and for a nominal one of three or more categories.
    """
    schema = table.schema
    numbers = table.with_values(table.values, Schema.numeric(table.shape[1]))
    scores = Preparation(log="auto", scale="centre").fit_table(numbers).transform_table(numbers).values
    lengths = np.sqrt(np.einsum("ij,ij->j", scores, scores))
    lengths[(np.ptp(scores, axis=0) == 0) | ((schema.kinds == NOMINAL) & (schema.n_levels > 2))] = np.inf
    found = (scores[:, columns] / lengths[columns]).T @ scores
    return np.divide(found, lengths, out=found)
