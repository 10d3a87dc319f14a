"""The table of predictions."""

from typing import Any

import pandas as pd

from siftvote.estimators.nesting import predict_both
from siftvote.io.dataset import Dataset


def prediction_table(model: Any, data: Dataset) -> pd.DataFrame:
    """The id, the predicted class and one probability per class."""
    if not hasattr(model, "predict_proba"):
        return pd.DataFrame({"id": data.ids, "predicted": model.predict(data.X)})
    predicted, probabilities = predict_both(model, data.X, model.classes_)
    by_class = {f"p_{label}": probabilities[:, k] for k, label in enumerate(model.classes_)}
    return pd.DataFrame({"id": data.ids, "predicted": predicted} | by_class)
