"""Ada-AdaSVM on small images. Parts: accuracy (the default), peers, speed, memory.

Whole photographs of faces are in images_faces.py, and surfaces and cells in images_texture.py.
"""

import sys
import tempfile
from functools import partial

import numpy as np
from common import show, take_rows, timed
from images_data import folds, peak_megabytes, tinted, unpacked
from skimage.data import lfw_subset
from skimage.feature import haar_like_feature, hog
from skimage.transform import integral_image
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.estimators.routing import SubjectFolds
from siftvote.images.stack import even_lighting, grey_stack, resized
from siftvote.selection.stumps.image_features import N_BOOSTED

recipe = partial(sv.AdaAdaSVM, random_state=0, n_jobs=1)


def read(name, size=None):
    """Images, classes, subjects, and the share of the files that were kept: one with no face is left out."""
    with tempfile.TemporaryDirectory() as work:
        folder = unpacked(name, work)
        data, n_files = sv.read_images(folder, size), len(list(folder.glob("*/*")))
    return data.X, np.unique(data.y, return_inverse=True)[1], data.groups, len(data) / n_files


def image_sets():
    digits = load_digits()
    return {
        "ORL": read("orl_subjects"),
        "Yale subjects": read("yale_subjects"),
        "Yale expressions": read("yale_expressions"),
        "lfw_subset": (lfw_subset(), np.arange(200) // 100, None, 1),
        "digits": (digits.images, digits.target, None, 1),
        "blood cells": read("bccd_cells"),
    }


# Each method fits on (images, labels, groups) and returns its prediction function.


def ours(X, y, groups):
    return recipe().fit(X, y, groups).predict


def ada_svm(X, y, groups):
    return (
        sv.ImageChain(sv.ImageFeatures(random_state=0, n_jobs=1), make_pipeline(StandardScaler(), SVC(C=10)))
        .fit(X, y)
        .predict
    )


def eigenfaces(X, y, groups):
    def pixels(images):
        return even_lighting(grey_stack(images), "global").reshape(len(images), -1)

    grid = {"pca__n_components": [20, 40], "pca__whiten": [False, True]}
    pipeline = make_pipeline(PCA(random_state=0), SVC(C=10))
    search = GridSearchCV(pipeline, grid, cv=SubjectFolds(3, groups, 0)).fit(pixels(X), y)
    return lambda new: search.predict(pixels(new))


def hog_svc(X, y, groups):
    def features(images, cell):
        return np.array(
            [hog(one, pixels_per_cell=(cell, cell), cells_per_block=(2, 2)) for one in grey_stack(images)]
        )

    grid, inner = {"C": [1, 10]}, SubjectFolds(3, groups, 0)
    cells = sorted({max(2, X.shape[1] // n_cells) for n_cells in (4, 6, 8)})
    searches = {cell: GridSearchCV(SVC(), grid, cv=inner).fit(features(X, cell), y) for cell in cells}
    best = max(cells, key=lambda cell: searches[cell].best_score_)
    return lambda new: searches[best].predict(features(new, best))


def held_out(method, X, y, groups, share_kept):
    """Accuracy in %, with a file that was left out as a mistake; CPU seconds per fit; and ms per image."""
    right, fits, predictions = [], [], []
    for training, test in folds(y, groups):
        fit = timed(method, X[training], y[training], take_rows(groups, training))
        answer = timed(fit.result, X[test])
        right += list(answer.result == y[test])
        fits.append(fit.cpu)
        predictions.append(1000 * answer.cpu / len(test))
    return 100 * np.mean(right) * share_kept, np.mean(fits), np.mean(predictions)


def show_methods(methods, sets):
    for label, method in methods.items():
        results = {name: held_out(method, *one) for name, one in sets.items()}
        rows = [
            {"": title} | {name: figures[k] for name, figures in results.items()}
            for k, title in enumerate(["accuracy, %", "fit, CPU s", "CPU ms per image"])
        ]
        show(f"{label}, by 3 x 5 folds", rows)


def warm_up():
    recipe().fit(lfw_subset()[::5], np.arange(40) // 20).predict(lfw_subset()[:2])


def accuracy():
    generated = {
        "two hues": (*tinted([140, 110, 110], [110, 125.3, 110]), None, 1),
        "two greys": (*tinted([110] * 3, [135] * 3), None, 1),
    }
    show_methods({"Ada-AdaSVM": ours}, image_sets() | generated)


def peers():
    methods = {"SVC on our filters": ada_svm, "HOG + SVC, tuned": hog_svc, "Eigenfaces + SVC": eigenfaces}
    show_methods(methods, image_sets())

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
    peer = per_image * len(training) + N_BOOSTED * 10 * boosting.cpu / len(boosting.result.estimators_)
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
    values = sv.HaarFeatures().fit_transform(even_lighting(X, "local"))
    values = StandardScaler(copy=False).fit(values[training]).transform(values)
    peer = timed(SVC(C=10).fit(values[training], y[training]).predict, values[test])
    return {
        "data": name,
        "ours, ms": 1000 * own,
        "SVC on all Haar features, ms": 1000 * peer.cpu / len(test),
        "ratio": peer.cpu / len(test) / own,
        "our accuracy": model.score(X[test], y[test]),
        "SVC's accuracy": np.mean(peer.result == y[test]),
    }


def speed():
    sets = {
        "lfw_subset": (resized(lfw_subset(), (24, 24)), np.arange(200) // 100),
        "ORL": read("orl_subjects", 24)[:2],
    }
    title = f"A whole fit at 24 x 24, against scikit-image's Haar features and {N_BOOSTED} AdaBoost rounds"
    show(title, [row for name, data in sets.items() for row in whole_fit(name, *data)])
    digits = load_digits()
    tables = {
        name: (sv.HaarFeatures(max_features=20_000).fit_transform(X), y) for name, (X, y) in sets.items()
    }
    tables["digits, odd or even"] = sv.HaarFeatures().fit_transform(digits.images), digits.target % 2
    show("Selection, against LightGBM's stumps", [selection(name, *data) for name, data in tables.items()])
    show("Prediction per image", [prediction(name, *data) for name, data in sets.items()])


def fit_generated():
    X, y = np.random.default_rng(0).random((1000, 48, 48)), np.arange(1000) % 7
    X[np.arange(1000), 6 * y] += 0.3
    recipe().fit(X, y)


def memory():
    show("A fit on 1,000 generated images of 48 x 48", [{"peak, MB": peak_megabytes(fit_generated)}])


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "peers": peers, "speed": speed, "memory": memory}
    with threadpool_limits(1):
        warm_up()
        for part in sys.argv[1:] or ["accuracy"]:
            parts[part]()
