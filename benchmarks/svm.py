"""One member of the SVM ensemble: `python benchmarks/svm.py [speed|threads|letter]`."""

import resource
import sys
import warnings

import numpy as np
import pandas as pd
from common import load_table, show, timed
from scipy.stats import gmean
from sklearn.svm import SVC
from svm_field import load_field
from svm_peers import N_BOOTSTRAPS, hard_spectra, libsvm_errors, noisy_table, svc_errors, training_part
from threadpoolctl import threadpool_limits

import siftvote as sv

CLEAN = ["colon", "leukemia", "srbct", "gastric_nmr", "olive_oil_ftir", "sonar", "ionosphere", "vehicle"]
FIELD = ["raman_mouse_colon", "maldi_bacteria", "mtbls92_chemo", "qin_t2d", "radiomics_lipo", "sacurine_qc"]
N_SAMPLED = 4


def tables():
    yield from ((name, load_table(name)) for name in [*CLEAN, "glass", "diabetes"])
    yield from ((name, load_field(name)) for name in FIELD)
    yield from [("hard spectra", hard_spectra()), ("20% label noise", noisy_table(600))]


def with_mean(rows):
    means = pd.DataFrame(rows).select_dtypes("number").apply(gmean)
    return [*rows, {"table": "geometric mean", **means.to_dict()}]


def speed():
    """Peers run a few of the 100 bootstraps, scaled up. LIBSVM's shared kernels count once."""
    rows = []
    for table, (X, y, groups) in tables():
        training, codes, counts = training_part(X, pd.factorize(y)[0], groups, N_SAMPLED)
        model = sv.SVMEnsemble(1, 100, preprocess="standard", n_jobs=1, random_state=0).fit(X, y, groups)
        member = timed(model.set_params(n_members=12).fit, X, y, groups).cpu / 12
        kernels, libsvm = (timed(libsvm_errors, training, codes, counts[:n]).cpu for n in (0, N_SAMPLED))
        libsvm = kernels + (libsvm - kernels) / N_SAMPLED * N_BOOTSTRAPS
        svc = timed(svc_errors, training, codes, counts[:1], SVC).cpu * N_BOOTSTRAPS
        rows.append({"table": table, "ms": 1000 * member, "x LIBSVM": libsvm / member, "x SVC": svc / member})
    show("One whole member, CPU time on one thread", with_mean(rows))


def threads():
    rows = []
    for table in CLEAN:
        X, y, groups = load_table(table)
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
    for part in sys.argv[1:] or ["speed"]:
        with threadpool_limits(1):
            globals()[part]()
