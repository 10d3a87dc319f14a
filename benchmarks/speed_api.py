"""Every recipe and task in Python. Each case runs in a forked process, so that its peak memory is its own.

Run `python benchmarks/speed_api.py [recipes|tasks]`; by default, both. Needs Linux.
"""

import multiprocessing
import pickle
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import show
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, cross_validate, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from speed_tools import LARGE, RECIPES, SHAPES, quickest, run_parts, table, write_table

import siftvote as sv

OPTIONS = {"auto": {"time_budget": 3}, "svm-ensemble": {"n_members": 30}}


class PLSClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.model_ = PLSRegression(self.n_components).fit(X, (y[:, None] == self.classes_).astype(float))
        return self

    def predict(self, X):
        return self.classes_[self.model_.predict(X).argmax(axis=1)]


PEERS = {
    "svm-ensemble": lambda: make_pipeline(
        StandardScaler(),
        GridSearchCV(SVC(), {"C": [0.1, 1, 10, 100], "gamma": [1e-4, 1e-3, 0.01, 0.1]}, n_jobs=-1),
    ),
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegressionCV(max_iter=1000)),
    "pls-da": lambda: GridSearchCV(PLSClassifier(), {"n_components": range(1, 21, 3)}, n_jobs=-1),
    "forest": lambda: GridSearchCV(
        RandomForestClassifier(200, n_jobs=-1),
        [{"max_features": ["sqrt", 0.1]}, {"min_samples_leaf": [5]}],
        cv=3,
    ),
}


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**10


def recipe_case(name, shape):
    print(name, shape, file=sys.stderr)
    X, y = table(*shape, n_new=2000)
    train, new = (X[:-2000], y[:-2000]), X[-2000:]
    fit = quickest(sv.recipe(name, random_state=0, **OPTIONS.get(name, {})).fit, *train)
    model, many = fit.result, quickest(fit.result.predict, new)
    row = {"fit s": fit.wall, "accuracy": np.mean(many.result == y[-2000:])}
    row |= {"1 row ms": 1000 * quickest(model.predict, new[:1]).wall, "2,000 rows ms": 1000 * many.wall}
    with tempfile.TemporaryDirectory() as scratch:
        row["save ms"] = 1000 * quickest(sv.save, model, Path(scratch, "model")).wall
        row["load ms"] = 1000 * quickest(sv.load, Path(scratch, "model")).wall
    row["peak MiB"] = peak_mib()
    if name in PEERS:
        with parallel_config("threading"):
            peer = quickest(PEERS[name]().fit, *train)
        row |= {"peer fit s": peer.wall, "peer accuracy": peer.result.score(new, y[-2000:])}
        if name == "forest":
            untuned = quickest(RandomForestClassifier(500, n_jobs=-1).fit, *train)
            row |= {"untuned fit s": untuned.wall, "untuned accuracy": untuned.result.score(new, y[-2000:])}
        row["peer pickle ms"] = 1000 * quickest(lambda: pickle.loads(pickle.dumps(peer.result))).wall
    return row


def recipes():
    for name in RECIPES:
        sv.recipe(name, **OPTIONS.get(name, {})).fit(*table(40, 20, 2)).predict(table(5, 20, 2)[0])
    shapes = SHAPES | {"large": LARGE}
    found = {
        name: {label: in_own_process(recipe_case, name, shape) for label, shape in shapes.items()}
        for name in RECIPES
    }
    for label in ("base", "large"):
        show(
            f"Recipes through the API, {label} {shapes[label]}",
            [{"recipe": name, **found[name][label]} for name in RECIPES],
        )
    for measure in ("fit s", "2,000 rows ms", "peak MiB"):
        growth = [
            {
                "recipe": name,
                **{label: one[label][measure] / one["base"][measure] for label in list(SHAPES)[1:]},
            }
            for name, one in found.items()
        ]
        show(f"Growth of {measure}", growth)


def task_case(shape):
    with tempfile.TemporaryDirectory() as scratch:
        path = write_table(scratch, shape)
        read = quickest(sv.read_table, path, "label")
        X, y = read.result.X, read.result.y
        ours, peer = sv.Chain(sv.Preparation(), sv.SVM()), make_pipeline(StandardScaler(), SVC())
        evaluation = quickest(sv.evaluate, ours, X, y)
        seconds = {
            "read": (read, quickest(pd.read_csv, path)),
            "evaluate an SVM": (evaluation, quickest(cross_validate, peer, X, y, cv=10)),
            "permute it 4 times": (
                quickest(sv.permutation_test, ours, X, y, None, 4, cv=3),
                quickest(permutation_test_score, peer, X, y, cv=3, n_permutations=4),
            ),
            "select": (quickest(sv.selection_stability, "cfs", X, y), None),
        }
    return {
        task: f"{own.cpu:.2f}" + (f" ({other.cpu / own.cpu:.1f}x)" if other else "")
        for task, (own, other) in seconds.items()
    } | {"peak MiB": peak_mib()}


def tasks():
    task_case((40, 20, 2))
    rows = [
        {"table": label, **in_own_process(task_case, shape)}
        for label, shape in (SHAPES | {"large": LARGE}).items()
    ]
    show("Tasks through the API: CPU seconds (and speed relative to pandas or scikit-learn)", rows)


if __name__ == "__main__":
    run_parts(recipes, tasks)
