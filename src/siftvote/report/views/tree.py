"""A CHAID tree: its drawing, rules, tables and SQL."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from siftvote.core.text import count
from siftvote.report.section import Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.learners.chaid import CHAID, CHAIDRegressor
    from siftvote.report.run import Run


_MOST_RULES = 60
_SQL_COMMENT = "-- A missing value must be NULL, and not a code such as 99 or a word such as NA.\n"


@view("BaseCHAID", 71, ["tree_rules.txt", "tree.sql", "tree_nodes.csv", "tree_gains.csv"])
def tree(model: CHAID | CHAIDRegressor, run: Run) -> Section:
    from siftvote.report.tree_plot import plot_tree, tree_size

    rules = model.rules()
    more = [f"And {count(len(rules) - _MOST_RULES, 'more rule')}."] if len(rules) > _MOST_RULES else []
    caption = "The tree grown on all samples, with one rule per leaf below. Its shares are training figures."
    width, height = tree_size(model)
    return Section(
        "The tree",
        plots=[Plot("tree", caption, partial(plot_tree, model), width, height, 0, 0, 0, 0)],
        items=rules[:_MOST_RULES] + more,
        files={
            "tree_rules.txt": "\n".join(rules),
            "tree.sql": lambda: _SQL_COMMENT + model.to_sql(codes=run.data.reading.codes),
            "tree_nodes.csv": model.nodes,
            "tree_gains.csv": model.gains,
        },
    )
