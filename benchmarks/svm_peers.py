"""One classyfire-style member built with other libraries: 40 points x 100 bootstraps."""

from itertools import product

import numpy as np
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# LIBSVM without scikit-learn's per-call checks: the peer at its fastest.
from sklearn.svm import SVC, _libsvm

from siftvote.core.resampling import Resampler

# log2(gamma x columns) and log2(C): the useful part of classyfire's box, without its slowest corner.
POINTS = list(product([-6, -4, -2, 0, 2], [-1, 1, 3, 5, 7, 9, 11, 13]))
N_BOOTSTRAPS = 100


def standardiser():
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler())


def training_part(X, codes, groups, n_bootstraps):
    rng = np.random.default_rng(0)
    train = Resampler(codes, None if groups is None else np.asarray(groups)).splits(3, rng)[0][0]
    counts = Resampler(codes[train], None if groups is None else np.asarray(groups)[train]).bootstraps(
        n_bootstraps, rng
    )
    return standardiser().fit_transform(np.asarray(X, dtype=float)[train]), codes[train], counts


def grid_accuracy(X, codes, groups, held_out):
    """Of `SVC` on the `held_out` rows, at the point with the least error on 10 bootstraps of the rest."""
    X, train = np.asarray(X, dtype=float), np.setdiff1d(np.arange(len(codes)), held_out)
    rows = standardiser().fit(X[train]).transform(X)
    resampler = Resampler(codes, None if groups is None else np.asarray(groups))
    counts = resampler.bootstraps(10, np.random.default_rng(0), train)
    errors = np.reshape(libsvm_errors(rows[train], codes[train], counts), (5, len(counts), -1))
    gamma, cost = POINTS[errors.mean(axis=1).argmin()]
    model = SVC(C=2.0**cost, gamma=2.0**gamma / X.shape[1]).fit(rows[train], codes[train])
    return model.score(rows[held_out], codes[held_out])


def libsvm_errors(rows, codes, counts):
    """One kernel per gamma; a bootstrap is its in-bag block, with the counts as weights."""
    _libsvm.set_verbosity_wrap(0)
    distances, labels, errors = pairwise_distances(rows, squared=True), codes.astype(float), []
    for gamma in sorted({gamma for gamma, _ in POINTS}):
        kernel = np.exp(-(2.0**gamma) / rows.shape[1] * distances)
        for drawn in counts:
            bag, out = np.flatnonzero(drawn), np.flatnonzero(drawn == 0)
            inside, outside = kernel.take(bag, 0).take(bag, 1), kernel.take(out, 0).take(bag, 1)
            bag_labels, weights = labels[bag], drawn[bag].astype(float)
            for cost in [cost for other, cost in POINTS if other == gamma]:
                model = _libsvm.fit(
                    inside, bag_labels, kernel="precomputed", C=2.0**cost, sample_weight=weights
                )
                errors.append(
                    np.mean(_libsvm.predict(outside, *model[:7], kernel="precomputed") != labels[out])
                )
    return errors


def hard_spectra(n_rows=162, n_columns=351, n_classes=6, seed=0):
    """Like near-infrared spectra: broad bands that vary a hundred times more than the classes differ."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, n_columns)
    bands = np.exp(-(((axis - rng.random((24, 1))) / rng.uniform(0.03, 0.2, (24, 1))) ** 2))
    y = np.arange(n_rows) % n_classes
    amounts = rng.normal(size=(n_rows, 24)) * np.maximum(0.45 ** np.arange(24), 0.002)
    amounts += 0.03 * rng.normal(size=(n_classes, 24))[y]
    X = (3 + amounts @ bands) * rng.normal(1, 0.03, (n_rows, 1)) + rng.normal(0, 0.1, (n_rows, 1))
    return X + rng.normal(0, 2e-4, X.shape), y, None


def noisy_table(n_rows, n_columns=20, seed=0):
    """Two classes of two clusters each, with a fifth of the labels drawn at random."""
    X, y = make_classification(n_rows, n_columns, n_informative=6, flip_y=0.2, random_state=seed)
    return X, y, None
