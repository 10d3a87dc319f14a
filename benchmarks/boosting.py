"""Boosted networks and C4.5 beside Weka. Run as `python benchmarks/boosting.py [speed|accuracy]`."""

import json
import subprocess
import sys
import warnings

import numpy as np
import weka
from common import SHARED, load_table, show, timed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import seeded_clone, stream
from siftvote.data.table import as_table
from siftvote.estimators.nesting import fit_nested
from siftvote.recipes.genetic import ga_boost

BOOSTED_MLP = ["weka.classifiers.meta.AdaBoostM1", "-W", "weka.classifiers.functions.MultilayerPerceptron"]
SELECTED_BOOSTED_MLP = [
    *("weka.classifiers.meta.AttributeSelectedClassifier", "-E", "weka.attributeSelection.CfsSubsetEval"),
    *("-S", "weka.attributeSelection.GeneticSearch", "-W", BOOSTED_MLP[0], "--", *BOOSTED_MLP[1:]),
]
LETTER_SAMPLE = 2000


def load(name, n_rows=None):
    """(table, labels, groups), parsed before any clock starts, as Weka's are."""
    X, y, groups = load_table(name)
    table, y = as_table(X), np.asarray(y)
    if n_rows:
        rows = stream(0).permutation(len(y))[:n_rows]
        table, y = table.take(rows), y[rows]
    return table, y, groups


def ten_folds(y, groups=None, repeats=1):
    return [split for seed in range(repeats) for split in Resampler(y, groups).splits(10, stream(seed))]


def held_out(model, table, y, splits, groups=None, training_labels=None):
    """Accuracy in percent on the splits' test rows, and the mean number of columns used."""
    labels = y if training_labels is None else training_labels
    right, kept = [], []
    for number, (train, test) in enumerate(splits):
        fitted = seeded_clone(model, stream(0, number))
        fit_nested(fitted, table.with_roles(subject=groups).take(train), labels[train])
        right.extend(fitted.predict(table.take(test)) == y[test])
        if hasattr(fitted, "subsets_"):
            kept.append(np.mean([len(columns) for columns in fitted.subsets_]))
        else:
            kept.append(getattr(fitted, "estimator_", fitted).n_features_in_)
    return 100 * np.mean(right), np.mean(kept)


def race(model, name, n_folds, peer, **options):
    table, y, _ = load(name)
    splits = ten_folds(y, repeats=5)[:n_folds]
    held_out(model, table, y, splits[:1])
    ours = timed(held_out, model, table, y, splits)
    theirs = weka.cross_validate(table, y, splits, *peer, timeout=600, **options)
    return {
        "Table": name,
        "Folds run": n_folds,
        "Weka CPU s": theirs.cpu,
        "Our CPU s": ours.cpu,
        "Speed-up": theirs.cpu / ours.cpu,
        "Weka %": 100 * theirs.accuracy,
        "Ours %": ours.result[0],
    }


def race_scikit_learn(name):
    table, y, _ = load(name)
    splits = ten_folds(y)[:3]
    peer = sv.Chain(sv.Preparation(), MLPClassifier())
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        held_out(clone(peer).set_params(estimator__max_iter=1), table, y, splits[:1])
        theirs, ours = (timed(held_out, model, table, y, splits) for model in (peer, sv.MLP()))
    return {
        "Table": name,
        "scikit-learn CPU s": theirs.cpu,
        "Our CPU s": ours.cpu,
        "Speed-up": theirs.cpu / ours.cpu,
        "scikit-learn %": theirs.result[0],
        "Ours %": ours.result[0],
    }


def speed():
    boosted = ga_boost(evaluator="none", ensemble="adaboost")
    # On a small table, one round of ten folds cannot tell accuracies apart.
    folds = {"labor": 50, "iris": 50, "glass": 50, "ionosphere": 5, "diabetes": 5, "vehicle": 5}
    show(
        "AdaBoost(MLP), 10 rounds, as ga-boost sets it",
        [race(boosted, *entry, BOOSTED_MLP) for entry in folds.items()],
    )
    folds = {"diabetes": 10, "vehicle": 10, "credit-g": 10, "soybean": 10, "arrhythmia": 10, "splice": 10}
    folds |= {"leukemia": 3, "letter": 3}
    rows = [race(sv.C45(), *entry, ["weka.classifiers.trees.J48"], warm_up=True) for entry in folds.items()]
    show("C4.5 beside J48 in a warm JVM", rows)
    rows = [race_scikit_learn(name) for name in ("ionosphere", "vehicle", "credit-g")]
    show("One network beside MLPClassifier, both at their defaults, 3 folds of 10", rows)


def weka_percent(table, y, splits, peer):
    try:
        return 100 * weka.cross_validate(table, y, splits, *peer, timeout=180).accuracy
    except subprocess.TimeoutExpired:
        return np.nan


def smaller_splits(name, y):
    """Splits on which Weka's networks finish in minutes, and what they are."""
    if name == "arrhythmia":
        return Resampler(y).splits(2, stream(0)), "2-fold CV"
    n_train = {"splice": 400, "letter": 900}[name]
    rows = np.random.default_rng(0).permutation(len(y))
    return [(np.sort(rows[:n_train]), np.sort(rows[n_train:]))], f"train on {n_train}, test on the rest"


def beside_weka(model, cross_validated):
    stored = json.loads((SHARED / "reference" / "weka_accuracy.json").read_text())["accuracy"]
    stored = {(entry["config"], entry["dataset"]): entry["weka_cv_pct"] for entry in stored}
    rows = []
    for name, ours in cross_validated.items():
        if ("AdaBoostM1(MLP)", name) in stored:
            how = "10-fold CV; Weka's stored figure, on its own folds"
            selected, whole = stored["ASC(GA+CFS,AdaBoostM1(MLP))", name], stored["AdaBoostM1(MLP)", name]
        else:
            table, y, _ = load(name)
            splits, how = smaller_splits(name, y)
            ours = held_out(model, table, y, splits)[0]
            selected = weka_percent(table, y, splits, SELECTED_BOOSTED_MLP)
            whole = np.nan if name == "arrhythmia" else weka_percent(table, y, splits, BOOSTED_MLP)
        rows.append((name, how, ours, selected, whole))
    figures = np.array([row[2:] for row in rows])
    gains = np.nanmean(figures[:, :1] - figures[:, 1:], axis=0)
    headings = ("Table", "Splits", "ga-boost %", "Weka GA + CFS + AdaBoost(MLP) %", "Weka AdaBoost(MLP) %")
    rows.append(("Our mean gain, points", "", "", *gains))
    show("ga-boost beside Weka (nan: not run)", [dict(zip(headings, row, strict=True)) for row in rows])


def accuracy():
    model = ga_boost(n_jobs=1)
    thesis_tables = ["labor", "iris", "vehicle", "ionosphere", "splice", "arrhythmia", "letter"]
    rows = []
    for name in [*thesis_tables, "colon", "srbct", "leukemia", "olive_oil_ftir"]:
        table, y, groups = load(name, LETTER_SAMPLE if name == "letter" else None)
        percent, kept = held_out(model, table, y, ten_folds(y, groups, repeats=3), groups)
        rows.append({"Table": name, "Rows": len(y), "Columns": table.shape[1], "Kept": kept, "%": percent})
    show("ga-boost, 3 x 10-fold CV", rows)
    beside_weka(model, {row["Table"]: row["%"] for row in rows if row["Table"] in thesis_tables})


if __name__ == "__main__":
    parts = {"speed": speed, "accuracy": accuracy}
    for part in sys.argv[1:] or parts:
        parts[part]()
