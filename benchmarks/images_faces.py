"""Whole photographs of faces, against DINOv2-small. Parts: accuracy, speed, memory.

Usage: python images_faces.py PEER_PYTHON WORK [PART...]. PEER_PYTHON can run images_peers.py. The photographs
and the peer's embeddings are made once, in the folder WORK.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from common import show, timed
from images_data import folds, peak_megabytes, scenes, unpacked
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import siftvote as sv

# Each kind of scene: its width and height, and the range by which the Yale photographs are rescaled.
SCENES = {"640 x 480": ((640, 480), (0.8, 2.6)), "4000 x 3000": ((4000, 3000), (3, 18))}


def photographs(work):
    folders = {"as published": unpacked("yale_expressions", work)}
    for seed, (name, (size, scales)) in enumerate(SCENES.items(), 10):
        folders[name] = work / name.replace(" ", "")
        if not folders[name].exists():
            scenes(folders["as published"], folders[name], size, scales, seed)
    return folders


def dino(python, folder, out):
    subprocess.run([python, Path(__file__).with_name("images_peers.py"), "dino", folder, out], check=True)
    return np.load(out)


def embedded_crops(python, work, folder):
    """The peer sees our crops, at its own 224 pixels."""
    crops, out = work / f"{folder.name}-crops", work / f"{folder.name}-crops.npz"
    if not out.exists():
        data = sv.read_images(folder, 224)
        for name, pixels in zip(data.ids, data.X, strict=True):
            (crops / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray((255 * pixels).round().astype(np.uint8)).save(crops / name, "PNG")
        dino(python, crops, out)
    found = np.load(out)
    return dict(zip(found["names"], found["embeddings"], strict=True))


def accuracy(python, work, folders):
    rows = []
    for name, folder in folders.items():
        data, n_files = sv.read_images(folder), len(list(folder.glob("*/*")))
        X, y, embeddings = data.X, data.y, embedded_crops(python, work, folder)
        E = np.array([embeddings[one] for one in data.ids])
        splits, ours, theirs = folds(y, data.groups, 5), 0, 0
        for training, test in splits:
            model = sv.AdaAdaSVM(random_state=0, n_jobs=1).fit(
                X[training], y[training], data.groups[training]
            )
            peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(E[training], y[training])
            ours += np.sum(model.predict(X[test]) == y[test])
            theirs += np.sum(peer.predict(E[test]) == y[test])
        scores = {"Ada-AdaSVM": 100 * ours / (5 * n_files), "DINOv2": 100 * theirs / (5 * n_files)}
        rows.append({"photographs": name, "faces found": f"{len(data)} of {n_files}", **scores})
    show("Yale expressions of unseen people, % by 5 x 5 folds; a face not found is a mistake", rows)


def classify(model, path):
    try:
        model.predict([path])
    except sv.SiftvoteError:  # The search for a face that is never found counts too.
        return


def speed(python, work, folders):
    """From the file to the answer, one photograph at a time. The peer neither finds nor crops the face."""
    data, rows = sv.read_images(folders["as published"]), []
    model = sv.AdaAdaSVM(random_state=0, n_jobs=1).fit(data.X, data.y, data.groups)
    for name, folder in folders.items():
        ours = 1000 * np.array([timed(classify, model, path).cpu for path in folder.glob("*/*")])
        theirs = 1000 * dino(python, folder / "happy", work / "timed.npz")["seconds"].mean()
        times = {
            "ours, mean": ours.mean(),
            "median": np.median(ours),
            "slowest": ours.max(),
            "DINOv2": theirs,
        }
        rows.append({"photographs": name, **times, "ratio of means": theirs / ours.mean()})
    show("CPU ms per photograph", rows)


def fit_on_paths(paths):
    sv.AdaAdaSVM(random_state=0, n_jobs=1, crop="face").fit(paths, [path.parent.name for path in paths])


def memory(python, work, folders):
    paths = sorted(folders["4000 x 3000"].glob("*/*"))
    rows = [
        {"photographs": len(some), "peak, MB": peak_megabytes(fit_on_paths, some)}
        for some in (paths[::6], paths)
    ]
    show("A fit on photographs of 12 megapixels, each 36 MB when decoded", rows)


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": speed, "memory": memory}
    peer_python, work_folder = sys.argv[1], Path(sys.argv[2])
    with threadpool_limits(1):
        for part in sys.argv[3:] or parts:
            parts[part](peer_python, work_folder, photographs(work_folder))
