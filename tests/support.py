"""Data and checks that several test modules use."""

import io
from collections import namedtuple
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pandas as pd
from sklearn.utils.estimator_checks import check_estimator

import siftvote as sv
from siftvote.cli.main import run

Result = namedtuple("Result", "status out err")


def mixed_table(n_rows=120, n_classes=2, seed=0):
    """Numeric, nominal and ordinal columns with blanks; `signal` and `colour` tell the class."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_rows) % n_classes
    colours = np.array(["red", "green", "blue", "it's grey"], dtype=object)
    X = pd.DataFrame(
        {
            "signal": rng.normal(3.0 * codes),
            "noise": rng.normal(size=n_rows),
            "colour": colours[np.where(rng.random(n_rows) < 0.8, codes % 4, rng.integers(4, size=n_rows))],
            "size": pd.Categorical(rng.choice(["S", "M", "L"], n_rows), ["S", "M", "L"], ordered=True),
            "constant": 1.0,
            "empty": np.nan,
        }
    )
    X = X.mask(rng.random(X.shape) < 0.03)
    return X, np.array([f"class {code}" for code in codes], dtype=object)


def assert_contract(estimator, exempt=None):
    """scikit-learn's checks; `exempt` maps a check's name to the reason that it cannot hold."""
    exempt = exempt and exempt | {name.replace("dense", "sparse"): why for name, why in exempt.items()}
    results = check_estimator(estimator, expected_failed_checks=exempt, on_fail=None, on_skip=None)
    failed = {row["check_name"]: repr(row["exception"]) for row in results if row["status"] == "failed"}
    assert not failed, failed


def reloaded(model, folder):
    sv.save(model, folder / "model.siftvote")
    return sv.load(folder / "model.siftvote")


def replicated_noise(n_subjects, n_columns, seed=0):
    """Three near-identical rows per subject, with arbitrary labels: any accuracy above chance is a leak."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_subjects), 3)
    X = rng.normal(size=(n_subjects, n_columns))[groups] + rng.normal(0, 0.01, (len(groups), n_columns))
    return X, rng.permutation(np.arange(n_subjects) % 2)[groups], groups


def write_table(folder, name="table.csv", **options):
    X, y = mixed_table(**options)
    X.insert(0, "class", y)
    X.insert(0, "sample_id", [f"s{row}" for row in range(len(X))])
    X.to_csv(folder / name, index=False)
    return folder / name


def command(*arguments):
    """Run the command line in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())
