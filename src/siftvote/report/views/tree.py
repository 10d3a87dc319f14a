"""A CHAID tree: its best segments, drawing, rules, tables and SQL."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING, Any

from siftvote.design.corrections import Correction
from siftvote.estimators.parts import Part, parts_of
from siftvote.outcomes.classes.evaluation import is_answer
from siftvote.report.section import Branch, PageTable, Plot, Section
from siftvote.report.views import view
from siftvote.report.views.answer import beats_chance

if TYPE_CHECKING:
    import pandas as pd

    from siftvote.learners.chaid.base import BaseCHAID
    from siftvote.learners.chaid.drawing import Drawing
    from siftvote.report.run import Run


_MOST_SEGMENTS, _MOST_LISTED = 8, 4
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


def _segments(model: Any, positive: object, run: Run) -> tuple[list[str], PageTable]:
    """The best leaves for the class of interest or for a number, or else the best one for each class."""
    gains = model.gains() if positive is None else model.gains(positive)
    if "class" in gains:
        gains = gains.sort_values(["lift", "n"], ascending=False)
        if positive is None:
            answers = model.classes_[is_answer(model.classes_, model.tree_.value[0])]
            gains = gains[gains["class"].isin(answers)].drop_duplicates("class")
    wording, lines, rows = model.wording(), [], []
    figures_of = cache(lambda label: model.drawing(label).outcomes)
    for leaf in gains.head(_MOST_SEGMENTS).to_dict("records"):
        rule, figures = wording.path(node := leaf["node"], _MOST_LISTED), figures_of(leaf.get("class"))
        rows.append([f"[{node}] {rule}", figures[node], f"{leaf['share']:.1%}", f"{leaf['lift']:.2f}"])
        lines.append(f"where {rule}: {figures[node]}, against {figures[0]} in all training rows.")
    caption = "The best segments, in the training rows. The file tree_gains.csv has them all."
    table = PageTable(caption, ["Segment", "Its rows", "Share of all", "Lift"], rows, 2)
    # Any tree has a best leaf, so it is no finding until the tree holds up on other rows.
    if len(lines) < 2 or not (run.evaluation and beats_chance(run.evaluation)):
        return [], table
    best = [f"The best segment is {lines[0]}"]
    return best + [f"The next is {lines[1]}"] * (len(model.tree_.leaves) > 2), table


def _outline(drawing: Drawing) -> list[Branch]:
    wording, tree, shares = drawing.wording, drawing.tree, drawing.bars.shares
    return [
        Branch(
            int(tree.depth[node]),
            f"[{node}] {wording.branch(node, brief=12)}: {drawing.outcomes[node]}",
            round(100 * shares[node].max()),
        )
        for node in tree.depth_first()
    ]


@view("BaseCHAID", "result", ["tree_rules.txt", "tree.sql", "tree_nodes.csv", "tree_gains.csv"])
def tree(part: BaseCHAID, run: Run) -> Section:
    from siftvote.recipes.trees import fitted_tree
    from siftvote.report.tree_plot import COLOURS, positive_class

    model = fitted_tree(run.model) or part
    positive = positive_class(model, run.positive)
    drawing, (best, segments) = model.drawing(positive), _segments(model, positive, run)
    caption = "The tree grown on all samples. Its figures are of the training rows."
    is_corrected = run.result(Correction) or any(one.actions() for one in parts_of(run.model, Part))
    return Section(
        "The tree",
        cautions=[_NOT_RAW] if is_corrected else [],
        plots=[Plot("tree", caption, partial(drawing.draw, colours=COLOURS), *drawing.size(), 0, 0, 0, 0)],
        tables=[segments],
        outline=_outline(drawing),
        foreword=best,
        files={
            "tree_rules.txt": "\n".join(model.rules()),
            "tree.sql": lambda: _SQL_COMMENT + model.sql_columns(target=positive, dialect=run.dialect),
            "tree_nodes.csv": model.nodes,
            "tree_gains.csv": partial(_gains, model, positive),
        },
    )
