"""Boosting's rounds, and the rows that it stressed most."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.report.section import Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.ensembles.adaboost_svm.classifier import AdaBoostSVM
    from siftvote.ensembles.boosting import AdaBoostM1
    from siftvote.report.run import Run


@view("AdaBoostSVM", "machinery")
@view("AdaBoostM1", "machinery")
def rounds(model: AdaBoostM1 | AdaBoostSVM, run: Run) -> Section:
    return Section(
        printed=[f"Boosting rounds built: {model.n_rounds_} ({model.stop_reason_})."],
        summary={"n_rounds": model.n_rounds_, "stop_reason": model.stop_reason_},
    )


@view("AdaBoostM1", "machinery", ["suspect_samples.csv"])
def suspects(model: AdaBoostM1, run: Run) -> Section | None:
    rows, data = model.suspect_rows_, run.data
    if len(model.row_emphasis_) != len(data):
        return None
    table = {"id": data.ids[rows], "label": np.asarray(data.y)[rows], "emphasis": model.row_emphasis_[rows]}
    return Section(files={"suspect_samples.csv": pd.DataFrame(table)})
