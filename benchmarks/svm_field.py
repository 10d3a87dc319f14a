"""The default ensemble against careful peers.

Run `python benchmarks/svm_field.py [development|reserved|classic] [MODEL...]`.
The recipe was designed on the development tables alone. Every model sees the same outer folds.
"classic" compares 24 members of the default with 24 of classyfire's method on well-known tables.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from common import SHARED, load_table, show
from scipy.stats import skew
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import siftvote as sv

FIELD = [
    "mtbls547_diet", "mtbls92_chemo", "mtbls92_response", "yachida_crc_metabolome", "singh_prostate",
    "pomeroy_cns", "west_breast", "nakayama_sarcoma", "glioma", "qin_t2d", "radiomics_glioma_idh",
    "radiomics_lipo", "raman_mouse_colon", "maldi_bacteria", "crc_5cohorts", "nsclc_radiomics_3cohorts",
    "amide_lcms", "sacurine_qc", "mtbls79_dims", "st000496_saliva_paired", "infant_diet_nmr_repeated",
    "breast_tcga_multiblock",
]  # fmt: skip
HALVES = {"development": FIELD[::2], "reserved": FIELD[1::2]}
CLASSIC = [
    "colon", "leukemia", "srbct", "gastric_nmr", "olive_oil_ftir", "sonar", "ionosphere", "vehicle", "iris",
    "glass", "labor", "vote", "soybean", "titanic", "diabetes", "credit-g",
]  # fmt: skip
METADATA = ["sample_id", "class", "subject", "batch", "order", "sample_type", "age", "sex", "split"]


def load_field(name):
    """(X, class codes, subjects or None), without QC rows and metadata."""
    frame = pd.read_csv(SHARED / "data" / "field" / f"{name}.csv.gz").query("`class` != 'QC'")
    subjects = pd.factorize(frame["subject"])[0] if "subject" in frame else None
    X = frame.drop(columns=METADATA, errors="ignore").to_numpy(float)
    return X, pd.factorize(frame["class"], sort=True)[0], subjects


def folds(y, groups, n_folds, seed):
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    return list(splitter(n_folds, shuffle=True, random_state=seed).split(y, y, groups))


def outer_repeats(X, y, groups):
    """Five folds, repeated more often on a smaller table."""
    n_repeats = 1 if X.size > 1_000_000 or len(y) >= 350 else 2 if len(y) >= 150 else 3
    return [folds(y, groups, 5, seed) for seed in range(n_repeats)]


class LogIfSkewed(TransformerMixin, BaseEstimator):
    """A log, after adding half of the smallest positive value, if no value is negative and most skew."""

    def fit(self, X, y=None):
        is_wanted = X.min() >= 0 and np.nanmedian(skew(X)) > 0.5
        self.floor_ = X[X > 0].min() / 2 if is_wanted else None
        return self

    def transform(self, X):
        return X if self.floor_ is None else np.log(X.clip(0) + self.floor_)


def peer_predictions(name, X, y, groups, new):
    front = make_pipeline(SimpleImputer(strategy="median"), LogIfSkewed(), StandardScaler())
    X, new = front.fit_transform(X), front.transform(new)
    if name == "forest":
        model = RandomForestClassifier(300, class_weight="balanced_subsample", random_state=0)
        return model.fit(X, y).predict(new)
    if name == "LightGBM":
        from lightgbm import LGBMClassifier

        options = {"min_child_samples": 5, "num_leaves": 15, "colsample_bytree": 0.3, "max_bin": 31}
        model = LGBMClassifier(class_weight="balanced", n_jobs=1, verbose=-1, random_state=0, **options)
        return model.fit(X, y).predict(new)
    width = X.shape[1]
    if width > len(X):  # The rows' span holds the same models, and is much quicker to search.
        basis = np.linalg.qr(np.vstack([X, new]).T)[0]
        X, new = X @ basis, new @ basis
    model, grid = {
        "logistic": (LogisticRegression(max_iter=300), {"C": np.logspace(-4, 2, 7)}),
        "SVC": (SVC(), {"C": [0.1, 1, 10, 100], "gamma": np.array([0.01, 0.1, 1, 10]) / width}),
    }[name]
    model.set_params(class_weight="balanced")
    search = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=folds(y, groups, 3, 0))
    return search.fit(X, y).predict(new)


def predictions(name, X, y, groups, new):
    if name not in ("auto", "standard"):
        return peer_predictions(name, X, y, groups, new)
    return sv.SVMEnsemble(preprocess=name, n_jobs=1, random_state=0).fit(X, y, groups).predict(new)


def score(name, X, y, groups):
    """Balanced accuracy in percent, pooled over the folds of a repeat, and CPU seconds per fit."""
    start, scores = time.process_time(), []
    for repeat in outer_repeats(X, y, groups):
        predicted = np.empty_like(y)
        for train, test in repeat:
            subjects = None if groups is None else groups[train]
            predicted[test] = predictions(name, X[train], y[train], subjects, X[test])
        scores.append(100 * balanced_accuracy_score(y, predicted))
    return np.mean(scores), (time.process_time() - start) / 5 / len(scores)


def classic():
    rows = {}
    for table in CLASSIC:
        X, y, groups = load_table(table)
        y, rows[table] = pd.factorize(y)[0], {}
        for name in ("auto", "standard"):
            model = sv.SVMEnsemble(24, preprocess=name, n_jobs=1, random_state=0)
            n_repeats = 2 if len(y) < 400 else 1
            found = sv.evaluate(model, X, y, groups, cv=5, n_repeats=n_repeats, n_jobs=1)
            rows[table] |= {name: 100 * found.accuracy, f"{name}, balanced": 100 * found.balanced_accuracy}
    show_with_mean("Held out (%)", pd.DataFrame(rows).T)


def show_with_mean(title, frame):
    frame.loc["mean"] = frame.mean()
    show(title, frame.rename_axis("table").reset_index().to_dict("records"))


def against_peers(half, names):
    found = {table: [score(name, *load_field(table)) for name in names] for table in HALVES[half]}
    for part, title in enumerate(["Balanced accuracy (%)", "CPU seconds per fit"]):
        frame = pd.DataFrame({table: np.array(row)[:, part] for table, row in found.items()}, names).T
        show_with_mean(title, frame)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, *names = sys.argv[1:] or ["classic"]
    with threadpool_limits(1):
        if part == "classic":
            classic()
        else:
            against_peers(part, names or ["auto", "logistic", "SVC", "forest", "LightGBM"])
