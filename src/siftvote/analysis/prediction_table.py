"""The table of predictions: calls, probabilities, and whatever the model adds or is asked for."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from siftvote.analysis.data import rows_of
from siftvote.core.errors import SiftvoteError, check_share
from siftvote.core.notices import tell, warn
from siftvote.core.positive import positive_position
from siftvote.core.text import listing
from siftvote.data.rows import Rows
from siftvote.decisions.columns import ColumnProfile
from siftvote.decisions.explanations import explanations
from siftvote.decisions.familiarity import Familiarity
from siftvote.decisions.record import TrainingRecord
from siftvote.decisions.sets import SetCutoffs, joined
from siftvote.estimators.nesting import predict_both, predict_nested
from siftvote.estimators.parts import Part, companion, companions
from siftvote.io.dataset import Dataset

T = TypeVar("T")


@dataclass(frozen=True)
class Asked:
    """The options of `predict` that shape its table."""

    confidence: float | None = None
    prevalence: float | None = None
    positive: object = None
    explain: bool = False
    reject: bool = False

    def __post_init__(self) -> None:
        for name, share in {"The confidence": self.confidence, "The prevalence": self.prevalence}.items():
            if share is not None:
                check_share(name, share)


def _needed(model: BaseEstimator, kind: type[T], flag: str) -> T:
    if (found := companion(model, kind)) is not None:
        return found
    if companion(model, TrainingRecord):
        raise SiftvoteError(f"{flag} is about a table's columns, and this model takes images. Leave it out.")
    raise SiftvoteError(f"{flag} needs a model from this version's `fit` or `Study.fit`. Fit this one again.")


def _sets(model: BaseEstimator, probabilities: np.ndarray, confidence: float) -> np.ndarray:
    cutoffs, names = _needed(model, SetCutoffs, "`confidence`"), model.classes_.astype(str).astype(object)
    if len(rare := names[cutoffs.are_too_rare(confidence)]):
        warn(f"Training had too few samples or subjects to rule out {listing(rare)} at this confidence.")
    return joined(names, cutoffs.members(probabilities, confidence))


def _restated(
    model: BaseEstimator, probabilities: np.ndarray, prevalence: float, positive: object
) -> np.ndarray:
    record = _needed(model, TrainingRecord, "`prevalence`")
    positive = record.positive if positive is None else positive
    if positive is None and len(model.classes_) > 2:
        raise SiftvoteError("Say which class the prevalence is of, with `positive`.")
    position = positive_position(model.classes_, positive)
    tell(f"Probabilities are for where {100 * prevalence:.4g}% are {listing([model.classes_[position]])}.")
    assert record.recalibration is not None
    return record.recalibration.at_prevalence(position, prevalence).apply(probabilities)


def _spread(values: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The kept rows' values, with blanks for the other rows."""
    if is_kept.all():
        return values
    spread = np.full(len(is_kept), np.nan if values.dtype.kind == "f" else None)
    spread[is_kept] = values
    return spread


def _class_columns(
    model: BaseEstimator, rows: Rows, asked: Asked, is_kept: np.ndarray
) -> dict[str, np.ndarray]:
    predicted, probabilities = predict_both(model, rows, model.classes_)
    calls = {"predicted": predicted}
    if asked.confidence:
        calls["set"] = _sets(model, probabilities, asked.confidence)
    if asked.explain:
        profile, called = (
            _needed(model, ColumnProfile, "`explain`"),
            pd.Index(model.classes_).get_indexer(predicted),
        )
        calls["explanation"] = explanations(model, rows, profile, called)
    if asked.prevalence:
        probabilities = _restated(model, probabilities, asked.prevalence, asked.positive)
    calls = {name: values[is_kept] for name, values in calls.items()}
    kept = rows if is_kept.all() else rows.take(np.flatnonzero(is_kept))
    for part in companions(model):  # A rejected row has no say in its subject's decision.
        calls |= part.columns_from_calls(kept, calls["predicted"], probabilities[is_kept])
    columns = {"predicted": predicted}
    if hasattr(model, "predict_proba"):
        columns |= {f"p_{label}": probabilities[:, k] for k, label in enumerate(model.classes_)}
    return columns | {name: _spread(values, is_kept) for name, values in calls.items()}


def _number_columns(
    model: BaseEstimator, rows: Rows, asked: Asked, is_kept: np.ndarray
) -> dict[str, np.ndarray]:
    if asked.confidence or asked.prevalence:
        raise SiftvoteError("`confidence` and `prevalence` are about classes, and this model gives a number.")
    calls = {"predicted": predict_nested(model, rows)}
    if asked.explain:
        calls["explanation"] = explanations(model, rows, _needed(model, ColumnProfile, "`explain`"), None)
    return {name: _spread(values[is_kept], is_kept) for name, values in calls.items()}


def prediction_table(model: BaseEstimator, data: Dataset, asked: Asked) -> pd.DataFrame:
    rows, added = rows_of(data), dict[str, np.ndarray]()
    if asked.reject:
        _needed(model, Familiarity, "`reject=True`")
    for part in [model, *companions(model)]:
        added |= part.extra_columns(rows) if isinstance(part, Part) else {}
    is_kept = ~added["unfamiliar"] if asked.reject else np.ones(len(rows), dtype=bool)
    own = (_class_columns if is_classifier(model) else _number_columns)(model, rows, asked, is_kept)
    return pd.DataFrame({"id": data.ids} | own | added | data.extra_columns)
