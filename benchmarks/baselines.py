"""The baselines against cv.glmnet, ikpls and ranger: CPU time on one thread, and held-out accuracy.

    python benchmarks/baselines.py [--quick] [--recipes lasso forest] [--tables colon] [--cache DIR]

It needs R with glmnet and ranger, and `pip install ikpls`. Both sides get the same complete numbers, and tune
on the same subjects' rows. The linear peers are handed the logs that the recipes work out for themselves.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, load_table, show, timed
from joblib import Memory
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.recipes import baselines

WIDE = ["colon", "srbct", "pomeroy_cns", "qin_t2d", "radiomics_lipo", "yachida_crc_metabolome"]
TALL = ["sonar", "diabetes", "credit-g", "bank_marketing", "mtbls92_chemo", "infant_diet_nmr_repeated"]
MORE = ["singh_prostate", "glioma", "breast_tcga_multiblock", "crc_5cohorts", "ionosphere", "vehicle"]
METADATA = ["sample_id", "class", "subject", "batch", "order", "sample_type", "age", "sex", "split"]
R_PEERS = """
arguments <- commandArgs(TRUE); recipe <- arguments[1]; setwd(arguments[2])
suppressMessages(library(if (recipe == "forest") "ranger" else "glmnet", character.only = TRUE))
rows <- read.csv("rows.csv")
x <- matrix(readBin("x", "double", file.size("x") / 8), nrow(rows), byrow = TRUE)
colnames(x) <- seq_len(ncol(x)); y <- factor(rows$code); train <- rows$fold > 0; set.seed(1)
family <- if (nlevels(y) == 2) "binomial" else "multinomial"
fit <- function(x, ...) switch(recipe,
  forest = ranger(x = x, y = y[train], num.trees = 500, num.threads = 1, oob.error = FALSE),
  lasso = cv.glmnet(x, y[train], family = family, foldid = rows$fold[train], ...),
  logistic = cv.glmnet(x, y[train], family = family, foldid = rows$fold[train], alpha = 0, nlambda = 11))
invisible(fit(x[train, 1:2]))  # R loads code on first use.
given <- x[train, ]; seconds <- sum(system.time(model <- fit(given))[1:2])
calls <- if (recipe == "forest") predict(model, x[!train, ])$predictions else
  predict(model, x[!train, ], s = "lambda.min", type = "class")
cat(seconds, as.character(calls))
"""


def load(name):
    path = SHARED / "data" / "field" / f"{name}.csv.gz"
    if not path.exists():
        return load_table(name)
    frame = pd.read_csv(path)
    return frame.drop(columns=METADATA, errors="ignore"), frame["class"], frame.get("subject")


def ikpls_fit(X, targets, fold):
    from ikpls.numpy import PLS

    def fitted(rows):
        algorithm = 1 if X.shape[1] > len(X) / 2 else 2  # The faster one for the shape.
        return PLS(algorithm, scale_Y=False).fit(X[rows], targets[rows], most)

    most, errors = min(20, X.shape[1]), 0
    for k in range(1, fold.max() + 1):
        errors += ((fitted(fold != k).predict(X[fold == k]) - targets[fold == k]) ** 2).sum(axis=(1, 2))
    most = int(errors.argmin()) + 1
    return fitted(slice(None)), most


def best_of(n_runs, function, *arguments):
    return min((timed(function, *arguments) for _ in range(n_runs)), key=lambda run: run.cpu)


def peer(recipe, X, codes, fold):
    """CPU seconds, and the calls for the rows whose `fold` is 0."""
    train = fold > 0
    if recipe == "pls-da":
        targets = np.eye(codes.max() + 1)[codes] if codes.max() > 1 else codes[:, None] * 1.0
        run = best_of(3, ikpls_fit, X[train], targets[train], fold[train])
        scores = run.result[0].predict(X[~train], n_components=run.result[1])
        return run.cpu, scores.argmax(axis=1) if codes.max() > 1 else scores[:, 0] > 0.5
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        X.tofile(folder / "x")
        pd.DataFrame({"code": codes, "fold": fold}).to_csv(folder / "rows.csv")
        (folder / "peer.R").write_text(R_PEERS)
        done = subprocess.run(["Rscript", folder / "peer.R", recipe, name], capture_output=True, check=True)
    seconds, *calls = done.stdout.split()
    return float(seconds), np.array(calls, dtype=int)


def compare(recipe, name, table, n_splits, peer):
    X, y, subjects = table
    codes, rng = pd.factorize(np.asarray(y))[0], np.random.default_rng(0)
    subjects = np.arange(len(codes)) if subjects is None else np.asarray(subjects)
    totals, logs = np.zeros(6), sv.Preparation(log="auto", scale="none")
    for train, test in Resampler(codes, subjects).splits(4, rng)[:n_splits]:
        numbers = sv.Preparation(scale="none").fit(X.iloc[train]).transform(X)
        model = getattr(baselines, recipe.replace("-", "_"))(random_state=0)
        with sv.long_run(max_threads=1):
            ours = best_of(
                3 if recipe == "pls-da" else 1, model.fit, numbers[train], codes[train], subjects[train]
            )
        given = numbers if recipe == "forest" else logs.fit(numbers[train]).transform(numbers)
        fold = np.zeros(len(codes), dtype=int)
        fold[train] = 1 + Resampler(codes[train], subjects[train]).folds(5, rng)
        seconds, calls = peer(recipe, given, codes, fold)
        right = [(some == codes[test]).sum() for some in (model.predict(numbers[test]), calls)]
        alone = ours
        if recipe == "pls-da":  # On the peer's numbers, without working out their kind and their logs.
            alone = best_of(3, sv.PLSDA(random_state=0).fit, given[train], codes[train], subjects[train])
        totals += [ours.cpu, seconds, *right, len(test), alone.cpu]
    return {
        "table": f"{name} ({len(train):,} x {numbers.shape[1]:,})",
        "ms": 1000 * totals[0] / n_splits,
        "peer's ms": 1000 * totals[1] / n_splits,
        "speed-up": totals[1] / totals[0],
        "on the peer's numbers": totals[1] / totals[5],
        "accuracy": 100 * totals[2] / totals[4],
        "peer's accuracy": 100 * totals[3] / totals[4],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="twelve tables and one split: for timing only")
    parser.add_argument("--recipes", nargs="+", default=["logistic", "lasso", "pls-da", "forest"])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--cache", help="a folder that keeps the peers' results between runs")
    options = parser.parse_args()
    tables = {name: load(name) for name in options.tables or WIDE + TALL + ([] if options.quick else MORE)}
    cached = Memory(options.cache, verbose=0).cache(peer)
    for recipe in options.recipes:
        for n_classes in (2, 3):  # Compiles the kernels.
            X = np.random.default_rng(0).lognormal(size=(30, 4)) - [0, 0, 0, 1]
            getattr(baselines, recipe.replace("-", "_"))().fit(X, np.arange(30) % n_classes)
        rows = [compare(recipe, *table, 1 if options.quick else 4, cached) for table in tables.items()]
        frame = pd.DataFrame(rows).set_index("table")
        show(recipe, [*rows, {"table": "mean", **frame.iloc[:, :4].apply(gmean), **frame.iloc[:, 4:].mean()}])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
