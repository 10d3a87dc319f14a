"""The recipe `panel`."""

from typing import Any

from sklearn.base import BaseEstimator

from siftvote.recipes.catalog import selector
from siftvote.selection.panel.estimator import Panel


def panel(
    *,
    select: str | BaseEstimator | None = None,
    max_features: int | None = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> Panel:
    chosen = None if select is None else selector(select, max_features, options.get("random_state"), n_jobs)
    return Panel(max_features, select=chosen, **options)
