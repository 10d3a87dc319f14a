"""A permutation test."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import count
from siftvote.report import ensemble_plots
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.validation.permutation import PermutationResult

_STAND_IN = (
    "The stand-in finds a real difference about as often as the whole ensemble does. Its score of {score} is "
    "the best of several, as on every shuffle, so it serves this test and is not the model's. To shuffle the "
    "whole ensemble, run permute with `members`."
)


def _answer(found: PermutationResult) -> list[str]:
    metric, n_shuffles = found.measure, len(found.null_scores)
    if found.p_value <= 0.05:
        verdict = "so chance is unlikely to explain the result"
    elif found.n_permutations < 19:
        verdict = "but so few shuffles cannot give p = 0.05 or less"
    else:
        verdict = "so chance could explain the result"
    shuffles = f"{count(n_shuffles, 'shuffle')} of the labels"
    if found.is_stand_in:  # Its score, beside the model's, would be taken for the model's.
        line = f"The test scored a quick stand-in for the ensemble on {shuffles}."
    else:
        line = (
            f"In the test, held-out {metric.title} is {metric.format(found.score)}, against a median of "
            f"{metric.format(found.five_numbers['median'])} on {shuffles}."
        )
    if found.stopped_early:
        line += " The test stopped early, once p could not reach 0.05."
    elif np.isclose(found.p_value * (n_shuffles + 1), 1):
        line += " No shuffle did as well, so p is the smallest that this many can give."
    return [f"The permutation test gives p = {found.p_value:.2g}, {verdict}.", line]


@view("PermutationResult", "checks", ["null_scores.csv"])
def permutation(found: PermutationResult, run: Run) -> Section:
    metric, five = found.measure, found.five_numbers
    where = found.shuffled if found.shuffled.startswith("within") else f"among {found.shuffled}"
    tested = (
        f"Significance was tested by shuffling the labels {where} "
        f"{count(len(found.null_scores), 'time')}, "
        f"each time scoring {metric.title} by {found.method}"
        + (", with Besag and Clifford's early stopping." if found.stopped_early else ".")
    )
    caption = "Scores on shuffled labels, against the true ones."
    if run.evaluation:
        what = "a quicker model" if found.is_stand_in else "its own folds"
        caption += f" The test scores {what}, so its {metric.format(found.score)} is not for quoting."
    header = [name.replace("_", " ").capitalize() for name in five]
    details = {name: value for name, value in vars(found).items() if name != "model_text"}
    return Section(
        "Permutation test",
        [tested, *[_STAND_IN.format(score=metric.format(found.score))] * found.is_stand_in],
        [Plot("null", caption, partial(ensemble_plots.plot_null, found))],
        [
            PageTable(
                "Scores on shuffled labels.",
                header,
                [[metric.format(round(one, 12) + 0) for one in five.values()]],
                0,
            )
        ],
        answer=_answer(found),
        n_opening=1 if run.evaluation else 2,
        methods=[tested],
        summary={
            "p_value": found.p_value,
            "permutation_test": details | {"five_numbers": five, "stopped_early": found.stopped_early},
        },
        files={
            "null_scores.csv": pd.DataFrame({found.metric: found.null_scores, "seconds": found.run_seconds})
        },
    )
