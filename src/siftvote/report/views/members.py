"""The members of an SVM ensemble."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from siftvote.core.text import count
from siftvote.report import ensemble_plots
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.ensembles.svm.ensemble import SVMEnsemble
    from siftvote.report.run import Run


def _member_predictions(model: SVMEnsemble) -> pd.DataFrame:
    by_member = {number: model.member_predictions(number) for number in range(len(model.members_))}
    return pd.concat(by_member, names=["member"]).reset_index("member")


def _show_preparations(section: Section, model: SVMEnsemble) -> None:
    chosen = model.preparations()
    section.summary["preparations"] = chosen.drop(columns="description").to_dict("records")
    if chosen.empty:
        return
    commonest = chosen.groupby("description")["members"].sum().nlargest(1)
    section.printed.append(
        f"Each member chose its preparation; {commonest.iloc[0]} of {len(model.members_)} took "
        f"{commonest.index[0]}."
    )
    rows = [[one.description.capitalize(), one.weighting, str(one.members)] for one in chosen.itertuples()]
    caption = (
        "The preparation that members chose, each on its own training samples. A mild or strong weighting "
        "favours the features that separate the classes."
    )
    section.tables.append(PageTable(caption, ["Preparation", "Weighting of features", "Members"], rows, 2))


@view("SVMEnsemble", "machinery", ["members.csv", "member_predictions.csv"])
def members(model: SVMEnsemble, run: Run) -> Section:
    tuning = Plot(
        "tuning", "The gamma and C that each member chose.", partial(ensemble_plots.plot_tuning, model)
    )
    section = Section("The ensemble's members", plots=[tuning], summary={"n_members": len(model.members_)})
    section.text += [model.size_note_] if model.size_note_ else []
    _show_preparations(section, model)
    if ensemble_plots.has_step_in_front(run.model, model):
        return section
    held_out, training = model.test_accuracy_.mean(), model.train_accuracy_.mean()
    section.text.append(
        f"On their own, the {count(len(model.members_), 'member')} have a mean held-out accuracy of "
        f"{held_out:.1%}. Their mean training accuracy, which says nothing of new samples, is {training:.1%}."
    )
    section.printed.append(
        f"The {len(model.members_)} members' own mean held-out accuracy is {held_out:.1%}."
    )
    section.summary |= {"mean_member_accuracy": held_out, "mean_member_training_accuracy": training}
    section.files = {
        "members.csv": model.member_table().reset_index(),
        "member_predictions.csv": partial(_member_predictions, model),
    }
    section.plots[:0] = [
        Plot(
            "running_accuracy",
            "Mean accuracy as members are added. It should level off.",
            partial(ensemble_plots.plot_running_accuracy, model),
            is_spare=True,
        ),
        Plot(
            "accuracy_histogram",
            "Each member's accuracy on the third that it held out.",
            partial(ensemble_plots.plot_accuracy_histogram, model),
            is_spare=True,
        ),
    ]
    if (test := run.permutation) and test.metric == "accuracy" and not test.is_stand_in:
        draw = partial(ensemble_plots.plot_null_and_members, test, model)
        section.plots.append(
            Plot("null_and_members", "Single members on the true labels, beside the shuffles.", draw)
        )
    return section
