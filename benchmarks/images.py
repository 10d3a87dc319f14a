"""Ada-AdaSVM against its paper's rivals and the usual alternatives. Parts: accuracy, speed, memory."""

import multiprocessing
import resource
import sys
import tarfile
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from common import SHARED, show, take_rows, timed
from skimage.data import lfw_subset
from skimage.feature import haar_like_feature, hog
from skimage.transform import integral_image
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.estimators.routing import SubjectFolds
from siftvote.images.stack import even_lighting, resized
from siftvote.recipes.images import HAAR_POOL, IMAGE_FEATURES, IMAGE_SIZE, AdaAdaSVM
from siftvote.selection.stumps.filters import FilterPool

N_REPEATS = 3
recipe = partial(AdaAdaSVM, random_state=0, n_jobs=1)


def faces(name, size, groups=None):
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(SHARED / "data" / "images" / f"{name}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        data = sv.read_images(f"{folder}/{name}", size, groups)
    return data.X, np.unique(data.y, return_inverse=True)[1], data.groups


def image_sets():
    digits = load_digits()
    return {
        "ORL": faces("orl_subjects", IMAGE_SIZE),
        "Yale subjects": faces("yale_subjects", IMAGE_SIZE),
        "Yale expressions": faces("yale_expressions", IMAGE_SIZE, "^[^_]+"),
        "lfw_subset": (lfw_subset(), np.arange(200) // 100, None),
        "digits": (digits.images, digits.target, None),
    }


def folds(y, groups=None, n_repeats=N_REPEATS):
    resampler = Resampler(y, groups)
    return [split for seed in range(n_repeats) for split in resampler.splits(5, np.random.default_rng(seed))]


# Each method fits on (images, labels, groups) and returns its prediction function.


def on_filters(classifier, select, X, y, groups):
    """A classifier on the recipe's pool of filters, or on as many as the recipe selects from it."""
    evened = even_lighting(X, "local")
    banks = [sv.GaborFeatures(exponent=0.5).fit(X), sv.HaarFeatures(max_features=HAAR_POOL).fit(X)]
    if select:
        rows, rng = np.arange(len(y)), np.random.default_rng(0)
        banks = [
            FilterPool(bank, evened).select(rows, y, np.ones(len(y)), count, 500, rng, n_jobs=1)
            for bank, count in zip(banks, (3 * IMAGE_FEATURES // 4, IMAGE_FEATURES // 4), strict=True)
        ]

    def features(images):
        evened = even_lighting(images, "local")
        return np.hstack([bank.transform(evened) for bank in banks])

    model = make_pipeline(StandardScaler(), classifier).fit(features(X), y)
    return lambda new: model.predict(features(new))


def adaboost(X, y, groups):
    """One class against the rest: scikit-learn's own multi-class stumps cannot cope with 40 classes."""
    n_problems = 1 if y.max() == 1 else y.max() + 1
    stumps = AdaBoostClassifier(n_estimators=IMAGE_FEATURES // n_problems, random_state=0)
    return on_filters(OneVsRestClassifier(stumps), True, X, y, groups)


def eigenfaces(X, y, groups):
    def pixels(images):
        return even_lighting(images, "global").reshape(len(images), -1)

    grid = {"pca__n_components": [20, 40], "pca__whiten": [False, True]}
    pipeline = make_pipeline(PCA(random_state=0), SVC(C=10))
    search = GridSearchCV(pipeline, grid, cv=SubjectFolds(3, groups, 0)).fit(pixels(X), y)
    return lambda new: search.predict(pixels(new))


def hog_svc(X, y, groups):
    def features(images, cell):
        return np.array([hog(one, pixels_per_cell=(cell, cell), cells_per_block=(2, 2)) for one in images])

    grid, inner = {"C": [1, 10]}, SubjectFolds(3, groups, 0)
    cells = sorted({max(2, X.shape[1] // n_cells) for n_cells in (4, 6, 8)})
    searches = {cell: GridSearchCV(SVC(), grid, cv=inner).fit(features(X, cell), y) for cell in cells}
    best = max(cells, key=lambda cell: searches[cell].best_score_)
    return lambda new: searches[best].predict(features(new, best))


def ours(X, y, groups, largest=None):
    size = largest if largest and X.shape[1] > largest else None
    return recipe(size=size).fit(X, y, groups).predict


SLOW = "AdaBoost (400 stumps on the selected filters; one repeat)"
METHODS = {
    "SVM (all filters)": partial(on_filters, sv.SVM(C=10), False),
    SLOW: adaboost,
    "AdaSVM (selected filters)": partial(on_filters, sv.SVM(C=10), True),
    "Ada-AdaSVM": ours,
    "Ada-AdaSVM at 24 x 24": partial(ours, largest=24),
    "eigenfaces + SVC, tuned": eigenfaces,
    "HOG + SVC, tuned": hog_svc,
}


def held_out(method, X, y, groups, splits):
    """Accuracy in %, CPU seconds per fit and CPU milliseconds per predicted row."""
    results = []
    for training, test in splits:
        fit = timed(method, X[training], y[training], take_rows(groups, training))
        answer = timed(fit.result, X[test])
        results.append((100 * np.mean(answer.result == y[test]), fit.cpu, 1000 * answer.cpu / len(test)))
    return np.mean(results, axis=0)


def warm_up():
    recipe().fit(lfw_subset()[::5], np.arange(40) // 20).predict(lfw_subset()[:2])
    sv.SVM().fit(np.eye(30), np.arange(30) % 2).predict(np.eye(30))


def accuracy():
    sets = image_sets()
    results = {
        label: {
            name: held_out(method, X, y, groups, folds(y, groups, 1 if label == SLOW else N_REPEATS))
            for name, (X, y, groups) in sets.items()
        }
        for label, method in METHODS.items()
    }
    titles = [
        f"Held-out accuracy, % ({N_REPEATS} x 5 folds)",
        "Training, CPU s",
        "Prediction, CPU ms per image",
    ]
    for k, title in enumerate(titles):
        rows = [{name: figures[k] for name, figures in row.items()} for row in results.values()]
        show(
            title,
            [{"method": m, **r, "mean": np.mean([*r.values()])} for m, r in zip(results, rows, strict=True)],
        )

    X, y = load_breast_cancer(return_X_y=True)
    grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.003, 0.01, 0.03, 0.1]}
    models = {
        "SVC, tuned": GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid),
        "AdaBoostSVM": sv.AdaBoostSVM(n_jobs=1, random_state=0),
        "AdaBoostSVM, diverse": sv.AdaBoostSVM(diverse=True, n_jobs=1, random_state=0),
    }
    scores = {
        name: 100 * np.mean([model.fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds(y)])
        for name, model in models.items()
    }
    show("Breast cancer, held-out accuracy, %", [scores])


def whole_fit(name, X, y):
    """The peer is timed on 5 images, and for 2 rounds on a tenth of the features, then scaled up."""
    training, test = folds(y)[0]
    per_image = timed(lambda: [haar_like_feature(integral_image(one), 0, 0, 24, 24) for one in X[:5]]).cpu / 5
    tenth = sv.HaarFeatures(max_features=16_234).fit_transform(X[training])
    boosting = timed(AdaBoostClassifier(n_estimators=2).fit, tenth, y[training])
    peer = per_image * len(training) + IMAGE_FEATURES * 10 * boosting.cpu / len(boosting.result.estimators_)
    exhaustive = recipe(features=sv.HaarFeatures(), n_candidates=None)
    for label, model in {"defaults": recipe(), "all Haar features in every round": exhaustive}.items():
        cpu = timed(model.fit, X[training], y[training]).cpu
        figures = {"ours, s": cpu, "peer, s": peer, "ratio": peer / cpu}
        yield {"data": name, "ours": label, **figures, "our accuracy": model.score(X[test], y[test])}


def selection(name, X, y):
    """200 stumps each, binning included. Accuracy is that of one SVC on the columns that each picked."""
    import lightgbm

    training, test = folds(y)[0]
    A, labels, n_classes = X[training], y[training], y.max() + 1
    options = {"num_leaves": 2, "max_bin": 63, "num_threads": 1, "force_col_wise": True, "verbose": -1}
    options |= (
        {"objective": "binary"} if n_classes == 2 else {"objective": "multiclass", "num_class": n_classes}
    )
    n_iterations = 200 if n_classes == 2 else 200 // n_classes
    peer = timed(lambda: lightgbm.train(options, lightgbm.Dataset(A, labels), n_iterations))
    own = timed(sv.BoostedStumpSelector(200, n_jobs=1).fit, A, labels)

    def score(columns):
        model = make_pipeline(StandardScaler(), SVC(C=10)).fit(A[:, columns], labels)
        return model.score(X[test][:, columns], y[test])

    return {
        "data": f"{name}, {len(A):,} x {A.shape[1]:,}",
        "ours, s": own.cpu,
        "LightGBM, s": peer.cpu,
        "LightGBM's stumps": peer.result.num_trees(),
        "ratio": peer.cpu / own.cpu,
        "our accuracy": score(own.result.chosen_),
        "LightGBM's accuracy": score(np.flatnonzero(peer.result.feature_importance())),
    }


def prediction(name, X, y):
    """Ours includes computing its features; the SVC is handed its own."""
    training, test = folds(y)[0]
    model = recipe().fit(X[training], y[training])
    own = timed(model.predict, X).cpu / len(X)
    pool = [sv.GaborFeatures(exponent=0.5), sv.HaarFeatures(max_features=HAAR_POOL)]
    for label, banks in {"all Haar features": [sv.HaarFeatures()], "the recipe's pool": pool}.items():
        values = np.hstack([bank.fit_transform(even_lighting(X, "local")) for bank in banks])
        values = StandardScaler(copy=False).fit(values[training]).transform(values)
        peer = timed(SVC(C=10).fit(values[training], y[training]).predict, values[test])
        yield {
            "data": name,
            "SVC on": f"{label} ({values.shape[1]:,})",
            "ours, ms": 1000 * own,
            "SVC, ms": 1000 * peer.cpu / len(test),
            "ratio": peer.cpu / len(test) / own,
            "our accuracy": model.score(X[test], y[test]),
            "SVC's accuracy": np.mean(peer.result == y[test]),
        }


def speed():
    sets = {
        "lfw_subset": (resized(lfw_subset(), (24, 24)), np.arange(200) // 100),
        "ORL": faces("orl_subjects", 24)[:2],
    }
    title = (
        f"A whole fit at 24 x 24, against scikit-image's Haar features and {IMAGE_FEATURES} AdaBoost rounds"
    )
    show(title, [row for name, data in sets.items() for row in whole_fit(name, *data)])
    digits = load_digits()
    tables = {
        name: (sv.HaarFeatures(max_features=20_000).fit_transform(X), y) for name, (X, y) in sets.items()
    }
    tables["digits, odd or even"] = sv.HaarFeatures().fit_transform(digits.images), digits.target % 2
    show("Selection, against LightGBM's stumps", [selection(name, *data) for name, data in tables.items()])
    show("Prediction per image", [row for name, data in sets.items() for row in prediction(name, *data)])


def peak_megabytes(model):
    X, y = np.random.default_rng(0).random((1000, 48, 48)), np.arange(1000) % 7
    X[np.arange(1000), 6 * y] += 0.3
    model.fit(X, y)
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def memory():
    steps = sv.HaarFeatures(), sv.BoostedStumpSelector(50, n_jobs=1), sv.AdaBoostSVM(n_jobs=1)
    rows = []
    for name, model in {
        "the recipe": recipe(),
        "a pipeline on 162,336 Haar features": make_pipeline(*steps),
    }.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
            rows.append(
                {"model": name, "peak of the process, MB": fresh.submit(peak_megabytes, model).result()}
            )
    show("Memory: 1,000 generated images of 48 x 48 in 7 classes", rows)


if __name__ == "__main__":
    parts = {"memory": memory, "accuracy": accuracy, "speed": speed}
    with threadpool_limits(1):
        warm_up()
        for part in sys.argv[1:] or parts:
            parts[part]()
