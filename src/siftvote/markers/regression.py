"""One linear model for each column, all solved together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from siftvote.markers.design import Design

_BATCH_CELLS = 1_000_000
Figures = dict[str, np.ndarray]


class Models(NamedTuple):
    """Columns that share their blanks share a model. Arrays are (models, units, columns) or the like.

    `terms` and `values` are without what the nuisance explains, and `freedom` is 1 less the leverage.
    """

    weights: np.ndarray
    terms: np.ndarray
    values: np.ndarray
    slopes: np.ndarray
    residuals: np.ndarray
    freedom: np.ndarray
    figures: Figures

    def total(self, cells: np.ndarray) -> np.ndarray:
        """The weighted sum over the units, as (models, columns)."""
        return (self.weights[:, None] @ cells)[:, 0]


def fit_columns(
    design: Design, values: np.ndarray, more: Callable[[Design, Models], Figures] = lambda *_: {}
) -> Figures:
    """Each column's figures for `p_values`, from the rows where it is not blank, and the outcome's `more`."""
    units, found, weights = design.pooled(values), Figures(), design.weights * design.precision
    has_blanks = np.isnan(units.sum(axis=0))

    def keep(columns: np.ndarray, some: np.ndarray, weights: np.ndarray) -> None:
        models = _fit(design, some, weights)
        for name, part in (models.figures | more(design, models)).items():
            part = np.broadcast_to(part, (len(some), some.shape[2], *part.shape[2:]))
            whole = found.setdefault(name, np.empty((units.shape[1], *part.shape[2:]), part.dtype))
            whole[columns] = part.reshape(len(columns), *part.shape[2:])

    if len(complete := np.flatnonzero(~has_blanks)):
        keep(complete, (units[:, complete] if has_blanks.any() else units)[None], weights[None])
    gappy, size = np.flatnonzero(has_blanks), 1 + _BATCH_CELLS // (design.terms.size + design.nuisance.size)
    for start in range(0, len(gappy), size):
        some = units.T[gappy[start : start + size]]
        keep(gappy[start : start + size], np.nan_to_num(some)[..., None], weights * ~np.isnan(some))
    return found


def _axes(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mixtures of each model's terms that are orthonormal. Those beyond their rank are zero."""
    strengths, axes = np.linalg.eigh((terms * weights[..., None]).mT @ terms)
    is_real = strengths > 1e-10 * weights.sum(axis=1, keepdims=True)
    return axes / np.sqrt(np.where(is_real, strengths, np.inf))[:, None]


def _fit(design: Design, values: np.ndarray, weights: np.ndarray) -> Models:
    def total(cells: np.ndarray) -> np.ndarray:
        return (weights[:, None] @ cells)[:, 0]

    n_terms = design.terms.shape[1]
    size = total(values**2)
    precision = np.reshape(design.precision, (1, -1, 1))
    n_cases = total(1 / precision + np.zeros((len(design.terms), 1)))
    level, (values, leverage) = total(values), design.within_blocks(values, weights)
    both = design.within_blocks(np.hstack([design.terms, design.nuisance])[None], weights)[0]
    terms, nuisance = both[..., :n_terms], both[..., n_terms:]
    if nuisance.size:
        basis = nuisance @ _axes(nuisance, weights)
        terms, values = (one - basis @ ((basis * weights[..., None]).mT @ one) for one in (terms, values))
        leverage = leverage + (basis**2).sum(axis=2, keepdims=True)
    basis = terms @ (axes := _axes(terms, weights))
    along, pull = (basis * weights[..., None]).mT @ values, (basis**2).sum(axis=2, keepdims=True)
    residuals, freedom = values - basis @ along, 1 - precision * (leverage + pull)
    explained, after = (along**2).sum(axis=1), total(squares := residuals**2)
    df_terms, df_rest = total(pull).round(), (n_cases - total(leverage + pull)).round(6)
    is_testable = (df_terms > 0) & (df_rest >= 1) & (explained + after > 1e-24 * size)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The effect rests more on some units than the variance does. Are those the noisier ones?
        variance = after / df_rest
        excess = precision * pull / df_terms[..., None] - freedom.clip(0) / df_rest[..., None]
        squares /= (freedom := freedom.clip(0.05))
        figures = {
            "is_testable": is_testable,
            "level": level / weights.sum(axis=1, keepdims=True),
            "signal": explained / df_terms,
            "variance": variance,
            "df_terms": df_terms,
            "df_rest": df_rest,
            "imbalance": total(excess**2 / freedom / precision),
            "inflation": (excess.mT * weights[:, None] @ squares)[:, 0] / variance,
            "scatter": total(squares**2 * precision) / n_cases / variance**2 - 1,
        }
    return Models(weights, terms, values, axes @ along, residuals, freedom, figures)
