"""Which features a model uses, and the search for them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import count
from siftvote.estimators.parts import parts_of, used_columns
from siftvote.report import selection_plots
from siftvote.report.section import PageTable, Plot, Section, first_of
from siftvote.report.selection_plots import MOST_FEATURES
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.ensembles.subspace import SubspaceEnsemble
    from siftvote.estimators.base import TableEstimator
    from siftvote.report.run import Run
    from siftvote.selection.genetic import GeneticSelector


_MOST_NAMES = 50


@view("TableEstimator", "features", ["selected_features.csv"])
def used_features(model: TableEstimator, run: Run) -> Section | None:
    from siftvote.selection.panel.base import BasePanel

    if model is not run.model or np.ndim(run.data.X) != 2 or parts_of(model, BasePanel):
        return None
    names = model.schema_.names
    if len(used := names[used_columns(model, names)]) == len(names):
        return None
    line = f"uses {len(used):,} of {len(names):,} features"
    listed = (
        f"{'; '.join(map(run.data.reading.label, used[:_MOST_NAMES]))}.{first_of(_MOST_NAMES, len(used))}"
    )
    return Section(
        "Selected features",
        [f"Fitted on all samples, the model {line}: {listed}"],
        printed=[f"The model {line}."],
        summary={"selected_features": used},
        files={"selected_features.csv": pd.DataFrame({"feature": used})},
    )


@view("GeneticSelector", "machinery")
def search(selector: GeneticSelector, run: Run, whose: str = "The") -> Section:
    text = (
        f"{whose} genetic search scored {count(selector.n_evaluations_, 'subset')} "
        f"in {count(selector.n_generations_, 'generation')}."
    )
    caption = "The search's own score. It is a training figure, not an accuracy to report."
    plot = Plot("search", caption, partial(selection_plots.plot_search, selector), left=0.85)
    return Section("The search for features", [text], [plot])


@view("SubspaceEnsemble", "machinery")
def subspaces(model: SubspaceEnsemble, run: Run) -> Section:
    from siftvote.selection.genetic import GeneticSelector

    searches = parts_of(model.first_selector_, GeneticSelector)
    section = search(searches[0], run, "The first member's") if searches else Section("The members' features")
    names, shares = model.schema_.names, model.selection_frequency_
    order = np.argsort(-shares, kind="stable")
    rows = [[str(names[j]), f"{shares[j]:.0%}"] for j in order[:MOST_FEATURES] if shares[j]]
    section.tables.append(PageTable("The features that most members chose.", ["Feature", "Members"], rows))
    return section
