"""Times to an event as a target, and the curves that follow from them."""

from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError

#: As in scikit-survival. A row without the event was last seen at its `time`.
EVENTS = np.dtype([("event", bool), ("time", np.float64)])


def events_of(event: np.ndarray, time: np.ndarray) -> np.ndarray:
    found = np.empty(len(event), EVENTS)
    found["event"], found["time"] = event, time
    return found


def as_events(y: Any, n_rows: int) -> np.ndarray:
    """A checked target, from a structured array or a table with the event and the time in either order."""
    if getattr(y, "dtype", None) != EVENTS:
        is_table = np.ndim(y) == 2 or getattr(getattr(y, "dtype", None), "names", None)
        columns = pd.DataFrame(y if is_table else None).apply(pd.to_numeric, errors="coerce").astype(float)
        is_event = columns.isin([0, 1]).all().to_numpy()
        if len(is_event) != 2 or not is_event.any():
            raise SiftvoteError("y must have two columns or fields: the event, as 0 or 1, and the time.")
        y = events_of(*columns.to_numpy().T[:: 1 if is_event[0] else -1])
    if len(y) != n_rows:
        raise SiftvoteError(f"There are {n_rows} rows but {len(y)} times. Give one per row.")
    if (bad := ~np.isfinite(y["time"]) | (y["time"] < 0)).any():
        raise SiftvoteError(f"The time is negative or missing in row {bad.argmax() + 1}. Leave it out.")
    return np.asarray(y)


def event_strata(y: np.ndarray) -> np.ndarray:
    """0 for late events, 1 for early ones, and 2 for none."""
    is_early = y["time"] < np.median(y["time"][y["event"]] if y["event"].any() else 0)
    return np.where(y["event"], is_early, 2)


def risk_sets(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the weight of the events at each, and that of the rows still at risk."""
    times, places = np.unique(y["time"], return_inverse=True)
    return times, np.bincount(places, weights * y["event"]), np.bincount(places, weights)[::-1].cumsum()[::-1]


def kaplan_meier(y: np.ndarray, weights: np.ndarray, at: np.ndarray | float) -> np.ndarray:
    """The share that is free of the event at each of the times `at`."""
    times, ended, at_risk = risk_sets(y, weights)
    return np.append(1, np.cumprod(1 - ended / at_risk.clip(1e-300)))[np.searchsorted(times, at, "right")]


def expected_events(y: np.ndarray) -> np.ndarray:
    """Nelson and Aalen's cumulative hazard at each row's own time."""
    times, ended, at_risk = risk_sets(y, np.ones(len(y)))
    return np.cumsum(ended / at_risk)[np.searchsorted(times, y["time"])]
