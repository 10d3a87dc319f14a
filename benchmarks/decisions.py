"""Unfamiliar rows against SIMCA, thresholds and intervals by simulation and against pROC, sets against MAPIE.

Run `python benchmarks/decisions.py [PART ...]`. It needs `pip install mapie`, and R's pROC for "proc".
"""

import io
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, show, timed
from sklearn.decomposition import PCA

import siftvote as sv
from siftvote.checks.familiarity import Familiarity
from siftvote.data.rows import as_rows
from siftvote.data.table import as_table
from siftvote.outcomes.classes.sets import SetCutoffs
from siftvote.outcomes.classes.usefulness import calibration_line, rates
from siftvote.validation.after import Evidence
from siftvote.validation.samples import Samples

SPECTRA = {
    "olive oil, FTIR": "tables/olive_oil_ftir.csv.gz",
    "coffee, FTIR": "wild/FTIR_Spectra_instant_coffee.csv",
    "bacteria, MALDI": "field/maldi_bacteria.csv.gz",
    "mouse colon, Raman": "field/raman_mouse_colon.csv.gz",
    "gastric, NMR": "tables/gastric_nmr.csv",
}


def load(path):
    """(X, class codes, subject codes)."""
    if "coffee" in path:
        cells = pd.read_csv(SHARED / "data" / path, header=None).iloc[:, 1:]
        return cells[3:].to_numpy(float).T, pd.factorize(cells.iloc[1])[0], np.arange(cells.shape[1])
    data = sv.read_table(SHARED / "data" / path, "class")
    X = data.X.select_dtypes("number")
    subjects = np.arange(len(X)) if data.groups is None else pd.factorize(data.groups)[0]
    return X.fillna(X.median()).to_numpy(float), pd.factorize(data.y)[0], subjects


def samples_of(X, y, subjects):
    return Samples.of([sv.Logistic()], as_table(as_rows(X, groups=subjects)), y)


def familiarity(X, y, subjects):
    found = Familiarity.learn(samples_of(X, y, subjects), 0)
    return lambda new: found.strangeness(as_table(new))


def simca(X, y, new, autoscale, by_class):
    """Q and T² of a PCA with 95% of the variance, each relative to its 95% limit, for the nearest model."""
    distances = []
    for rows in [X[y == k] for k in np.unique(y)] if by_class else [X]:
        scale = rows.std(axis=0) + 1e-3 * X.std(axis=0).mean() if autoscale else 1
        pca = PCA(max(1, min(10, len(rows) // 3)), random_state=0).fit(rows / scale)
        n = 1 + np.searchsorted(pca.explained_variance_ratio_.cumsum(), 0.95)
        centred = np.vstack([rows, new]) / scale - pca.mean_
        scores = centred @ pca.components_[:n].T
        t2 = (scores**2 / pca.explained_variance_[:n]).sum(axis=1)
        q = (centred**2).sum(axis=1) - (scores**2).sum(axis=1)
        distances.append(
            np.hypot(*(one[len(rows) :] / np.quantile(one[: len(rows)], 0.95) for one in (t2, q)))
        )
    return np.min(distances, axis=0)


def junk(X, rng):
    X = X[:20]
    flat, noise = np.full(X.shape, X.mean()), rng.normal(X.mean(), X.std(), X.shape)
    return np.vstack([flat, 0 * flat, noise, rng.random(X.shape), X[:, ::-1], rng.permuted(X, axis=1)])


def unfamiliar():
    """Each class is left out in turn. Limits are then put where 5% of held-out known samples pass them."""
    table = []
    for name, path in SPECTRA.items():
        X, y, subjects = load(path)
        rng, caught = np.random.default_rng(1), {}
        fold = rng.permutation(subjects.max() + 1)[subjects] % 4
        order = np.argsort(fold, kind="stable")
        for left_out in rng.permutation(y.max() + 1)[:5]:
            scores = {}
            for k in range(4):
                train, new = (y != left_out) & (fold != k), X[fold == k]
                scores.setdefault("ours", []).append(familiarity(X[train], y[train], subjects[train])(new))
                for variant in np.ndindex(2, 2):
                    scores.setdefault(variant, []).append(simca(X[train], y[train], new, *variant))
            is_novel = y[order] == left_out
            for method, parts in scores.items():
                values = np.concatenate(parts)
                caught.setdefault(method, []).append(
                    np.mean(values[is_novel] > np.quantile(values[~is_novel], 0.95))
                )
        models = [familiarity(X[fold != k], y[fold != k], subjects[fold != k]) for k in range(4)]
        known = np.concatenate([one(X[fold == k]) for k, one in enumerate(models)])
        ours, peers = np.mean(caught.pop("ours")), [np.mean(one) for one in caught.values()]
        table.append(
            {
                "Spectra": name,
                "False alarms": f"{np.mean(known > 1):.1%}",
                "Junk caught": f"{np.mean([one(junk(X, rng)) > 1 for one in models]):.1%}",
                "New class caught": f"{ours:.1%}",
                "SIMCA, worst to best of 4": f"{min(peers):.1%} to {max(peers):.1%}",
            }
        )
    show("Unfamiliar spectra", table)


def simulate(rng, n_subjects, n_columns, shares=(0.5, 0.5), repeats=1, gap=1.5):
    """(X, y, subjects). Classes differ in a column each, and the columns share one factor."""
    y = rng.permutation(np.searchsorted(np.cumsum(shares), (np.arange(n_subjects) + 0.5) / n_subjects))
    X = rng.standard_normal((n_subjects, n_columns)) + 0.5 * rng.standard_normal((n_subjects, 1))
    X[np.arange(n_subjects), y] += gap
    subjects = np.repeat(np.arange(n_subjects), repeats)
    X = X[subjects] + (0.3 * rng.standard_normal((len(subjects), n_columns)) if repeats > 1 else 0)
    return X, y[subjects], subjects


def alarms():
    table, rng = [], np.random.default_rng(0)
    for n, p, repeats, runs in [
        (30, 4, 1, 40), (200, 4, 1, 40), (40, 40, 1, 40), (30, 100, 3, 40), (2000, 30, 1, 10),
        (60, 50_000, 1, 6),
    ]:  # fmt: skip
        found = []
        for run in range(runs):
            shape = np.exp if run % 2 else np.asarray
            X, y, subjects = simulate(rng, n, p, repeats=repeats)
            new = simulate(rng, 100 if p > 1000 else 500, p, repeats=repeats)[0]
            found.append(np.mean(familiarity(shape(X), y, subjects)(shape(new)) > 1))
        table.append(
            {
                "Subjects": n,
                "Rows each": repeats,
                "Columns": p,
                "Mean": f"{np.mean(found):.1%}",
                "Worst run": f"{max(found):.1%}",
            }
        )
    show("False alarms on ordinary new subjects, normal and log-normal", table)


def frame(X, y, subjects):
    return pd.DataFrame(X).add_prefix("x").assign(y=y, subject=subjects)


def thresholds():
    """The rate on 5,000 new subjects, and how often the run's own 95% intervals hold the true rates."""
    table, rng = [], np.random.default_rng(0)
    for recipe, options, n, p, repeats, runs in [
        ("svm-ensemble", {"members": 15}, 150, 10, 1, 40),
        ("svm-ensemble", {"members": 15}, 80, 300, 1, 20),
        ("svm-ensemble", {"members": 15}, 60, 10, 3, 20),
        ("logistic", {"folds": 5}, 150, 10, 1, 40),
        ("chaid", {"folds": 5}, 2000, 10, 1, 20),
    ]:
        achieved, covered = [], []
        for run in range(runs):
            asked = ("specificity", "sensitivity")[run % 2]
            data = frame(*simulate(rng, n, p, (0.65, 0.35), repeats))
            study = sv.Study(data, "y", groups="subject", positive=1)
            result = study.fit(recipe, permutations=0, jobs=1, **{asked: 0.9}, **options)
            X, y, subjects = simulate(rng, 5000 // repeats, p, (0.65, 0.35), repeats)
            called, point = result.model.predict(frame(X, y, subjects)), result.summary["operating_point"]
            true = {"sensitivity": called[y == 1].mean(), "specificity": 1 - called[y == 0].mean()}
            true |= {"ppv": y[called == 1].mean(), "npv": 1 - y[called == 0].mean()}
            achieved.append(true[asked])
            covered += [low <= true[name] <= high for name, (low, high) in point["intervals"].items()]
        table.append(
            {
                "Recipe": recipe,
                "Subjects x rows x columns": f"{n} x {repeats} x {p}",
                "Rate on new rows": f"{np.mean(achieved):.1%}",
                "Its spread": f"{np.std(achieved):.1%}",
                "Intervals that hold": f"{np.mean(covered):.1%}",
            }
        )
    show("Asking for 90% specificity or sensitivity", table)


_PROC = """
library(pROC); set.seed(0); d <- read.csv(file("stdin")); z <- qlogis(d$p_1)
r <- roc(d$true, d$p_1, levels = c(0, 1), direction = "<")
ci <- ci.coords(r, 0.5, "threshold", ret = c("sensitivity", "specificity", "ppv", "npv"),
                boot.stratified = FALSE, progress = "none")
fits <- list(slope = glm(d$true ~ z, binomial), intercept = glm(d$true ~ offset(z), binomial))
rates <- sapply(ci, function(one) one[c(1, 3)])
write.csv(rbind(t(rates), t(sapply(fits, function(fit) tail(confint.default(fit), 1)))))
"""


def proc():
    rng = np.random.default_rng(0)
    (X, y, _), test = simulate(rng, 200, 5), simulate(rng, 300, 5)[:2]
    found = sv.evaluate(sv.Logistic(), X, y, test=test)
    done = subprocess.run(
        ["Rscript", "-e", _PROC], input=found.predictions.to_csv(), text=True, capture_output=True, check=True
    )
    peer = pd.read_csv(io.StringIO(done.stdout), index_col=0)
    table = [
        {
            "Measure": name,
            "Ours": f"{one.low:.3f} to {one.high:.3f}",
            "R": "{:.3f} to {:.3f}".format(*peer.loc[name]),
        }
        for name, one in (rates(found, 1) | calibration_line(found, 1)).items()
    ]
    show("95% intervals on 300 test rows, beside pROC's bootstrap and glm", table)


def sets():
    """One model and 10 folds for both. MAPIE's level is also raised until its worst class matches ours."""
    from mapie.classification import CrossConformalClassifier

    table, rng, levels = [], np.random.default_rng(0), np.r_[80:100, 99.3, 99.6] / 100
    for name, n, shares, repeats, gap in [
        ("2 equal classes", 300, (0.5, 0.5), 1, 1.5),
        ("2 classes, one of 10%", 400, (0.9, 0.1), 1, 1.5),
        ("4 classes, one of 5%", 400, (0.4, 0.35, 0.2, 0.05), 1, 2.0),
        ("3 classes, 3 rows a subject", 120, (0.5, 0.3, 0.2), 3, 2.0),
        ("3 classes, far apart", 300, (1 / 3, 1 / 3, 1 / 3), 1, 4.0),
    ]:
        coverage, size = [], []
        for _ in range(20):
            X, y, subjects = simulate(rng, n, 10, shares, repeats, gap)
            new, truth, _ = simulate(rng, 2000 // repeats, 10, shares, repeats, gap)
            model = sv.Logistic(C=1.0, class_weight=None)
            held_out = sv.evaluate(model, X, y, subjects, n_jobs=1).held_out
            cutoffs = SetCutoffs.learn(Evidence(samples_of(X, y, subjects), held_out))
            ours = cutoffs.members(model.fit(X, y).predict_proba(new), 0.9)
            peer = CrossConformalClassifier(model, list(levels), "lac", cv=10, random_state=0)
            both = np.dstack([ours, peer.fit_conformalize(X, y).predict_set(new)[1]])
            coverage.append([both[truth == k, k].mean(axis=0) for k in range(len(shares))])
            size.append(both.sum(axis=1).mean(axis=0))
        worst, size, at_90 = np.mean(coverage, axis=0).min(axis=0), np.mean(size, axis=0), 11
        table.append(
            {
                "Table": name,
                "Worst class's coverage": f"{worst[0]:.1%}",
                "Set size": f"{size[0]:.2f}",
                "MAPIE at 0.9": f"{worst[at_90]:.1%}, size {size[at_90]:.2f}",
                "MAPIE's size at our coverage": f"{np.interp(worst[0], worst[1:], size[1:]):.2f}",
            }
        )
    show("Sets at a confidence of 0.9", table)


def overhead():
    """What the checks add to a model's file, to `fit` and to `predict`."""
    from siftvote.analysis import fitting

    table, rng, finish, spent = [], np.random.default_rng(0), fitting.finish, []
    fitting.finish = lambda *arguments: spent.append(timed(finish, *arguments).cpu)
    for recipe, n, p, n_new in [
        ("svm-ensemble", 150, 4, 150),
        ("svm-ensemble", 100, 20_000, 100),
        ("chaid", 200_000, 20, 1_000_000),
    ]:
        data, new = (frame(*simulate(rng, rows, p)).drop(columns="subject") for rows in (n, n_new))
        fit = timed(sv.Study(data, "y").fit, recipe, permutations=0, jobs=1)
        model, sizes, seconds = fit.result.model, [], []
        for checks in (model.checks_, []):
            model.checks_ = checks
            seconds.append(min(timed(sv.predict, model, new).cpu for _ in range(3)))
            with tempfile.TemporaryDirectory() as folder:
                sv.save(model, file := Path(folder, "model.siftvote"))
                sizes.append(file.stat().st_size / 1000)
        table.append(
            {
                "Recipe and table": f"{recipe}, {n:,} x {p:,}",
                "Of fit's CPU seconds": f"{spent[-1]:.2f} of {fit.cpu:.1f}",
                "Of the file's kB": f"{sizes[0] - sizes[1]:,.0f} of {sizes[0]:,.0f}",
                "Of predict's CPU seconds": f"{seconds[0] - seconds[1]:.2f} of {seconds[0]:.2f}",
                "Rows predicted": f"{n_new:,}",
            }
        )
    show("What the checks on new rows cost", table)


PARTS = {part.__name__: part for part in (unfamiliar, alarms, thresholds, proc, sets, overhead)}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
