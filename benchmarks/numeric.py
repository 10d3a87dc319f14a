"""Numeric targets: the default against PLS and the usual omics models, and each recipe's speed.

Run `python benchmarks/numeric.py [spectra|omics|speed]`; by default, all. It needs ikpls and glmnet.
Every method sees the same five outer folds of subjects. The peers' errors are cached.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, show, timed
from joblib import Memory
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.data.table import as_table
from siftvote.learners.linear.families import GaussianFamily
from siftvote.learners.linear.tuning import TuningFolds

SPECTRA = ["corn", "fish_oil_raman", "gasoline", "mash_glucose", "soil_nir", "wheat_kernels"]
OMICS = ["gut_age", "liver_alt", "rat_eye", "riboflavin", "wheat_yield"]
MOST_COMPONENTS = 30
GLMNET = """
suppressMessages(library(glmnet)); given <- commandArgs(TRUE); alpha <- as.numeric(given[2])
rows <- read.csv(file.path(given[1], "rows.csv")); train <- rows$fold > 0
x <- matrix(readBin(file.path(given[1], "x"), "double", 1e8), nrow(rows), byrow = TRUE)
warm <- glmnet(x[, 1:2], rows$y)
took <- system.time(fit <- cv.glmnet(x[train, ], rows$y[train], foldid = rows$fold[train], alpha = alpha))
cat(sum(took[1:2]), predict(fit, x[!train, ], s = "lambda.min"))
"""
cached = Memory(Path(tempfile.gettempdir()) / "siftvote-numeric", verbose=0).cache


def load(name):
    table = pd.read_csv(SHARED / "data" / "numeric" / f"{name}.csv.gz")
    subjects = pd.factorize(table["subject"])[0] if "subject" in table else np.arange(len(table))
    X, y = (
        table.drop(columns=["target", "subject", "batch"], errors="ignore"),
        table["target"].to_numpy(float),
    )
    splits = Resampler(y > np.median(y), subjects).splits(5, np.random.default_rng(1))
    return X.to_numpy(float), y, subjects, splits


def inner_folds(subjects):
    return Resampler(0 * subjects, subjects).folds(5, np.random.default_rng(0))


def preparations(X):
    snv = scale(X, axis=1)
    return [X, snv, *(savgol_filter(one, 11, 2, order) for one, order in ((X, 1), (X, 2), (snv, 1)))]


def pls_paths(X, y, new):
    """Predictions with 1, 2, ... components."""
    fit = PLSRegression(min(MOST_COMPONENTS, len(X) - 2), scale=False).fit(X, y)
    return (fit.transform(new) * fit.y_loadings_).cumsum(axis=1)[:, : len(X) // 2] + y.mean()


def searched_pls(X, y, subjects, train, test):
    fold, found = inner_folds(subjects[train]), []
    for rows in preparations(X):
        parts = [(train[fold != k], train[fold == k]) for k in range(5)]
        errors = [((pls_paths(rows[a], y[a], rows[b]) - y[b, None]) ** 2).sum(axis=0) for a, b in parts]
        errors = sum(one[: min(map(len, errors))] for one in errors)
        found.append((errors.min(), pls_paths(rows[train], y[train], rows[test])[:, errors.argmin()]))
    return min(found, key=lambda one: one[0])[1]


def glmnet(alpha, X, y, subjects, train):
    """The CPU seconds, and the other rows' predictions."""
    fold = np.zeros(len(y), int)
    fold[train] = 1 + inner_folds(subjects[train])
    with tempfile.TemporaryDirectory() as name:
        X.tofile(Path(name) / "x")
        pd.DataFrame({"y": y, "fold": fold}).to_csv(Path(name) / "rows.csv")
        (Path(name) / "peer.R").write_text(GLMNET)
        done = subprocess.run(
            ["Rscript", Path(name) / "peer.R", name, str(alpha)], capture_output=True, check=True
        )
    seconds, *predicted = map(float, done.stdout.split())
    return seconds, np.array(predicted)


def predictions(method, X, y, subjects, train, test):
    if method == "default":
        return (
            sv.SVMEnsembleRegressor(random_state=0).fit(X[train], y[train], subjects[train]).predict(X[test])
        )
    if method == "pls":
        return searched_pls(X, y, subjects, train, test)
    if method == "forest":
        forest = RandomForestRegressor(100, max_features=1 / 3, min_samples_leaf=3, random_state=0)
        return forest.fit(X[train], y[train]).predict(X[test])
    X = sv.Preparation(log="auto", scale="none").fit(X[train]).transform(X)
    return glmnet(int(method == "lasso"), X, y, subjects, train)[1]


def error(name, method):
    X, y, subjects, splits = load(name)
    misses = [predictions(method, X, y, subjects, train, test) - y[test] for train, test in splits]
    return float(np.sqrt((np.concatenate(misses) ** 2).mean()))


def accuracy(names, peers):
    rows = [
        {"table": name, "default": error(name, "default")} | {one: cached(error)(name, one) for one in peers}
        for name in names
    ]
    for row in rows:
        row["ratio"] = row["default"] / min(row[one] for one in peers)
    ratios = [row["ratio"] for row in rows]
    show(f"RMSE; the median ratio is {np.median(ratios):.3f}, and the mean {np.mean(ratios):.3f}", rows)


def ikpls(X, y, subjects, train):
    """The quicker of its two algorithms, on the same folds and numbers of components."""
    from ikpls.numpy import PLS

    table = as_table(X[train]).with_roles(subject=subjects[train])
    fold = TuningFolds.of(table, GaussianFamily(y[train]), 0).fold

    def search(algorithm):
        model, errors = PLS(algorithm, scale_X=False, scale_Y=False), 0
        for a, b in ((train[fold != k], train[fold == k]) for k in range(5)):
            model.fit(X[a], y[a], MOST_COMPONENTS)
            errors += ((model.predict(X[b])[..., 0] - y[b]) ** 2).sum(axis=1)
        model.fit(X[train], y[train], int(errors.argmin()) + 1)
        return model.predict(np.delete(X, train, axis=0), int(errors.argmin()) + 1)[:, 0]

    return min((timed(search, algorithm)[1::-1] for algorithm in (1, 2, 1)), key=lambda one: one[0])


def svr_grid(X, y, subjects, train):
    def search(rows):
        rows = StandardScaler().fit(rows[train]).transform(rows)
        grid = {"C": [1, 10, 100, 1000], "gamma": np.array([0.003, 0.03, 0.3]) / rows.shape[1]}
        found = GridSearchCV(SVR(), grid, cv=PredefinedSplit(inner_folds(subjects[train]))).fit(
            rows[train], scale(y[train])
        )
        return found.best_score_, found.predict(np.delete(rows, train, axis=0)) * y[train].std() + y[
            train
        ].mean()

    return timed(lambda: max(map(search, preparations(X)), key=lambda one: one[0])[1])[1::-1]


def race(model, peer, X, y, subjects, train, test):
    """Our seconds and the peer's, and then the squared errors of each."""
    fit = model.set_params(random_state=0).fit
    ours = min(timed(fit, X[train], y[train], subjects[train]).cpu for _ in range(2))
    theirs, predicted = peer(X, y, subjects, train)
    return ours, theirs, *(((one - y[test]) ** 2).sum() for one in (model.predict(X[test]), predicted))


def speed(recipes=("pls", "ridge", "lasso", "default")):
    cases = [
        (
            "pls",
            sv.PLSRegressor(scale="none"),
            ikpls,
            ["gasoline", "fish_oil_raman", "soil_nir", "wheat_kernels"],
        ),
        (
            "ridge",
            sv.RidgeRegressor(),
            lambda *data: glmnet(0, *data),
            ["riboflavin", "wheat_yield", "soil_nir"],
        ),
        (
            "lasso",
            sv.LassoRegressor(),
            lambda *data: glmnet(1, *data),
            ["riboflavin", "wheat_yield", "gasoline", "soil_nir"],
        ),
        ("default", sv.SVMEnsembleRegressor(), svr_grid, ["gasoline", "mash_glucose", "wheat_kernels"]),
    ]
    rows = []
    for recipe, model, peer, names in cases:
        for name in names * (recipe in recipes):
            X, y, subjects, splits = load(name)
            found = [
                race(model, peer, X, y, subjects, *one)
                for one in splits[: 5 if recipe in ("pls", "ridge") else 1]
            ]
            ours, theirs, our_error, their_error = np.mean(found, axis=0)
            rows.append(
                {
                    "recipe": recipe,
                    "table": name,
                    "seconds": ours,
                    "times as fast": theirs / ours,
                    "RMSE ratio": (our_error / their_error) ** 0.5,
                }
            )
    show("CPU time on one thread, over five outer folds for pls and ridge, and else the first", rows)


if __name__ == "__main__":
    parts = {
        "spectra": lambda: accuracy(SPECTRA, ["pls"]),
        "omics": lambda: accuracy(OMICS, ["ridge", "lasso", "forest"]),
        "speed": speed,
    }
    with threadpool_limits(1), sv.long_run(max_threads=1):
        for part in sys.argv[1:] or parts:
            parts[part]()
