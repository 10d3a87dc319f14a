"""A tree as printed lines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from siftvote.report.section import Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.learners.c45 import C45
    from siftvote.learners.chaid.base import BaseCHAID
    from siftvote.report.run import Run


_MOST_PRINTED_LINES = 60


@view("C45", "result", ["tree.txt"])
@view("BaseCHAID", "result", ["tree.txt"])
def printed_tree(tree: C45 | BaseCHAID, run: Run) -> Section:
    text = tree.to_text()
    printed = ["", "The tree, with training counts:", text] if text.count("\n") < _MOST_PRINTED_LINES else []
    return Section(printed=printed, files={"tree.txt": text})
