"""The recipe `auto` beside the default and tuned peers: held-out balanced accuracy, and its slowest fit.

    python benchmarks/auto.py [development] [held-back] [field] [--budgets 5 60] [--peers default SVC FLAML]

"field" is the reserved half of svm_field.py, with the first repeat of its folds. A full run takes half an
hour, so finished scores can be kept in --cache.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import svm_field
from common import load_table, show, take_rows, timed
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import siftvote as sv
from siftvote.core.resampling import Resampler

FLAML_SECONDS = 20
TUNING_ROWS = 1500
HALVES = {
    "development": "arrhythmia colon credit-g diabetes glass letter olive_oil_ftir soybean srbct vehicle",
    "held-back": "bank_marketing gastric_nmr ionosphere iris labor leukemia sonar splice titanic vote",
    "field": " ".join(svm_field.HALVES["reserved"]),
}


def tuned(model, grid, X, y, groups):
    """Search on at most 1,500 rows, by subject, then fit on all."""
    rng = np.random.default_rng(0)
    rows = Resampler(y).thinned(TUNING_ROWS, rng)
    folds = Resampler(y[rows], take_rows(groups, rows)).splits(3, rng)
    search = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=folds, refit=False, n_jobs=-1)
    return model.set_params(**search.fit(X[rows], y[rows]).best_params_).fit(X, y)


def svc(X, y, groups):
    grid = {"C": [0.3, 3, 30, 300], "gamma": np.array([1 / 64, 1 / 8, 1, 4]) / X.var(axis=0).sum()}
    return tuned(SVC(class_weight="balanced"), grid, X, y, groups)


def logistic(X, y, groups):
    return tuned(
        LogisticRegression(class_weight="balanced", max_iter=300), {"C": np.logspace(-3, 3, 7)}, X, y, groups
    )


def forest(X, y, groups):
    return RandomForestClassifier(300, class_weight="balanced", n_jobs=-1, random_state=0).fit(X, y)


def lightgbm(X, y, groups):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(class_weight="balanced", min_child_samples=min(20, len(X) // 10), verbosity=-1).fit(
        X, y
    )


def flaml(X, y, groups):
    from flaml import AutoML

    def loss(X_val, y_val, estimator, *_, **__):
        return 1 - balanced_accuracy_score(y_val, estimator.predict(X_val)), {}

    splitting = {} if groups is None else {"groups": pd.factorize(groups)[0], "split_type": "group"}
    if np.bincount(y).min() < 3:  # Its stratified split refuses so small a class.
        splitting = {"split_type": "uniform"}
    model, weights = AutoML(), len(y) / len(set(y)) / np.bincount(y)[y]
    model.fit(
        X,
        y,
        task="classification",
        metric=loss,
        sample_weight=weights,
        time_budget=FLAML_SECONDS,
        verbose=0,
        seed=0,
        **splitting,
    )
    return model


PEERS = {"SVC": svc, "logistic": logistic, "forest": forest, "LightGBM": lightgbm}


def with_folds(table):
    """(X, class codes, subjects, five splits)."""
    if table in svm_field.FIELD:
        X, y, groups = svm_field.load_field(table)
        return X, y, groups, svm_field.folds(y, groups, 5, 0)
    X, labels, groups = load_table(table)
    y = pd.factorize(labels)[0]
    return X, y, groups, Resampler(y, groups).splits(5, np.random.default_rng(1))


def measure(method, table):
    """Pooled balanced accuracy, and the slowest fit's CPU seconds. A number is a budget for `auto`."""
    X, y, groups, splits = with_folds(table)
    predicted, slowest = np.empty_like(y), 0
    for train, test in splits:
        if method == "default":
            rows, fit = X, sv.SVMEnsemble(class_weight="balanced", random_state=0).fit
        elif isinstance(method, str):
            front = sv.Preparation(log="auto" if table in svm_field.FIELD else False)
            rows, fit = front.fit(take_rows(X, train)).transform(X), PEERS.get(method, flaml)
        else:
            rows, fit = X, sv.recipe("auto", time_budget=method, random_state=0).fit
        fitted = timed(fit, take_rows(rows, train), y[train], take_rows(groups, train))
        predicted[test], slowest = fitted.result.predict(take_rows(rows, test)), max(slowest, fitted.cpu)
    return 100 * balanced_accuracy_score(y, predicted), slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("halves", nargs="*", default=["held-back"])
    parser.add_argument("--budgets", nargs="*", type=int, default=[60])
    parser.add_argument("--peers", nargs="*", default=["default", *PEERS])
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sv.recipe("auto", time_budget=max(options.budgets, default=1)).fit(
        *load_table("labor")[:2]
    )  # Compiles the kernels.
    known = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    for half in options.halves:
        rows = []
        for table in HALVES[half].split():
            for method in [*options.budgets, *options.peers]:
                if f"{table} {method}" not in known:
                    known[f"{table} {method}"] = measure(method, table)
                    if options.cache:
                        options.cache.write_text(json.dumps(known))
            row = {f"auto, {budget} s": known[f"{table} {budget}"][0] for budget in options.budgets}
            peers = {peer: known[f"{table} {peer}"][0] for peer in options.peers}
            row["best peer"] = max((peers[peer] for peer in peers if peer in PEERS), default=np.nan)
            slowest = {f"CPU s at {budget}": known[f"{table} {budget}"][1] for budget in options.budgets}
            rows.append({"table": table, **row, **peers, **slowest})
        mean = pd.DataFrame(rows).mean(numeric_only=True).to_dict()
        show(f"Balanced accuracy (%), {half}", [*rows, {"table": "mean", **mean}])


if __name__ == "__main__":
    main()
