"""How often CHAID splits noise, and finds a real effect, under survey weights and repeated rows.

Run as `python benchmarks/chaid_designs.py [RUNS]`.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import show
from scipy.stats import norm

import siftvote as sv
from siftvote.data.table import as_table

N_ROWS = 1000


@dataclass
class Design:
    """`spread` is the deviation of the log weights. `shared` is the correlation of a subject's targets."""

    spread: float = 0
    scale: float = 1
    rounded: bool = False
    heavier: str | None = None
    n_subjects: int = N_ROWS
    shared: float = 0
    uneven: bool = False
    varies_within: bool = False
    slopes: float = 0

    def draw(self, rng, effect=0.0):
        """The predictors, a standard normal target, the subjects and the weights."""
        sizes = rng.lognormal(0, self.uneven, self.n_subjects)
        subject = np.searchsorted(sizes.cumsum() / sizes.sum(), (np.arange(N_ROWS) + 0.5) / N_ROWS)
        x = rng.random(N_ROWS) if self.varies_within else rng.random(self.n_subjects)[subject]
        level, slope = rng.normal(size=(2, self.n_subjects))[:, subject]
        y = np.sqrt(self.shared) * level + np.sqrt(1 - self.shared) * rng.normal(size=N_ROWS)
        y += (effect + self.slopes * slope) * ((x > 0.5) - 0.5)
        weights = self.scale * rng.lognormal(0, self.spread, N_ROWS)
        if self.heavier:
            weights *= 1 + 4 * (y > 0.5 if self.heavier == "target" else x > 0.5)
        X = pd.DataFrame({"two": x > 0.5, "five": pd.Categorical((5 * x).astype(int)), "continuous": x})
        weights = weights.round() if self.rounded else weights if self.spread else None
        return as_table(X), y, subject, weights


DESIGNS = {
    "independent rows": Design(),
    "survey weights, design effect 2.7": Design(1),
    "survey weights, design effect 9": Design(1.5),
    "population weights": Design(0.7, 1500),
    "population weights, whole numbers": Design(0.7, 1500, rounded=True),
    "weights that follow the target": Design(0.5, heavier="target"),
    "weights that follow the predictor": Design(0.5, heavier="predictor"),
    "100 subjects, one target each": Design(n_subjects=100, shared=1),
    "20 subjects, one target each": Design(n_subjects=20, shared=1),
    "100 subjects of uneven size": Design(n_subjects=100, shared=0.5, uneven=True),
    "50 subjects, each with its own slope": Design(n_subjects=50, shared=0.3, varies_within=True, slopes=1),
    "100 subjects and survey weights": Design(1, n_subjects=100, shared=0.5),
}
TARGETS = {
    "2 classes": (sv.CHAID(1), [0.7]),
    "4 classes": (sv.CHAID(1), [0.4, 0.7, 0.9]),
    "ordinal": (sv.CHAID(1, ordinal_target=True), [0.4, 0.7, 0.9]),
    "numeric": (sv.CHAIDRegressor(1), None),
}


def splits(sample, target, predictor, corrected=True):
    (X, y, subjects, weights), (model, quantiles) = sample, TARGETS[target]
    y = y if quantiles is None else np.searchsorted(norm.ppf(quantiles), y)
    if np.ptp(y) == 0:
        return False
    model.predictors, model.weights = predictor, "auto" if corrected else "frequency"
    return len(model.fit(X, y, groups=subjects if corrected else None, sample_weight=weights).tree_) > 1


def rates(design, n_runs):
    rng, found = np.random.default_rng(0), []
    for _ in range(n_runs):
        noise, real = design.draw(rng), design.draw(rng, effect=0.4)
        found.append(
            {"uncorrected": splits(noise, "2 classes", "two", corrected=False)}
            | {target: splits(noise, target, "two") for target in TARGETS}
            | {
                f"{predictor} predictor": splits(noise, "2 classes", predictor)
                for predictor in ("five", "continuous")
            }
            | {"real effect found": splits(real, "2 classes", "two")}
        )
    return pd.DataFrame(found).mean().to_dict()


if __name__ == "__main__":
    n_runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    show(
        f"Share of {n_runs:,} runs that split {N_ROWS:,} rows "
        "(unless named: 2 classes, a predictor of two values)",
        [{"design": name} | rates(design, n_runs) for name, design in DESIGNS.items()],
    )
