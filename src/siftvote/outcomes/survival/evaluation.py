"""What an evaluation of times to an event found."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from siftvote.core.events import risk_sets
from siftvote.outcomes.survival.baseline import RISK_GROUPS
from siftvote.outcomes.survival.forecasts import Forecasts
from siftvote.validation.intervals import TAIL
from siftvote.validation.measures import Measure
from siftvote.validation.predictions import ratio
from siftvote.validation.results import Evaluation

_ROWS_IN_A_BIN, _MOST_BINS = 40, 10


class SurvivalEvaluation(Evaluation):
    """An `Evaluation` of times to an event.

    Its measure is Harrell's `concordance`. A study's model has a horizon, and so also `uno_concordance`,
    `horizon_auc`, `horizon_brier` and `observed_to_expected`.
    """

    held_out: Forecasts
    also_stated = ("horizon_auc", "horizon_brier")
    by_group = ("concordance",)

    def baseline_words(self, measure: Measure) -> str:
        level = measure.format(measure.of(self.held_out.baseline()))
        return f"{level} from one risk for all" if measure.sign < 0 else f"{level} by chance"

    def _curve(self, is_in: np.ndarray) -> pd.DataFrame:
        """Kaplan and Meier's, with Greenwood's interval on the log-log scale. A subject counts once."""
        part = self.held_out.take(np.flatnonzero(is_in))
        weights = part.weights / (self.held_out.repeats.max() + 1)
        times, ended, at_risk = risk_sets(part.truth, weights)
        free = np.cumprod(1 - ratio(ended, at_risk)).clip(0)
        units = part.rows if self.subjects is None else pd.factorize(self.subjects[part.rows])[0]
        sizes = np.bincount(units, weights)
        size = sizes @ sizes / sizes.sum() if self.roles.share is None else 1
        error = np.sqrt(max(size, 1) * ratio(ended, at_risk * (at_risk - ended)).cumsum())
        widening = np.exp(ndtri(1 - TAIL) * ratio(error, -np.log(free.clip(1e-300))).clip(max=50))
        columns = {"time": times, "at_risk": at_risk, "events": ended, "event_free": free}
        return pd.DataFrame(columns | {"low": free**widening, "high": free ** (1 / widening)})

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The Kaplan-Meier curve of each risk group."""
        codes = self.held_out.scores[:, 1].astype(int)
        curves = {RISK_GROUPS[code]: self._curve(codes == code) for code in np.unique(codes)}
        return pd.concat(curves, names=["risk_group"]).reset_index(0).reset_index(drop=True)

    def _at_horizon(self, codes: np.ndarray) -> pd.DataFrame:
        held_out, rows = self.held_out, {}
        for code in np.unique(codes):
            curve = self._curve(is_in := codes == code)
            known = 1 - curve.loc[curve["time"] <= held_out.horizon, ["event_free", "high", "low"]].to_numpy()
            expected = np.average(held_out.probabilities[is_in, 0], weights=held_out.weights[is_in])
            seen = known[-1] if len(known) else np.zeros(3)
            rows[code] = curve["at_risk"][0], curve["events"].sum(), expected, *seen
        return pd.DataFrame(rows, ["n_samples", "n_events", "expected", "observed", "low", "high"]).T

    @cached_property
    def risk_groups(self) -> pd.DataFrame:
        """Each risk group's expected and observed share of events by the horizon."""
        table = self._at_horizon(self.held_out.scores[:, 1].astype(int))
        return table.set_axis(RISK_GROUPS[table.index]).reset_index(names="risk_group")

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The same for bins of `p_event`."""
        n_bins = np.clip(len(self.ids) // _ROWS_IN_A_BIN, 3, _MOST_BINS)
        chances = self.held_out.probabilities[:, 0]
        return self._at_horizon(np.searchsorted(np.quantile(chances, np.arange(1, n_bins) / n_bins), chances))
