"""What a sample of the columns shows of the design: drift along the run, and strata that are noisier."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from siftvote.data.roles import Roles
from siftvote.markers.design import Design, indicators
from siftvote.markers.regression import Figures, Models, fit_columns

_ROWS_PER_BEND, _MOST_BENDS, _MOST_BATCHES, _ROUNDS = 6, 8, 30, 4


def _curves(roles: Roles) -> list[np.ndarray]:
    """Polynomials in a row's place within its batch: those that all batches share, then each batch's own."""
    order = pd.Series(roles.order)
    batches = pd.factorize(
        np.zeros(len(order)) if roles.batch is None else roles.batch, use_na_sentinel=False
    )[0]
    places = order.groupby(batches)
    place = ((2 * places.rank() - 1) / places.transform("count") - 1).fillna(0).to_numpy()
    sizes = np.bincount(batches)
    shared = np.polynomial.legendre.legvander(place, np.clip(sizes.max() // _ROWS_PER_BEND, 1, _MOST_BENDS))
    own = enumerate(sizes // _ROWS_PER_BEND if 1 < len(sizes) <= _MOST_BATCHES else ())
    return [shared[:, 1:], *(shared[:, 1 : 1 + min(n, 3)] * (batches == k)[:, None] for k, n in own if n)]


def _goes_with_terms(design: Design, values: np.ndarray, plain_odds: float = np.inf) -> bool:
    """Whether the terms explain one value per unit beyond chance, or `plain_odds` times what they leave."""
    found = {
        name: one[0] for name, one in fit_columns(replace(design, pooling=None), values[:, None]).items()
    }
    ratio, df = found["signal"] / max(found["variance"], 1e-300), (found["df_terms"], found["df_rest"])
    return bool(found["is_testable"] and (fdtrc(*df, ratio) < 0.01 or ratio * df[0] > plain_odds * df[1]))


def _unit_noise(design: Design, models: Models) -> Figures:
    variance = np.where(models.figures["is_testable"], models.figures["variance"], np.inf).clip(1e-300)
    return {"noise": (models.residuals**2 / models.freedom / variance[:, None]).mT}


def with_precision(design: Design, strata: np.ndarray, sample: np.ndarray) -> Design:
    """The design with less weight on the strata whose units are plainly noisier in most columns."""
    own = design.pooled(indicators(strata)).argmax(axis=1)
    for step in range(_ROUNDS):
        noise = fit_columns(design, sample, _unit_noise)["noise"].mean(axis=0)
        if not noise.all() or not (step or _goes_with_terms(design, np.log(noise))):
            break
        precision = np.bincount(own, design.weights)[own] / np.bincount(own, design.weights * noise)[own]
        design = replace(design, precision=precision / np.average(precision, weights=design.weights))
    return design


def with_drift(design: Design, roles: Roles, sample: np.ndarray) -> Design:
    """The design with the curves that go with its terms, or along which a `sample` of the columns drifts.

    Any other curve would only cost power.
    """
    for curves in map(design.pooled, _curves(roles)):
        is_confounded = _goes_with_terms(design, curves[:, 0], 2.5)
        for degree, curve in enumerate(curves.T[..., None], 1):
            trial = replace(design, terms=curve, nuisance=np.hstack([design.nuisance, design.terms]))
            found = fit_columns(trial, sample)
            with np.errstate(invalid="ignore"):  # The share that the curve explains, which is 1 by chance.
                gains = (found["df_rest"] + 1) / (1 + found["df_rest"] * found["variance"] / found["signal"])
            gains = gains[found["is_testable"]]
            does_drift = len(gains) and gains.mean() > 1.2 + 3 * np.sqrt(2 / len(gains))
            if does_drift or (is_confounded and degree <= 3):
                design = replace(design, nuisance=np.hstack([design.nuisance, curve]))
    return design
