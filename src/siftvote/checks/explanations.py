"""Which columns pushed each prediction most."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from siftvote.checks.columns import ColumnProfile
from siftvote.checks.familiarity import leading_names
from siftvote.core.memory import blocks
from siftvote.core.parallel import counted
from siftvote.data.table import Table
from siftvote.estimators.answers import Answers
from siftvote.validation.importance import altered_copies
from siftvote.validation.outcome import Outcome


def pushes(
    ask: Callable[[Table], Answers], table: Table, profile: ColumnProfile, outcome: Outcome, given: Answers
) -> np.ndarray:
    """(rows, leading columns): the fall in `support` for what was `given`, were that cell typical."""
    columns = pd.Index(table.schema.names).get_indexer(profile.schema.names[profile.leading])
    changes = [
        (column, value)
        for column, values in zip(columns, profile.background.T, strict=True)
        for value in values
    ]
    support = np.concatenate(
        [
            outcome.support(ask(copies), given.take(rows))
            for part in counted(blocks(len(changes), table.values.size // 4), "Explanations")
            for copies, rows in altered_copies(table, changes[part])
        ]
    )
    typical = support.reshape(len(columns), -1, len(table)).mean(axis=1)
    return (outcome.support(ask(table), given) - typical).T.round(9)


def explanations(
    ask: Callable[[Table], Answers], table: Table, profile: ColumnProfile, outcome: Outcome, given: Answers
) -> np.ndarray:
    return leading_names(profile.schema.names[profile.leading], pushes(ask, table, profile, outcome, given))
