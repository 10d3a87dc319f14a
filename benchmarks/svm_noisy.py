"""The whole `fit` command on noisy tables, against a nested grid search of `SVC`.

Run `python benchmarks/svm_noisy.py [TABLE...]`. A number is a generated table of that many rows, and "long"
is the command alone on 50,000 rows with every core.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import load_table, show, timed
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from svm_peers import noisy_table
from threadpoolctl import threadpool_limits

import siftvote as sv

N_FRESH_ROWS = 10_000


def process_seconds(*arguments):
    """(CPU, wall) of a Python process."""
    before = os.times()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4]), after.elapsed - before.elapsed


def command_seconds(X, y, jobs):
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "table.csv"), Path(folder, "run")
        pd.DataFrame(X).add_prefix("x_").assign(label=y).to_csv(path, index=False)
        return process_seconds(
            "-m", "siftvote", "fit", path, "--target", "label", "--out", out, "--jobs", jobs
        )


def grid_search(X, y, splits):
    """The CPU seconds of all five outer folds, from the first, and the accuracy of what that one chose."""
    numbers = pd.DataFrame(X).select_dtypes("number").columns
    X = pd.get_dummies(pd.DataFrame(X), dtype=float)
    if len(numbers):
        X[numbers] = StandardScaler().fit_transform(X[numbers])
    X, first = X.to_numpy(), splits[0][0]
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.01, 0.1, 1, 10]) / X.var(axis=0).sum()}
    search = timed(GridSearchCV(SVC(), grid, cv=3).fit, X[first], y[first])
    best = search.result.best_estimator_
    return 5 * search.cpu, np.mean([best.fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits])


def compare(name):
    """A real table is scored by five folds, and a generated one on fresh rows."""
    if name.isdigit():
        n_rows = int(name)
        X, y, _ = noisy_table(n_rows + N_FRESH_ROWS)
        splits = [(np.arange(n_rows * 4 // 5), np.arange(n_rows, len(y)))]
    else:
        X, y, _ = load_table(name)
        n_rows, splits = len(y), list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    model = sv.SVMEnsemble(n_jobs=1, random_state=0)
    accuracy = np.mean([model.fit(X.take(a, axis=0), y[a]).score(X.take(b, axis=0), y[b]) for a, b in splits])
    ours = command_seconds(X[:n_rows], y[:n_rows], "1")[0]
    peer, peer_accuracy = grid_search(X, y, splits)
    peer += process_seconds("-c", "import pandas, sklearn.model_selection, sklearn.svm")[0]
    times = {"fit, s": ours, "grid search, s": peer, "ratio": peer / ours}
    return {"table": name, **times, "accuracy": 100 * accuracy, "grid search's": 100 * peer_accuracy}


if __name__ == "__main__":
    command_seconds(*noisy_table(1500, 10)[:2], "1")  # Compiles.
    for name in sys.argv[1:] or ["diabetes", "credit-g", "1000", "2000"]:
        if name == "long":
            cpu, wall = command_seconds(*noisy_table(50_000, 10)[:2], str(os.cpu_count()))
            show("50,000 rows x 10 columns", [{"CPU s": cpu, "wall s": wall}])
        else:
            with threadpool_limits(1):
                show("CPU time, start-up included", [compare(name)])
