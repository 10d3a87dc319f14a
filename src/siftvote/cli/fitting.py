"""Fitting a recipe on all rows with an honest figure beside it, and what each kind of model has to show."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from siftvote.cli import terminal
from siftvote.cli.job import DEFAULT_FOLDS, Job
from siftvote.cli.predictions import prediction_table
from siftvote.core.errors import SiftvoteError
from siftvote.estimators.nesting import fit_nested
from siftvote.estimators.parts import used_columns
from siftvote.store.files import save
from siftvote.validation.evaluation import by_subject, evaluate
from siftvote.validation.out_of_bag import evaluate_vote, vote_importance
from siftvote.validation.regression import evaluate_regressor

_SQL_COMMENT = "-- A missing value must be NULL, and not a code such as 99 or a word such as NA.\n"


def fit_and_judge(job: Job, model: Any, folds: int | None, repeats: int) -> None:
    """The SVM ensemble and `auto` judge themselves unless folds are asked for. The rest get folds."""
    run, data = job.run, job.run.data
    judges_itself = folds is None and repeats == 1
    if is_regressor(model):
        scores = evaluate_regressor(model, **job.study, cv=folds or DEFAULT_FOLDS, n_repeats=repeats)
        job.summary |= scores
        method = f"{folds or DEFAULT_FOLDS}-fold cross-validation{by_subject(data.groups)}"
        run.findings.append(
            f"Held-out R² is {scores['r2']:.3f}. The root mean squared error is {scores['rmse']:.4g}, "
            f"against {scores['baseline_rmse']:.4g} from always predicting the mean. Measured by {method}."
        )
        run.steps.append(f"Performance was measured by {method}.")
    elif judges_itself and hasattr(model, "fit_evaluate") and model.plan is None:
        terminal.say(f"Racing candidates for up to {model.time_budget:g} seconds.")
        run.evaluation = model.fit_evaluate(data.X, data.y, data.groups, data.weights, data.ids)
        return
    elif judges_itself and run.recipe == "svm-ensemble":
        model.fit(data.X, data.y, data.groups, data.weights, data.ids)
        run.evaluation = evaluate_vote(model, data.groups, run.seed)
        run.importance = vote_importance(model, **job.study)
        job.files["hardest_samples.csv"] = model.hardest_samples()
        return
    else:
        run.evaluation = evaluate(
            model, **job.study, cv=folds or DEFAULT_FOLDS, n_repeats=repeats, ids=data.ids, importance=True
        )
        run.importance = run.evaluation.importance
    if run.recipe == "svm-ensemble":
        model.fit(data.X, data.y, data.groups, data.weights, data.ids)
    else:
        fit_nested(model, data.X, data.y, data.groups, data.weights)


def add_model_outputs(job: Job) -> None:
    model, data = job.run.model, job.run.data
    job.files["model.siftvote"] = partial(
        save, model, about={"reading": data.reading, "recipe": job.run.recipe}
    )
    if data.unlabelled is not None:
        try:
            job.files["unlabelled_predictions.csv"] = prediction_table(model, data.unlabelled)
        except SiftvoteError as error:  # The run's work must not be lost to these rows.
            job.lines.append(f"The unlabelled rows have no predictions: {error}")
    if hasattr(model, "schema_") and len(used := used_columns(model, model.schema_)) < model.n_features_in_:
        job.summary["selected_features"] = model.schema_.names[used]
        job.files["selected_features.csv"] = pd.DataFrame({"feature": model.schema_.names[used]})
        job.lines.append(f"The model uses {len(used):,} of {model.n_features_in_:,} features.")
    part = model
    while part is not None:
        for attribute, add in _OUTPUTS.items():
            if hasattr(part, attribute):
                add(job, part)
        part = getattr(part, "estimator_", None)


def _add_members(job: Job, model: Any) -> None:
    members = model.member_table()
    job.summary |= {
        "n_members": len(members),
        "mean_member_accuracy": members["test_accuracy"].mean(),
        "mean_member_training_accuracy": members["train_accuracy"].mean(),
    }
    job.lines.append(
        f"The {len(members)} members' own mean held-out accuracy is {members['test_accuracy'].mean():.1%}."
    )
    job.files["members.csv"] = members.reset_index()
    by_member = {number: model.member_predictions(number) for number in members.index}
    job.files["member_predictions.csv"] = pd.concat(by_member, names=["member"]).reset_index("member")


def _add_boosting(job: Job, model: Any) -> None:
    job.summary |= {"n_rounds": model.n_rounds_, "stop_reason": model.stop_reason_}
    job.lines.append(f"Boosting rounds built: {model.n_rounds_} ({model.stop_reason_}).")


def _add_suspects(job: Job, model: Any) -> None:
    rows, data = model.suspect_rows_, job.run.data
    suspects = {
        "id": data.ids[rows],
        "label": np.asarray(data.y)[rows],
        "emphasis": model.row_emphasis_[rows],
    }
    job.files["suspect_samples.csv"] = pd.DataFrame(suspects)


def _add_printed_tree(job: Job, tree: Any) -> None:
    job.files["tree.txt"] = text = tree.to_text()
    if text.count("\n") < 60:
        job.lines += ["", "The tree, with training counts:", text]


def _add_chaid(job: Job, tree: Any) -> None:
    job.files |= {
        "tree_rules.txt": "\n".join(tree.rules()),
        "tree.sql": _SQL_COMMENT + tree.to_sql(codes=job.run.data.reading["codes"]),
        "tree_nodes.csv": tree.nodes(),
        "tree_gains.csv": tree.gains(),
    }


def _add_plan(job: Job, model: Any) -> None:
    job.summary["plan"] = model.plan_
    job.files |= {"plan.json": terminal.as_json(model.plan_), "leaderboard.csv": model.leaderboard_}
    job.run.findings.append(model.explain())


def _add_filters(job: Job, model: Any) -> None:
    job.files["selected_features.csv"] = pd.DataFrame({"feature": model.selected_names_})


_OUTPUTS = {
    "member_table": _add_members,
    "stop_reason_": _add_boosting,
    "suspect_rows_": _add_suspects,
    "to_text": _add_printed_tree,
    "to_sql": _add_chaid,
    "plan_": _add_plan,
    "selected_names_": _add_filters,
}
