"""A run's findings as a summary, as printed lines and as files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siftvote import __version__
from siftvote.cli.reading import data_summary
from siftvote.io.writing import write_csv
from siftvote.report.run import Run
from siftvote.report.wording import cautions, headline

MOST_PRINTED_CLASSES = 12
MOST_CURVE_POINTS = 1000


def summary(run: Run) -> dict[str, Any]:
    found = {
        "siftvote": __version__,
        "command": run.command,
        "recipe": run.recipe,
        "seed": run.seed,
    } | data_summary(run.data)
    if evaluation := run.evaluation:
        found |= evaluation.measures | {
            "intervals": evaluation.intervals,
            "method": evaluation.method,
            "build_seconds": evaluation.build_seconds,
            "classes": [str(label) for label in evaluation.classes],
            "confusion_matrix": evaluation.confusion_matrix.to_numpy(),
            "notes": run.data.notes + evaluation.notes,
        }
        if run.positive is not None:
            rates = evaluation.per_class.rename(index=str).loc[run.positive]
            found |= {
                "positive": run.positive,
                "sensitivity": rates["tp_rate"],
                "specificity": 1 - rates["fp_rate"],
            }
    if test := run.permutation:
        found["p_value"] = test.p_value
        found["permutation_test"] = vars(test) | {
            "five_numbers": test.five_numbers,
            "stopped_early": test.stopped_early,
        }
    return found


def lines(run: Run) -> list[str]:
    printed = headline(run) + [f"Warning: {caution}" for caution in cautions(run)]
    if run.evaluation and len(run.evaluation.classes) <= MOST_PRINTED_CLASSES:
        printed += ["", run.evaluation.confusion_matrix.round(1).to_string()]
        printed += ["Counts are means over the repeats."] if run.evaluation.held_out.repeats.any() else []
    return printed


def _curves(classes: np.ndarray, curve_of: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
    curves = {str(label): curve_of(label) for label in classes}
    thinned = {
        label: curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), MOST_CURVE_POINTS)).astype(int)]
        for label, curve in curves.items()
    }
    return pd.concat(thinned, names=["class"]).reset_index("class")


def files(run: Run) -> dict[str, Any]:
    found: dict[str, Any] = {"importance.csv": run.importance}
    if evaluation := run.evaluation:
        tested = evaluation.classes[evaluation.per_class["auc"].notna()]
        found |= {
            "held_out_predictions.csv": evaluation.predictions,
            "confusion_matrix.csv": evaluation.confusion_matrix.reset_index(allow_duplicates=True),
            "per_class.csv": evaluation.per_class.reset_index(),
            "hardest_samples.csv": evaluation.hardest_samples(),
        }
        if len(tested):
            found["roc_curves.csv"] = _curves(tested, evaluation.roc_curve)
            found["precision_recall_curves.csv"] = _curves(tested, evaluation.precision_recall_curve)
    if test := run.permutation:
        found["null_scores.csv"] = pd.DataFrame({test.metric: test.null_scores, "seconds": test.run_seconds})
    return found


def write(contents: dict[str, Any], folder: Path) -> None:
    """A table becomes CSV, text stays text, and a function is called with the path."""
    for name, content in contents.items():
        if isinstance(content, pd.DataFrame):
            write_csv(content, folder / name)
        elif isinstance(content, str):
            (folder / name).write_text(content + "\n", encoding="utf-8")
        elif content is not None:
            content(folder / name)
