"""Everything that one command found, for the report to tell."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from siftvote.io.dataset import Dataset

if TYPE_CHECKING:
    from siftvote.validation.permutation import PermutationResult
    from siftvote.validation.results import Evaluation
    from siftvote.validation.stability import Stability


@dataclass(eq=False)
class Run:
    """A command's data and results. The report shows whatever is given.

    Attributes:
        command: the command line, as it can be typed again.
        recipe: the recipe's name.
        model: the model fitted on all rows. An unfitted one is still described in the methods.
        importance: a table like `Evaluation.importance`, if it comes from another evaluation.
        positive: the class of interest. By default, curves are drawn for the second of two classes.
        steps: sentences on preparation, for the methods paragraph.
        findings: more sentences for the opening answer.
    """

    command: str
    seed: int
    recipe: str | None
    data: Dataset
    evaluation: "Evaluation | None" = None
    model: Any = None
    permutation: "PermutationResult | None" = None
    selection: "Stability | None" = None
    importance: pd.DataFrame | None = None
    comparison: Any = None
    positive: Any = None
    steps: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
