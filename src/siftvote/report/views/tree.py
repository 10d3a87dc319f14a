"""A CHAID tree: its drawing, rules, tables and SQL."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from siftvote.core.text import count
from siftvote.design.corrections import Correction
from siftvote.estimators.parts import Part, parts_of
from siftvote.report.section import Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    import pandas as pd

    from siftvote.learners.chaid.base import BaseCHAID
    from siftvote.report.run import Run


_MOST_RULES = 60
_NOT_RAW = "The tree's rules and SQL are about the corrected values. For raw ones, use siftvote predict."
_SQL_COMMENT = """\
-- Use as: SELECT id, <all that follows> AS predicted FROM your_table
-- A missing value must be NULL, and not a word such as NA or a code that the training file did not declare.
"""


def _gains(model: BaseCHAID, positive: object) -> pd.DataFrame:
    """Those of the class of interest come first."""
    gains = model.gains()
    if positive is None:
        return gains
    return gains.iloc[(gains["class"].astype(str) != str(positive)).argsort(kind="stable")]


@view("BaseCHAID", "result", ["tree_rules.txt", "tree.sql", "tree_nodes.csv", "tree_gains.csv"])
def tree(part: BaseCHAID, run: Run) -> Section:
    from siftvote.recipes.trees import fitted_tree
    from siftvote.report.tree_plot import COLOURS, positive_class

    model = fitted_tree(run.model) or part
    positive = positive_class(model, run.positive)
    rules, drawing = model.rules(), model.drawing(positive)
    more = [f"And {count(len(rules) - _MOST_RULES, 'more rule')}."] if len(rules) > _MOST_RULES else []
    caption = "The tree grown on all samples, with one rule per leaf below. Its shares are training figures."
    is_corrected = run.result(Correction) or any(one.actions() for one in parts_of(run.model, Part))
    return Section(
        "The tree",
        cautions=[_NOT_RAW] if is_corrected else [],
        plots=[Plot("tree", caption, partial(drawing.draw, colours=COLOURS), *drawing.size(), 0, 0, 0, 0)],
        items=rules[:_MOST_RULES] + more,
        files={
            "tree_rules.txt": "\n".join(rules),
            "tree.sql": lambda: _SQL_COMMENT + model.sql_columns(target=positive, dialect=run.dialect),
            "tree_nodes.csv": model.nodes,
            "tree_gains.csv": partial(_gains, model, positive),
        },
    )
