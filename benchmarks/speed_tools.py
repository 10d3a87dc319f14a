"""Generated tables, clocks and processes for the speed benchmarks."""

import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
from common import timed
from sklearn.datasets import make_classification

from siftvote.recipes.registry import recipes_for

RECIPES = recipes_for("classes")

# Rows, columns and classes.
SHAPES = {
    "base": (200, 40, 2),
    "10x rows": (2000, 40, 2),
    "10x columns": (200, 400, 2),
    "10x classes": (200, 40, 20),
}
SMALL, LARGE = SHAPES["base"], (1000, 2000, 4)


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


def write_table(folder, shape):
    X, y = table(*shape)
    X.round(4).assign(label=y).to_csv(path := Path(folder, "table.csv"), index=False)
    return path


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


def run_parts(*parts):
    """Those that the command line names, or else all."""
    warnings.simplefilter("ignore")
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
