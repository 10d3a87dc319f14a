"""The ensemble's stand-in in a permutation test: `python benchmarks/svm_shuffles.py [cost|level|power]`."""

import sys

import numpy as np
from common import load_table, show, timed
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.data.rows import as_rows


def simulated(kind, rng, effect):
    """(X, y, subjects, weights). With no effect, the labels have nothing to do with the table."""
    n_rows, n_columns = {"three markers": (60, 600), "circle": (100, 4), "interaction": (100, 4)}.get(
        kind, (60, 60)
    )
    X, y = rng.normal(size=(n_rows, n_columns)), np.arange(n_rows) % (4 if kind == "four classes" else 2)
    subjects, weights = None, None
    if kind == "replicates":
        subjects = np.repeat(np.arange(24), [1, 2, 3, 4] * 6)
        X, y = X / 2 + X[subjects], subjects // 4 % 2
    elif kind == "paired":
        subjects = np.arange(n_rows) // 2
        X += rng.normal(size=X.shape)[subjects]
    elif kind == "rare class, weights":
        y, weights = (np.arange(n_rows) % 5 == 0).astype(int), rng.uniform(0.2, 2, n_rows)
    if kind == "three markers":
        X[:, :3] += 1.1 * effect * y[:, None]
    elif kind == "circle":
        X[:, :2] *= 1 + 0.6 * effect * y[:, None]
    elif kind == "interaction":
        X[:, 0] += 0.55 * effect * (2 * y - 1) * X[:, 1]
    else:
        size = {"replicates": 0.3, "rare class, weights": 0.24}.get(kind, 0.19)
        X += size * effect * rng.normal(size=(y.max() + 1, n_columns))[y]
    return np.exp(1.5 * X).round() if kind == "skewed counts" else X, y, subjects, weights


KINDS = [
    "many faint columns", "three markers", "skewed counts", "four classes", "circle", "interaction",
    "replicates", "paired", "rare class, weights",
]  # fmt: skip


def stand_in_p_value(X, y, subjects, weights, n_shuffles, seed=0):
    model, options = sv.SVMEnsemble(), {"sample_weight": weights, "n_jobs": 1}
    return sv.permutation_test(model, X, y, subjects, n_shuffles, seed, **options).p_value


def quick_share(kind, effect, n_tables, n_shuffles):
    tables = (simulated(kind, np.random.default_rng(seed), effect) for seed in range(n_tables))
    return 100 * np.mean(
        [stand_in_p_value(*one, n_shuffles, seed) <= 0.05 for seed, one in enumerate(tables)]
    )


def level(n_tables=200):
    rows = [{"table": kind, "p <= 0.05, %": quick_share(kind, 0, n_tables, 19)} for kind in KINDS]
    show(f"{n_tables} null tables of each kind, 19 shuffles", rows)


def ensemble_score(kind, effect, seed, n_members):
    X, y, subjects, weights = simulated(kind, np.random.default_rng(seed), effect)
    model = sv.SVMEnsemble(n_members, n_jobs=1, random_state=seed).fit_held_out(
        as_rows(X, y, subjects, weights), y
    )
    return balanced_accuracy_score(y, model.held_out_votes().winners, sample_weight=weights)


def power(n_tables=60, n_members=15):
    """All tables of a kind share the ensemble's scores on null tables: shuffling each would take hours."""
    rows = []
    for kind in KINDS:
        null = np.array([ensemble_score(kind, 0, 1000 + seed, n_members) for seed in range(59)])
        scores = np.array([ensemble_score(kind, 1, seed, n_members) for seed in range(n_tables)])
        p_values = (1 + (null >= scores[:, None]).sum(axis=1)) / (len(null) + 1)
        quick = quick_share(kind, 1, n_tables, 59)
        rows.append({"table": kind, "ensemble, %": 100 * np.mean(p_values <= 0.05), "stand-in, %": quick})
    show(f"Power at 0.05 on {n_tables} tables of each kind, against {n_members} members", rows)


def cost():
    rows = []
    for table in ["iris", "sonar", "leukemia", "credit-g"]:
        X, y, subjects = load_table(table)
        sv.SVMEnsemble(3).fit(X, y)
        fit = timed(sv.SVMEnsemble(n_jobs=1, random_state=0).fit, X, y, subjects)
        row = {"table": table, "fit, s": fit.cpu}
        for n in (99, 999):
            test = timed(stand_in_p_value, X, y, subjects, None, n)
            row |= {f"{n} shuffles, s": test.cpu, f"{n} shuffles, fits": test.cpu / fit.cpu}
        rows.append(row)
    show("CPU time", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["cost"]:
            globals()[part]()
