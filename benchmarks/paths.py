"""Every recipe and command: `python benchmarks/paths.py [PART ...]`.

The parts are recipes, tasks, commands, studies, outcomes, layouts, page and startup.
Each API case runs in a forked process of its own, so that its peak memory is its own. Needs Linux.
"""

import multiprocessing
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import show, timed
from joblib import parallel_config
from PIL import Image, ImageOps
from skimage.data import astronaut
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, cross_validate, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import siftvote as sv
from siftvote.recipes.registry import recipes_for

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import programs
from studies import Design, simulate
from web.conftest import Client

RECIPES = recipes_for("classes")

# Rows, columns and classes.
SHAPES = {
    "base": (200, 40, 2),
    "10x rows": (2000, 40, 2),
    "10x columns": (200, 400, 2),
    "10x classes": (200, 40, 20),
}
SMALL, LARGE = SHAPES["base"], (1000, 2000, 4)
OPTIONS = {"auto": {"time_budget": 3}, "svm-ensemble": {"n_members": 30}}


class PLSClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.model_ = PLSRegression(self.n_components).fit(X, (y[:, None] == self.classes_).astype(float))
        return self

    def predict(self, X):
        return self.classes_[self.model_.predict(X).argmax(axis=1)]


PEERS = {
    "svm-ensemble": lambda: make_pipeline(
        StandardScaler(),
        GridSearchCV(SVC(), {"C": [0.1, 1, 10, 100], "gamma": [1e-4, 1e-3, 0.01, 0.1]}, n_jobs=-1),
    ),
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegressionCV(max_iter=1000)),
    "pls-da": lambda: GridSearchCV(PLSClassifier(), {"n_components": range(1, 21, 3)}, n_jobs=-1),
    "forest": lambda: GridSearchCV(
        RandomForestClassifier(200, n_jobs=-1),
        [{"max_features": ["sqrt", 0.1]}, {"min_samples_leaf": [5]}],
        cv=3,
    ),
}


def table(n_rows, n_columns, n_classes, n_new=0):
    X, y = make_classification(
        n_rows + n_new,
        n_columns,
        n_informative=10,
        n_redundant=10,
        n_classes=n_classes,
        n_clusters_per_class=1,
        class_sep=1.5,
        random_state=7,
    )
    return pd.DataFrame(X).add_prefix("x"), y


def quickest(function, *args, **kwargs):
    """The best of up to five runs within a second: a forked process's first run pays for copying pages."""
    runs = [timed(function, *args, **kwargs)]
    while len(runs) < 5 and sum(run.wall for run in runs) < 1:
        runs.append(timed(function, *args, **kwargs))
    return min(runs, key=lambda run: run.wall)


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**10


def recipe_case(name, shape):
    print(name, shape, file=sys.stderr)
    X, y = table(*shape, n_new=2000)
    train, new = (X[:-2000], y[:-2000]), X[-2000:]
    fit = quickest(sv.recipe(name, random_state=0, **OPTIONS.get(name, {})).fit, *train)
    model, many = fit.result, quickest(fit.result.predict, new)
    row = {"fit s": fit.wall, "accuracy": np.mean(many.result == y[-2000:])}
    row |= {"1 row ms": 1000 * quickest(model.predict, new[:1]).wall, "2,000 rows ms": 1000 * many.wall}
    with tempfile.TemporaryDirectory() as scratch:
        row["save ms"] = 1000 * quickest(sv.save, model, Path(scratch, "model")).wall
        row["load ms"] = 1000 * quickest(sv.load, Path(scratch, "model")).wall
    row["peak MiB"] = peak_mib()
    if name in PEERS:
        with parallel_config("threading"):
            peer = quickest(PEERS[name]().fit, *train)
        row |= {"peer fit s": peer.wall, "peer accuracy": peer.result.score(new, y[-2000:])}
        if name == "forest":
            untuned = quickest(RandomForestClassifier(500, n_jobs=-1).fit, *train)
            row |= {"untuned fit s": untuned.wall, "untuned accuracy": untuned.result.score(new, y[-2000:])}
        row["peer pickle ms"] = 1000 * quickest(lambda: pickle.loads(pickle.dumps(peer.result))).wall
    return row


def recipes():
    for name in RECIPES:
        sv.recipe(name, **OPTIONS.get(name, {})).fit(*table(40, 20, 2)).predict(table(5, 20, 2)[0])
    shapes = SHAPES | {"large": LARGE}
    found = {
        name: {label: in_own_process(recipe_case, name, shape) for label, shape in shapes.items()}
        for name in RECIPES
    }
    for label in ("base", "large"):
        show(
            f"Recipes through the API, {label} {shapes[label]}",
            [{"recipe": name, **found[name][label]} for name in RECIPES],
        )
    for measure in ("fit s", "2,000 rows ms", "peak MiB"):
        growth = [
            {
                "recipe": name,
                **{label: one[label][measure] / one["base"][measure] for label in list(SHAPES)[1:]},
            }
            for name, one in found.items()
        ]
        show(f"Growth of {measure}", growth)


def write_table(folder, shape):
    X, y = table(*shape)
    X.round(4).assign(label=y).to_csv(path := Path(folder, "table.csv"), index=False)
    return path


def task_case(shape):
    with tempfile.TemporaryDirectory() as scratch:
        path = write_table(scratch, shape)
        read = quickest(sv.read_table, path, "label")
        X, y = read.result.X, read.result.y
        ours, peer = sv.Chain(sv.Preparation(), sv.SVM()), make_pipeline(StandardScaler(), SVC())
        evaluation = quickest(sv.evaluate, ours, X, y)
        seconds = {
            "read": (read, quickest(pd.read_csv, path)),
            "evaluate an SVM": (evaluation, quickest(cross_validate, peer, X, y, cv=10)),
            "permute it 4 times": (
                quickest(sv.permutation_test, ours, X, y, None, 4, cv=3),
                quickest(permutation_test_score, peer, X, y, cv=3, n_permutations=4),
            ),
            "select": (quickest(sv.selection_stability, "cfs", X, y), None),
        }
    return {
        task: f"{own.cpu:.2f}" + (f" ({other.cpu / own.cpu:.1f}x)" if other else "")
        for task, (own, other) in seconds.items()
    } | {"peak MiB": peak_mib()}


def tasks():
    task_case((40, 20, 2))
    rows = [
        {"table": label, **in_own_process(task_case, shape)}
        for label, shape in (SHAPES | {"large": LARGE}).items()
    ]
    show("Tasks through the API: CPU seconds (and speed relative to pandas or scikit-learn)", rows)


# A process inherits its parent's peak memory, so a small one stands between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def launched(*arguments, environment=None):
    """Seconds on the clock and peak MiB of one Python process."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    seconds, kib = subprocess.check_output(command, env=environment).split()
    return float(seconds), int(kib) // 2**10


def commands():
    rows = {}
    for label, shape in (("small", SMALL), ("large", LARGE)):
        with tempfile.TemporaryDirectory() as scratch:
            path = write_table(scratch, shape)
            data = [path, "--target", "label"]
            out = ["--out", f"{scratch}/run", "--overwrite"]
            cases = {
                f"fit {name}": [
                    "fit",
                    *data,
                    *out,
                    "--recipe",
                    name,
                    *["--time-budget", 3] * (name == "auto"),
                ]
                for name in RECIPES[::-1]
            }
            cases |= {
                "predict": ["predict", f"{scratch}/run", path],
                "inspect": ["inspect", *data],
                "evaluate, 6 members": ["evaluate", *data, *out, "--members", 6],
                "permute, 6 members, 4 shuffles": [
                    "permute",
                    *data,
                    *out,
                    "--members",
                    6,
                    "--permutations",
                    4,
                ],
                "select": ["select", *data, *out],
                "compare chaid, pls-da": [
                    "compare",
                    *data,
                    *out,
                    "--recipe",
                    "chaid,pls-da",
                    "--no-baselines",
                ],
            }
            for name, arguments in cases.items():
                seconds, mib = launched("-m", "siftvote", *arguments)
                rows.setdefault(name, {"command": name}).update({f"{label} s": seconds, f"{label} MiB": mib})
    show(f"Commands, small {SMALL} and large {LARGE}", list(rows.values()))


# Rows and columns. Each subject has two rows.
STUDIES = {"base": (80, 300), "10x rows": (800, 300), "10x columns": (80, 3000), "large": (400, 5000)}
PLAIN = {"target": "class", "no_batch": True}
#: The command, its options of reading, and its other options.
STUDY_PATHS = {
    "sample sheet": ("inspect", PLAIN, {}),
    "default fit, with markers": ("fit", PLAIN, {}),
    "batches": ("fit", {"target": "class"}, {}),
    "pairs": ("fit", PLAIN | {"target": "visit"}, {"paired": True}),
    "covariates": ("fit", PLAIN | {"covariates": "age"}, {}),
    "panel": ("select", PLAIN, {"max_features": 5}),
    "threshold": ("fit", PLAIN, {"specificity": 0.9}),
}
PREDICTIONS = {"predict": {}, "sets": {"confidence": 0.9}, "explanations": {"explain": True}}


def write_study(folder, n_rows, n_columns):
    """An export with samples in columns, and its sheet."""
    rng, row = np.random.default_rng(3), np.arange(n_rows)
    subject, visit, batch = row // 2, row % 2, row // 4 % 4
    logs = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, n_columns))[subject]
    logs += rng.normal(0, 0.5, (4, n_columns))[batch]
    logs[:, :10] += 1.5 * (subject % 2)[:, None]
    logs[:, 10:20] += visit[:, None]
    names = [f"K{number}" for number in row]
    export = pd.DataFrame(
        np.exp(0.5 * logs.T + 9).round(1), columns=[f"{name}.mzML Peak area" for name in names]
    )
    export.insert(0, "row m/z", rng.uniform(80, 900, n_columns).round(4))
    export.rename(index="peak {}".format).to_csv(Path(folder, "peaks.csv"), index_label="name")
    sheet = {"sample": names, "patient": [f"P{number}" for number in subject], "batch": batch}
    sheet |= {"class": np.array(["well", "ill"])[subject % 2], "visit": np.array(["before", "after"])[visit]}
    pd.DataFrame(sheet | {"age": rng.integers(30, 80, n_rows)[subject]}).to_csv(
        Path(folder, "sheet.csv"), index=False
    )
    return Path(folder, "peaks.csv"), Path(folder, "sheet.csv")


def write_photographs(folder, n_photographs):
    """One portrait at many places in a larger frame, upright or mirrored."""
    rng, portrait = np.random.default_rng(0), Image.fromarray(astronaut())
    for number in range(n_photographs):
        frame = Image.new("RGB", (1024, 768), "grey")
        frame.paste(ImageOps.mirror(portrait) if number % 2 else portrait, tuple(rng.integers(250, size=2)))
        (path := Path(folder, "photos", "ab"[number % 2], f"{number}.jpg")).parent.mkdir(
            parents=True, exist_ok=True
        )
        frame.save(path)
    return Path(folder, "photos")


def flags(options):
    for name, value in options.items():
        yield from [f"--{name.replace('_', '-')}", value][: 1 if value is True else 2]


def both_ways(call, *arguments):
    """The call's time, then the command's time and memory."""
    seconds = timed(call).wall
    return seconds, *launched("-m", "siftvote", *arguments)


def study_case(name, data, reading, options):
    written = {} if name == "inspect" else {"out": data.with_name("run"), "overwrite": True}

    def call():
        return getattr(sv.Study(data, **reading), name)(**options, **written)

    return both_ways(call, name, data, *flags(reading | options | written))


def study_cases(shape):
    with tempfile.TemporaryDirectory() as scratch:
        data, sheet = write_study(scratch, *shape)
        found = {
            path: study_case(name, data, reading | {"labels": sheet}, options)
            for path, (name, reading, options) in STUDY_PATHS.items()
        }
        for path, options in PREDICTIONS.items():
            call = partial(sv.predict, f"{scratch}/run", data, **options)
            found[path] = both_ways(call, "predict", f"{scratch}/run", data, *flags(options))
        if shape[1] == STUDIES["base"][1]:
            found["faces, an eighth as many"] = study_case(
                "fit", write_photographs(scratch, shape[0] // 8), {}, {}
            )
    return found


def show_both_ways(title, cases):
    cases(STUDIES["base"])  # Compiles and imports.
    found = {label: cases(shape) for label, shape in STUDIES.items()}
    rows = [
        {"path": path}
        | {
            label: "{:.1f}; {:.1f}; {}".format(*one[path]) if path in one else ""
            for label, one in found.items()
        }
        for path in found["base"]
    ]
    show(f"{title} {STUDIES}: seconds in Python; seconds and MiB on the command line", rows)


def studies():
    show_both_ways("Whole studies", study_cases)


def outcome_cases(shape):
    """Each outcome alone and in two layers; then predicting, and adapting to another site."""
    found = {}
    for outcome, layers in product(("classes", "numeric", "survival"), (None, "whole")):
        design = Design(outcome, 1.0, *shape, layers=layers)
        with tempfile.TemporaryDirectory() as scratch:
            made, out = simulate(design, 11), {"out": f"{scratch}/run", "overwrite": True}
            data, sheet = made.given()
            frames = (data if layers else {"table": data}) | sheet
            files = {name: f"{scratch}/{name}.csv" for name in frames}
            for name, frame in frames.items():
                frame.to_csv(files[name], index=False, float_format="%.4f")
            reading = {"target": "target", **made.options} | {name: files.pop(name) for name in sheet}
            files = list(files.values())

            def fit(source=files if layers else files[0], reading=reading, out=out):
                return sv.Study(source, **reading).fit(**out)

            name = outcome + ", two layers" * bool(layers)
            found[name] = both_ways(fit, "fit", *files, *flags(reading | out))
            if not layers:
                run, reference = out["out"], f"{scratch}/reference.csv"
                found[f"{name}, predict"] = both_ways(
                    partial(sv.predict, run, *files), "predict", run, *files
                )
                simulate(design, 11, new=True).at_other_site(11)[0].table.to_csv(reference, index=False)
                out = out | {"out": f"{scratch}/moved"}
                adapt = partial(sv.adapt, run, reference, **out)
                found[f"{name}, adapt"] = both_ways(adapt, "adapt", run, reference, *flags(out))
    return found


def outcomes():
    show_both_ways("Outcomes, layers and sites", outcome_cases)


def widened(width):
    """What the tests' exports know of their features, for more of them."""
    numbers = np.arange(width)
    forms = {"GENES": "GEN{}", "PROTEINS": "P1{:04}", "COMPOUNDS": "compound {}"}
    found = {name: list(map(form.format, numbers)) for name, form in forms.items()}
    found |= {"MASSES": (100.0123 + 0.317 * numbers).round(4), "TIMES": (0.53 + 0.01 * numbers).round(2)}
    return found | {"N_FEATURES": width, "NUMBERS": numbers}


def layouts(n_samples=60, widths=(300, 3000)):
    """Invented exports of each program, read in Python and inspected on the command line."""
    names, rows = [f"S{number}" for number in range(n_samples)], {}
    with tempfile.TemporaryDirectory() as scratch:
        path, sheet = Path(scratch, "export.txt"), Path(scratch, "sheet.csv")
        pd.DataFrame({"sample": names, "state": map(programs.class_of, names)}).to_csv(sheet, index=False)
        for width, (name, (write, _)) in product(widths, programs.PROGRAMS.items()):
            vars(programs).update(widened(width))
            path.write_text(write(names, np.random.default_rng(0).integers(1000, 90_000, (width, n_samples))))
            read = quickest(sv.read_table, path, "state", labels=sheet)
            row = rows.setdefault(name, {"export": name, "layout": read.result.reading.layout})
            row[f"{width:,} features, s"] = read.wall
            if width == widths[-1]:
                inspect = ["inspect", path, "--target", "state", "--labels", sheet]
                row["command, s"] = launched("-m", "siftvote", *inspect)[0]
    show(f"Exports of {n_samples} samples", list(rows.values()))


def page():
    """From the upload of a file to the page that shows what was understood."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        served = sv.open_page(Path(scratch, "studies"), browser=False, wait=False)
        client = Client(served)

        def bring(path):
            assert client.get(client.go(upload=client.upload(path))).status == 200

        for shape in ((40, 20, 2), (100, 5000, 2), (100, 50_000, 2), (10_000, 500, 2)):
            path = write_table(scratch, shape)
            rows.append(
                {"table": shape, "s": timed(bring, path).wall, "pandas, s": timed(pd.read_csv, path).wall}
            )
        served.close()
    show("The page", rows[1:])


def startup(recipes=RECIPES):
    def best(*arguments):
        return min(launched(*arguments)[0] for _ in range(5))

    imports = best("-c", "import sklearn, pandas, numba, matplotlib.pyplot")
    with tempfile.TemporaryDirectory() as scratch:
        load_iris(as_frame=True).frame.to_csv(path := f"{scratch}/iris.csv", index=False)
        fit = ["-m", "siftvote", "fit", path, "--target", "target", "--out", f"{scratch}/run", "--overwrite"]
        rows = []
        for name in list(recipes)[::-1]:
            empty_cache = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/{name}"}
            recipe = ["--recipe", name, *["--time-budget", 3] * (name == "auto")]
            first, *later = (launched(*fit, *recipe, environment=empty_cache)[0] for _ in range(3))
            rows.append(
                {"command": f"fit {name}", "first run": first / imports, "later": min(later) / imports}
            )
        for arguments in (["--help"], ["predict", f"{scratch}/run", path]):
            rows.append(
                {
                    "command": arguments[0],
                    "first run": "",
                    "later": best("-m", "siftvote", *arguments) / imports,
                }
            )
    show(f"Waiting on iris, in units of the {imports:.2f} s that the four libraries take to import", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = (recipes, tasks, commands, studies, outcomes, layouts, page, startup)
    for part in [globals()[name] for name in sys.argv[1:]] or parts:
        part()
