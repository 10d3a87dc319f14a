"""Checks on the labels, costs, subjects and row weights that come with a table."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from siftvote.core.errors import SiftvoteError, check_choice, unknown
from siftvote.core.text import spell

MAX_CLASSES = 1000
#: None, "balanced", or weights by class.
ClassWeight: TypeAlias = str | Mapping[Any, float] | None


def as_values(values: Any) -> np.ndarray:
    """An array, in which a list's NaN or number beside text has not turned into text."""
    array = np.asarray(values)
    if (
        array.dtype.kind == "U"
        and isinstance(values, list | tuple)
        and pd.api.types.infer_dtype(values, skipna=False) != "string"
    ):
        return np.array(values, dtype=object)
    return array


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, as they were given, and each row's position among them."""
    if y is None:
        raise SiftvoteError("This estimator requires y to be passed, but the target y is None.")
    labels = as_values(y)
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if len(labels) != n_rows:
        raise SiftvoteError(f"There are {n_rows} rows but {len(labels)} labels. Give one label per row.")
    codes, classes = pd.factorize(labels, sort=True)
    if (codes < 0).any():
        raise SiftvoteError(f"Row {np.argmax(codes < 0) + 1} has no label (NaN). Leave such rows out.")
    if classes.dtype == object and pd.api.types.infer_dtype(classes) in {"boolean", "integer", "floating"}:
        classes = np.array(classes.tolist())
    if classes.dtype.kind in "fc" and not (np.isfinite(classes) & (classes == classes.round())).all():
        raise SiftvoteError(
            "Unknown label type: the target is continuous or infinite. Give classes as text or whole numbers."
        )
    if len(classes) > MAX_CLASSES:
        raise SiftvoteError(
            f"The target has {len(classes):,} classes and the limit is {MAX_CLASSES:,}. "
            "Check that it is the class column and not an identifier."
        )
    return classes, codes


def encode_numbers(y: Any, n_rows: int) -> np.ndarray:
    """A numeric target, checked."""
    if y is None:
        raise SiftvoteError("This estimator requires y to be passed, but the target y is None.")
    numbers = np.asarray(pd.to_numeric(column_or_1d(as_values(y), warn=True), errors="coerce"), np.float64)
    if len(numbers) != n_rows:
        raise SiftvoteError(f"There are {n_rows} rows but {len(numbers)} target values. Give one per row.")
    if (bad := ~np.isfinite(numbers)).any():
        raise SiftvoteError(f"The target is not a number in row {bad.argmax() + 1}. Leave such rows out.")
    if n_rows < 2:
        raise SiftvoteError(f"There {('are 0 samples', 'is 1 sample')[n_rows]}. Give at least two.")
    return numbers


def require_two_classes(classes: np.ndarray) -> None:
    if not len(classes):
        raise SiftvoteError("There are 0 samples. Give rows of at least two classes.")
    if len(classes) < 2:
        raise SiftvoteError(f"All rows are of one class, {str(classes[0])!r}. Give at least two classes.")


def check_subjects(groups: Any, n_rows: int) -> np.ndarray:
    subjects = as_values(groups)
    if subjects.shape != (n_rows,):
        raise SiftvoteError(
            f"groups must have one value for each of the {n_rows} rows, not {subjects.shape}."
        )
    if (blank := pd.isna(subjects)).any():
        raise SiftvoteError(f"Row {blank.argmax() + 1} has no group. Give every row its subject.")
    if subjects.dtype.kind == "f" and (subjects % 1).any():
        raise SiftvoteError(
            "groups holds fractions, as weights do. Give weights as sample_weight=, and subjects as text "
            "or whole numbers."
        )
    return subjects


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Row weights as a new float array."""
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise SiftvoteError(f"sample_weight must have shape ({n_rows},), not {weights.shape}.")
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        row = int(bad.argmax())
        raise SiftvoteError(f"Row {row + 1} has the weight {weights[row]}. Weights must be 0 or more.")
    if not weights.any():
        raise SiftvoteError("Every weight is zero. Give at least one row a weight above zero.")
    return weights


def balanced(weights: np.ndarray, codes: np.ndarray, power: float = 1.0) -> np.ndarray:
    """Row weights under which every class has the same total. A `power` below 1 goes part of the way."""
    totals = np.bincount(codes, weights)
    per_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    return weights * per_class[codes] ** power


def with_class_weights(
    weights: np.ndarray, class_weight: ClassWeight, classes: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Row weights times those of their classes: None, "balanced" or a mapping by label."""
    if class_weight is not None and not isinstance(class_weight, Mapping | pd.Series):
        check_choice("class weight", str(class_weight), ["balanced"])
        return balanced(weights, codes)
    given, labels = {} if class_weight is None else dict(class_weight), classes.tolist()
    names = [str(label) for label in labels]  # The command line can only give text.
    per_class = np.array([given.get(label, given.get(str(label), 1)) for label in labels], dtype=float)
    spare = [key for key in given if key not in labels and key not in names]
    # A fold may lack a class, so a spare label is a slip only if some class has no weight either.
    if spare and len(given) - len(spare) < len(labels):
        raise unknown("class", spare[0], names)
    if not (np.isfinite(per_class) & (per_class >= 0)).all() or not per_class.any():
        raise SiftvoteError(f"Class weights must be 0 or more, and not all 0. They are {given}.")
    return weights * per_class[codes]


def class_position(classes: np.ndarray, label: Any) -> int:
    """The position of the class with this spelling; by default the last."""
    names = [str(name) for name in classes]
    if label is not None and str(label) not in names:
        raise unknown("class", label, names)
    return len(names) - 1 if label is None else names.index(str(label))


def class_positions(labels: Any, classes: Any, missing: int | None = None) -> np.ndarray:
    """Where labels stand among classes. A command line can only give a number as text, so "1" finds 1."""
    known: dict[Any, int] = {}
    for name in (str, spell, lambda label: label):
        known |= {name(label): k for k, label in enumerate(classes)}
    found = [known.get(label, known.get(spell(label), known.get(str(label), missing))) for label in labels]
    if None in found:
        raise unknown("class", labels[found.index(None)], classes)
    return np.array(found)


def cost_matrix(costs: Any, classes: np.ndarray) -> np.ndarray | None:
    """Costs with a row per true class and a column per predicted one."""
    if costs is None:
        return None
    n = len(classes)
    try:
        if isinstance(costs, Mapping):
            matrix = 1 - np.eye(n)
            for pair, cost in costs.items():
                true, predicted = class_positions(pair if isinstance(pair, tuple) else [], classes)
                matrix[true, predicted] = cost
        else:
            matrix = np.array(costs, dtype=np.float64).reshape(n, n)
    except SiftvoteError:
        raise
    except (TypeError, ValueError) as error:
        raise SiftvoteError(
            f"costs must be {{(true class, predicted class): cost}} or a {n} x {n} matrix of numbers."
        ) from error
    if not (np.isfinite(matrix) & (matrix >= 0)).all() or not matrix.any():
        raise SiftvoteError("Costs must be finite and 0 or more, and not all 0.")
    if matrix.diagonal().any():
        right = classes[matrix.diagonal().argmax()]
        raise SiftvoteError(f"Calling {str(right)!r} rightly has a cost. Give costs only to errors.")
    return matrix
