"""Cox models beside cv.glmnet on the same folds: `python benchmarks/survival.py [REPEATS] [CACHE_FOLDER]`.

Needs R with glmnet. The clinical columns and batches are left out. Concordance is the mean over the folds.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, show, timed
from sklearn.model_selection import StratifiedKFold

import siftvote as sv

N_FOLDS = 5
GLMNET = """
suppressMessages(library(glmnet))
paths <- commandArgs(TRUE); d <- as.matrix(read.csv(paths[1])); set.seed(0)
x <- d[, -(1:3)]; y <- survival::Surv(pmax(d[, "time"], 1e-3), d[, "event"]); out <- list()
for (name in c("ridge", "lasso")) {
  risk <- seconds <- numeric(nrow(d))
  for (fold in unique(d[, "fold"])) {
    test <- d[, "fold"] == fold
    seconds[test] <- system.time(
      fit <- cv.glmnet(x[!test, ], y[!test], family = "cox", alpha = 1 * (name == "lasso"), nfolds = 5)
    )[["user.self"]]
    risk[test] <- predict(fit, x[test, ], s = "lambda.min")
  }
  out[[name]] <- risk; out[[paste0(name, "_seconds")]] <- seconds
}
write.csv(data.frame(out), paths[2], row.names = FALSE)
"""


def studies():
    for path in sorted((SHARED / "data" / "survival").glob("*.csv*")):
        frame = pd.read_csv(path)
        X = frame.drop(columns=frame.filter(regex="^(time|event|batch|clinical_.*)$").columns)
        yield path.name.partition(".")[0], X, frame[["event", "time"]]


def folds_of(y, repeat):
    folds = np.empty(len(y), int)
    for k, (_, test) in enumerate(
        StratifiedKFold(N_FOLDS, shuffle=True, random_state=repeat).split(y, y.event)
    ):
        folds[test] = k
    return folds


def glmnet(X, y, folds, cache):
    if not cache.exists():
        with tempfile.TemporaryDirectory() as folder:
            pd.concat([y.assign(fold=folds), X], axis=1).to_csv(table := f"{folder}/table.csv", index=False)
            Path(script := f"{folder}/fit.R").write_text(GLMNET)
            subprocess.run(["Rscript", script, table, cache], check=True, capture_output=True)
    return pd.read_csv(cache)


def ours(recipe, X, y, folds):
    risks, seconds = np.empty((2, len(y)))
    for test in (folds == k for k in range(N_FOLDS)):
        fit = timed(sv.recipe(recipe, outcome="survival", random_state=0).fit, X[~test], y[~test])
        risks[test], seconds[test] = fit.result.predict(X[test]), fit.cpu
    return risks, seconds


def concordance(risks, y, folds):
    event, time, found = y["event"].to_numpy() > 0, y["time"].to_numpy(), []
    is_first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    for test in (folds == k for k in range(N_FOLDS)):
        found.append(np.sign(risks[:, None] - risks)[is_first & test & test[:, None]].mean())
    return 50 + 50 * np.mean(found)


def main(n_repeats, cache):
    rows = []
    for name, X, y in studies():
        for repeat in range(n_repeats):
            folds, row = folds_of(y, repeat), {"table": name}
            peer = glmnet(X, y, folds, cache / f"{name}_{repeat}.csv")
            found = {
                f"glmnet {one}": (peer[one].to_numpy(), peer[f"{one}_seconds"]) for one in ("ridge", "lasso")
            }
            if not rows:
                ours("lasso", X.iloc[:, :20], y, folds)  # Loads the kernels.
            found |= {recipe: ours(recipe, X, y, folds) for recipe in ("cox", "lasso", "panel")}
            row |= {model: concordance(risks, y, folds) for model, (risks, _) in found.items()}
            rows.append(row | {f"{model}, s": seconds.mean() for model, (_, seconds) in found.items()})
    table = pd.DataFrame(rows).groupby("table").mean()
    table.loc["mean"] = table.mean()
    show("Concordance, and CPU seconds for one tuned fit", table.reset_index().to_dict("records"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as spare:
        main(int(sys.argv[1]) if sys.argv[1:] else 2, Path(sys.argv[2] if sys.argv[2:] else spare))
