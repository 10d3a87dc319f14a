"""Images whose patterns may lie anywhere, against ResNet-18 with a tuned logistic regression.

Usage: python images_texture.py PEER_PYTHON WORK. PEER_PYTHON can run images_peers.py. The peer's features and
times are kept in the folder WORK; delete them to time the peer anew.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from common import show, take_rows, timed
from images_data import folds, unpacked
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import siftvote as sv


def resnet(python, folder):
    if not (out := folder.with_suffix(".resnet.npz")).exists():
        subprocess.run(
            [python, Path(__file__).with_name("images_peers.py"), "resnet", folder, out], check=True
        )
    return np.load(out)


def compare(python, folder):
    data, peer = sv.read_images(folder), resnet(python, folder)
    features = peer["embeddings"][[peer["names"].tolist().index(name) for name in data.ids]]
    paths = np.array([folder / name for name in data.ids])
    logistic = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=300))
    search = GridSearchCV(
        logistic, {"logisticregression__C": [0.001, 0.01, 0.1, 1, 10]}, cv=3, scoring="balanced_accuracy"
    )
    calls, seconds = {name: data.y.copy() for name in ("ours, %", "ours, turned 90°, %", "ResNet-18, %")}, 0
    for training, test in folds(data.y, data.groups, n_repeats=1):
        model = sv.recipe("ada-adasvm", random_state=0, n_jobs=1)
        model.fit(data.X[training], data.y[training], take_rows(data.groups, training))
        answer = timed(model.predict, list(paths[test]))
        turned = model.predict([Image.open(path).transpose(Image.ROTATE_90) for path in paths[test]])
        theirs = search.fit(features[training], data.y[training]).predict(features[test])
        for column, predicted in zip(calls.values(), (answer.result, turned, theirs), strict=True):
            column[test] = predicted
        seconds += answer.cpu
    ours, theirs = 1000 * seconds / len(data), 1000 * peer["seconds"].mean()
    scores = {name: 100 * balanced_accuracy_score(data.y, predicted) for name, predicted in calls.items()}
    return {"data": folder.name, **scores, "ours, ms": ours, "ResNet-18, ms": theirs, "ratio": theirs / ours}


if __name__ == "__main__":
    python, work = sys.argv[1:]
    with threadpool_limits(1):
        rows = [
            compare(python, unpacked(name, work)) for name in ("steel_defects", "white_cells", "bccd_cells")
        ]
    show("Balanced accuracy by 5 folds, and CPU time from the file to the answer", rows)
