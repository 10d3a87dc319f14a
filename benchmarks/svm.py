"""One member of the SVM ensemble: `python benchmarks/svm.py [speed|threads|letter] [TABLE...]`."""

import resource
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import load_table, show, timed
from scipy.stats import gmean
from svm_field import FIELD as ALL_FIELD
from svm_field import load_field
from svm_peers import (
    N_BOOTSTRAPS,
    POINTS,
    grid_accuracy,
    hard_spectra,
    libsvm_errors,
    noisy_table,
    training_part,
)
from threadpoolctl import threadpool_limits

import siftvote as sv

CLEAN = ["colon", "leukemia", "srbct", "gastric_nmr", "olive_oil_ftir", "sonar", "ionosphere", "vehicle"]
FIELD = ["singh_prostate", "maldi_bacteria", "mtbls92_chemo", "qin_t2d", "radiomics_lipo", "sacurine_qc"]
ARRAY_ROWS = slice(11, 91)  # 80 x 12,600, where the distances are most of the work.
N_SAMPLED = 4


def tables(names):
    generated = {"hard spectra": hard_spectra, "20% label noise": partial(noisy_table, 600)}
    for name in names or [*CLEAN, "glass", "diabetes", *FIELD, *generated]:
        load = generated.get(name) or partial(load_field if name in ALL_FIELD else load_table, name)
        X, y, groups = load()
        yield name, (X[ARRAY_ROWS], y[ARRAY_ROWS], None) if name == "singh_prostate" else (X, y, groups)


def with_mean(rows):
    """Geometric, but for accuracies."""
    frame = pd.DataFrame(rows).select_dtypes("number")
    means = {name: (np.mean if "accuracy" in name else gmean)(frame[name]) for name in frame}
    return [*rows, {"table": "mean", **means}]


def speed(*names):
    """Peers run a few of the 100 bootstraps, scaled up. LIBSVM's shared kernels count once.

    A member needs far fewer fits than the peers' grid, so the ratio is also given per fit. Accuracy is that
    of single members, and of `SVC` at the grid's best point by 10 bootstraps, on the same held-out thirds.
    """
    rows = []
    for table, (X, y, groups) in tables(names):
        y = pd.factorize(y)[0]
        training, codes, counts = training_part(X, y, groups, N_SAMPLED)
        model = sv.SVMEnsemble(1, 100, preprocess="standard", n_jobs=1, random_state=0).fit(X, y, groups)
        member = min(timed(model.set_params(n_members=12).fit, X, y, groups).cpu for _ in range(2)) / 12
        kernels, libsvm = (timed(libsvm_errors, training, codes, counts[:n]).cpu for n in (0, N_SAMPLED))
        libsvm = kernels + (libsvm - kernels) / N_SAMPLED * N_BOOTSTRAPS
        n_fits = np.mean([one.n_bootstraps + 2 for one in model.members_])  # With its fit and refit.
        per_fit = libsvm / (len(POINTS) * N_BOOTSTRAPS) / (member / n_fits)
        speeds = {"ms": 1000 * member, "fits": n_fits, "x LIBSVM": libsvm / member, "x per fit": per_fit}
        peer = np.mean([grid_accuracy(X, y, groups, one.held_out) for one in model.members_[:3]])
        accuracies = {"accuracy": 100 * model.test_accuracy_[:3].mean(), "grid's accuracy": 100 * peer}
        rows.append({"table": table, **speeds, **accuracies})
    show("One whole member, CPU time on one thread", with_mean(rows))


def threads(*names):
    rows = []
    for table, (X, y, groups) in tables(names or [*CLEAN, "singh_prostate", "qin_t2d", "20% label noise"]):
        runs = [timed(sv.SVMEnsemble(n_jobs=n, random_state=0).fit, X, y, groups) for n in (1, 2) * 3]
        one, two = (min(run.wall for run in runs[start::2]) for start in (0, 1))
        same = np.array_equal(runs[0].result.predict_proba(X), runs[1].result.predict_proba(X))
        rows.append({"table": table, "one thread, s": one, "speed-up on two": one / two, "identical": same})
    show("Threads (best of three default fits)", with_mean(rows))


def letter():
    X, y, _ = load_table("letter")
    sv.SVMEnsemble(3).fit(X[:500], y[:500])
    fit = timed(sv.SVMEnsemble(random_state=0).fit, X, y)
    row = {"members": len(fit.result.members_), "vote accuracy": fit.result.vote_accuracy_}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    show("Default fit on letter", [row | {"wall s": fit.wall, "CPU s": fit.cpu, "peak GiB": peak}])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, *names = sys.argv[1:] or ["speed"]
    with threadpool_limits(1):
        globals()[part](*names)
