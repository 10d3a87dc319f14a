"""Correcting drift along a run from its quality controls, and dropping the features that stay noisy."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.core.text import count, listing, spelling_key
from siftvote.data.value_kinds import DOUBLINGS, LOGS, kind_of
from siftvote.design.batch_effects import batches_of
from siftvote.design.corrections import Correction
from siftvote.design.failures import from_median, is_far, without_wild_cells
from siftvote.design.levels import moments
from siftvote.io.dataset import Dataset

MAX_RSD = 0.3
#: The widths tried for the curve, in gaps between controls. The first, 0, is no curve but one level.
SPANS = (0.0, 100.0, 4.0, 2.0, 1.0)
_FEWEST_CONTROLS, _FEWEST_TO_JUDGE, _FEWEST_FOR_CURVE = 2, 3, 4
_SLOPE_RIDGE = 0.25  # Keeps two neighbouring controls from setting a steep slope.
_FAILED = 3  # Times the usual distance from a control to its nearest others.


def drift_at(places: np.ndarray, controls: np.ndarray, at: np.ndarray | None, span: float) -> np.ndarray:
    """Each feature's level along one batch, by local linear regression on the `controls` at `places`.

    It is level beyond the first and the last control. With `at` None, each control gets the level that the
    others give at its place. A feature that no control shows is NaN.
    """
    gaps = places - (places if at is None else np.clip(at, places.min(), places.max()))[:, None]
    if span and len(places) >= _FEWEST_FOR_CURVE and np.ptp(places):
        gaps = gaps * (len(places) - 1) / np.ptp(places)
    else:
        gaps, span = 0 * gaps, 1.0
    weights = np.exp(-((gaps / span) ** 2) / 2) + 1e-9
    if at is None:
        np.fill_diagonal(weights, 0)
    is_known, values = ~np.isnan(controls) * 1.0, np.nan_to_num(controls)
    total = np.where((total := weights @ is_known) > 0, total, np.nan)
    mean_gap, mean = (weights * gaps) @ is_known / total, weights @ values / total
    variance = (weights * gaps**2) @ is_known / total - mean_gap**2
    slope = ((weights * gaps) @ values / total - mean_gap * mean) / (variance + _SLOPE_RIDGE)
    return mean - slope * mean_gap


def _controls(data: Dataset) -> tuple[Dataset, Dataset]:
    """The samples and the controls. A file for prediction has them mixed."""
    if data.controls is not None:
        return data, data.controls
    if data.roles.qc is None or not data.roles.qc.any():
        raise SiftvoteError(
            f"Drift is corrected from a run's own quality controls, and these samples have none. Include "
            f"them, with {data.reading.qc!r} in the column {data.reading.qc_column!r}."
        )
    samples = data.take(np.flatnonzero(~data.roles.qc))
    samples.notes.append(f"Corrected drift from {count(int(data.roles.qc.sum()), 'quality control')}.")
    return samples, data.take(np.flatnonzero(data.roles.qc))


def _batches(data: Dataset) -> dict[str, np.ndarray]:
    return {spelling_key(name): rows for name, rows in batches_of(data.roles, len(data)).items()}


def _places(data: Dataset, is_needed: bool) -> np.ndarray:
    if not is_needed:
        return np.zeros(len(data))
    places = np.full(len(data), np.nan) if data.roles.order is None else data.roles.order
    if np.isnan(places).any():
        raise SiftvoteError(
            f"The sample {data.ids[np.isnan(places)][0]!r} has no place in the run, so its drift is not "
            f"known. Give every sample one in the column {data.reading.order!r}."
        )
    return places


def _logs(values: np.ndarray, is_amount: np.ndarray) -> np.ndarray:
    """Drift multiplies an amount. A control in which it was not detected says nothing of the drift."""
    return np.where(is_amount, np.log(np.where(values > 0, values, np.nan)), values)


def _sound_controls(
    data: Dataset, controls: Dataset, columns: np.ndarray, is_amount: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The controls' logs with blanks for what failed, and whether each control did as a whole.

    Drift may take a control far from most others of its batch, but not from its neighbours.
    """
    logs = _logs(controls.to_table().values[:, columns], is_amount)
    is_failed, samples = np.zeros(len(logs), dtype=bool), _batches(data)
    for key, rows in _batches(controls).items():
        points = logs[rows]
        if len(rows) == 2 and key in samples:  # The samples' median says which of two is the odd one.
            own = _logs(data.take(samples[key]).to_table().values[:, columns], is_amount)
            points = np.vstack([points, pd.DataFrame(own).median()])
        gaps = from_median(points)
        nearest = np.sort(cdist(gaps, gaps, "sqeuclidean"))[:, (len(points) + 2) // 4]
        is_failed[rows] = is_far(nearest, _FAILED)[: len(rows)]
        logs[is_failed] = np.nan
        logs[rows] = without_wild_cells(logs[rows])
    return logs, is_failed


def _relative_spread(logs: np.ndarray) -> np.ndarray:
    counts, means, squares = moments(np.exp(logs - moments(logs)[1]))
    is_judged = counts >= _FEWEST_TO_JUDGE
    return np.sqrt(squares / np.where(is_judged, counts - 1, np.nan)) / np.where(is_judged, means, np.nan)


@storable
@dataclass(eq=False)
class DriftCorrection(Correction):
    """What the training run's controls showed. The arrays have one value for each of `features`.

    Attributes
    ----------
    target : the level to which the controls of every run are brought; NaN if none showed the feature.
    before, after : the controls' relative standard deviation; `after` judges each by the others' curve.
    kind : what the values are. The spreads of logs are those of the amounts behind them.
    """

    features: np.ndarray
    is_amount: np.ndarray
    target: np.ndarray
    span: float
    before: np.ndarray
    after: np.ndarray
    max_rsd: float
    n_controls: int
    kind: str | None = None

    @classmethod
    def learn(cls, data: Dataset, max_rsd: float = MAX_RSD) -> "DriftCorrection":
        if not max_rsd > 0:
            raise SiftvoteError(f"max_rsd is a share above 0, such as 0.3, not {max_rsd}.")
        table, (data, controls) = data.to_table(), _controls(data)
        columns = np.flatnonzero(table.schema.is_measured)
        values = controls.to_table().values[:, columns]
        kind, has_order = kind_of(table), data.roles.order is not None
        n_negative = np.count_nonzero(np.vstack([table.values[:, columns], values]) < 0, axis=0)
        is_amount = (n_negative == 0) & (kind not in LOGS)
        logs, is_failed = _sound_controls(data, controls, columns, is_amount)
        places, errors = _places(controls, has_order), {}
        for span in SPANS if has_order else SPANS[:1]:
            errors[span] = logs.copy()
            for rows in _batches(controls).values():
                errors[span][rows] -= drift_at(places[rows], logs[rows], None, span)
        # One width for all features, so that the choice cannot flatter any one feature's spread.
        span = min(errors, key=lambda span: np.log(moments(errors[span])[2] + 1e-12).sum())
        # Of the usual bases 2 gives the least spread, so logs of unknown base lose no feature unjustly.
        unit = np.log(2) * DOUBLINGS.get(kind, 1) if kind in LOGS else np.where(is_amount, 1, np.nan)
        before, after = (_relative_spread(unit * found) for found in (logs, errors[span]))
        if (after > max_rsd).all():
            raise SiftvoteError(
                f"No feature's quality controls agree within {max_rsd:.0%} after correction. Raise `max_rsd`."
            )
        counts, means, _ = moments(logs)
        target, names = np.where(counts, means, np.nan), table.schema.names[columns]
        return cls(names, is_amount, target, span, before, after, max_rsd, int((~is_failed).sum()), kind)

    @property
    def is_dropped(self) -> np.ndarray:
        return self.after > self.max_rsd

    def apply(self, data: Dataset, *, labelled: bool) -> Dataset:
        data, controls = _controls(data)
        table, control_rows = data.to_table(), _batches(controls)
        positions = pd.Index(table.schema.names).get_indexer(self.features)
        columns, is_amount, target = (one[positions >= 0] for one in (positions, self.is_amount, self.target))
        logs, is_failed = _sound_controls(data, controls, columns, is_amount)
        at, places = (_places(part, self.span > 0) for part in (data, controls))
        values = table.values.copy()
        for batch, rows in batches_of(data.roles, len(data)).items():
            if len(own := control_rows.get(spelling_key(batch), rows[:0])) < _FEWEST_CONTROLS:
                raise SiftvoteError(
                    f"The {f'batch {batch!r}' if batch else 'run'} has {count(len(own), 'quality control')}, "
                    f"and correcting it takes {_FEWEST_CONTROLS}. Add its controls, or leave its samples out."
                )
            own = own[~is_failed[own]]
            shift = np.nan_to_num(target - drift_at(places[own], logs[own], at[rows], self.span))
            cells = np.ix_(rows, columns)
            values[cells] = values[cells] * np.exp(shift * is_amount) + shift * ~is_amount
        kept = np.flatnonzero(~pd.Index(table.schema.names).isin(self.features[self.is_dropped]))
        failures = [
            f"Left out quality controls that lie far from the others: {listing(controls.ids[is_failed])}."
        ]
        X = table.with_values(values).select(kept).to_frame()
        return replace(data, X=X, warnings=data.warnings + failures * bool(is_failed.any()))

    def describe(self) -> str:
        how = "a local linear curve along the run order" if self.span else "their mean level"
        dropped = (
            f" Another {count(int(self.is_dropped.sum()), 'feature')} had been dropped, whose controls had a "
            f"relative standard deviation over {self.max_rsd:.0%} once each was corrected by the others."
        )
        base = " Their spreads take the logs to be to base 2." * (self.kind == "logs")
        return (
            f"The features had been corrected in each batch from {self.n_controls:,} quality controls, by "
            f"{how}.{dropped * bool(self.is_dropped.any())}{base}"
        )
