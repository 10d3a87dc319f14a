"""The filters that a model selected."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.report.section import Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.recipes.images import AdaAdaSVM
    from siftvote.report.run import Run


@view("AdaAdaSVM", 72, ["selected_features.csv"])
def filters(model: AdaAdaSVM, run: Run) -> Section:
    from siftvote.report.filter_plot import plot_filters

    section = Section(
        "Selected filters", files={"selected_features.csv": pd.DataFrame({"feature": model.selected_names_})}
    )
    if model.banks_:
        height = float(np.clip(2.3 * (model.size_[0] / model.size_[1] + 0.22), 1.5, 7))
        caption = "Where the filters look, then the first of them. Red is a positive weight, blue negative."
        section.plots.append(
            Plot("filters", caption, partial(plot_filters, model), 7.2, height, 0.1, 0.1, 0.4, 0.1)
        )
    return section
