"""Running Debian's Weka on our tables. Needs the packages weka and default-jdk."""

import resource
import subprocess
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from siftvote.data.table import as_table

JAVA = ["java", "-XX:+UseSerialGC", "-Xmx2g", "-cp", "/usr/share/java/weka.jar"]
Run = namedtuple("Run", "output cpu")
Score = namedtuple("Score", "accuracy cpu")


@contextmanager
def arff(X, y):
    """A temporary ARFF file, with columns x0, x1, ... and categories as codes."""
    table = as_table(X)
    codes, classes = pd.factorize(np.asarray(y), sort=True)
    header = ["@relation table"]
    for j, n_levels in enumerate([*table.schema.n_levels, len(classes)]):
        kind = "{" + ",".join(map(str, range(n_levels))) + "}" if n_levels else "numeric"
        header.append(f"@attribute x{j} {kind}")
    rows = pd.DataFrame(np.column_stack([table.values, codes]))
    text = rows.to_csv(header=False, index=False, na_rep="?", float_format="%.15g")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        path.write_text("\n".join([*header, "@data", text]))
        yield path


def java(*arguments, timeout=120):
    """What a Java program prints, and the CPU seconds of its whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*JAVA, *map(str, arguments)], capture_output=True, text=True, timeout=timeout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or not done.stdout.strip():
        raise RuntimeError(f"Weka failed: {done.stderr}")
    return Run(done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def command(X, y, main_class, *options, file_flag="-i", timeout=120):
    """Run one of Weka's commands on a table. The JVM's start and the file's reading are taken off."""
    with arff(X, y) as path:
        start = java("weka.classifiers.rules.ZeroR", "-t", path, "-no-cv", "-v").cpu
        run = java(main_class, file_flag, path, *options, timeout=timeout)
    return Run(run.output, run.cpu - start)


def cross_validate(X, y, splits, classifier, *options, warm_up=False, timeout=120):
    """A classifier's accuracy on our (training rows, test rows) splits, and its CPU seconds.

    Only fitting and predicting on the main thread count: not the JVM's start, compiler threads or collector.
    With `warm_up`, the splits are first run once off the clock.
    """
    runs = list(splits) * (2 if warm_up else 1)
    with arff(X, y) as path:
        folds = path.with_name("folds.txt")
        np.savetxt(folds, [np.isin(np.arange(len(y)), test) for _, test in runs], fmt="%d", delimiter="")
        driver = Path(__file__).with_name("WekaFolds.java")
        output = java(driver, path, folds, classifier, *options, timeout=timeout).output
    cpu, n_rows, n_right = np.loadtxt(output.splitlines(), ndmin=2)[-len(splits) :].sum(axis=0)
    return Score(n_right / n_rows, cpu)
