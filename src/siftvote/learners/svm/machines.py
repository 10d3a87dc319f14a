"""The one-against-one machines of a multi-class SVM: fitting them, and their votes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from siftvote.core.errors import SiftvoteError
from siftvote.core.jit import FAST_MATH, kernel
from siftvote.core.parallel import check_stop
from siftvote.core.storable import storable
from siftvote.learners.svm.kernels import Formula, Kernel, apply_formula
from siftvote.learners.svm.pairs import CACHE_BYTES
from siftvote.learners.svm.smo import fit_pairs

MAX_STEPS = 10_000_000
# A larger fit pauses for an interrupt after each class.
_ROWS_IN_ONE_CALL = 500
_CHUNK_CELLS = 2**21


@kernel(fastmath=FAST_MATH)
def _add_decisions(
    base: np.ndarray,
    formula: Formula,
    support: np.ndarray,
    coefficients: np.ndarray,
    pairs: np.ndarray,
    values: np.ndarray,
    decisions: np.ndarray,
) -> None:
    """Add each support row's terms to `decisions`. `pairs` names each coefficient's; `values` is scratch."""
    for s in range(len(support)):
        for t in range(len(values)):
            values[t] = base[support[s], t]
        apply_formula(values, formula)
        for other in range(coefficients.shape[1]):
            weight, pair = coefficients[s, other], pairs[s, other]
            if weight != 0:
                for t in range(len(values)):
                    decisions[pair, t] += weight * values[t]


@cache
def _pair_numbers(n_classes: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The classes of each pair, and the number of the pair of any two classes."""
    classes, numbers = np.triu_indices(n_classes, 1), np.zeros((n_classes, n_classes), np.int64)
    numbers[classes] = np.arange(len(classes[0]))
    return classes, numbers + numbers.T


@kernel
def _add_ballots(decisions: np.ndarray, votes: np.ndarray, margins: np.ndarray) -> None:
    pair = 0
    for first in range(votes.shape[1]):
        for second in range(first + 1, votes.shape[1]):
            for t in range(len(votes)):
                decision = decisions[pair, t]
                # A vote, plus a sliver of the decision value that only breaks ties.
                ballot = (decision > 0) + 1e-4 * decision / (1 + abs(decision))
                votes[t, first] += ballot
                votes[t, second] += 1 - ballot
                margins[t, first] = min(margins[t, first], decision)
                margins[t, second] = min(margins[t, second], -decision)
            pair += 1


def tally(decisions: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's votes per class, and its margin per class: the decision against the hardest rival."""
    shape = decisions.shape[1], n_classes
    _add_ballots(decisions, votes := np.zeros(shape), margins := np.full(shape, np.inf))
    return votes, margins


@storable
@dataclass(eq=False)
class Machines:
    """`coefficients[s, c]` is support row s's weight in the machine of its own class against class c.

    Each method takes `kernel.base(training rows, new rows)`.
    """

    kernel: Kernel
    support: np.ndarray
    codes: np.ndarray
    coefficients: np.ndarray
    bias: np.ndarray

    def decisions(self, base: np.ndarray) -> np.ndarray:
        """(pairs, new rows), in the order (0, 1), (0, 2), ...; above 0 favours the first class."""
        base = np.ascontiguousarray(base, dtype=np.float64)
        classes, numbers = _pair_numbers(len(self.bias))
        pairs, decisions = numbers[self.codes], self.bias[classes][:, None].repeat(base.shape[1], axis=1)
        # The kernel checks no index, and these arrays may come from a file.
        if not (
            self.coefficients.shape == pairs.shape == (len(self.support), len(self.bias))
            and len(decisions)
            and ((self.support >= 0) & (self.support < len(base))).all()
        ):
            raise ValueError("The model's arrays do not fit together.")
        scratch = np.empty(base.shape[1])
        _add_decisions(base, self.kernel.formula, self.support, self.coefficients, pairs, scratch, decisions)
        return decisions

    def tally(self, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Votes and margins, each (new rows, classes)."""
        return tally(self.decisions(base), len(self.bias))

    def predict(self, base: np.ndarray) -> np.ndarray:
        return self.tally(base)[0].argmax(axis=1)


def fit_machines(
    values: np.ndarray,
    codes: np.ndarray,
    n_classes: int,
    bounds: np.ndarray,
    kernel: Kernel,
    *,
    is_base: bool = True,
    tolerance: float = 1e-3,
    max_steps: int | None = None,
    cache_bytes: int = CACHE_BYTES,
) -> Machines:
    """Fit every pair. A row's bound is C times its weight.

    `values` is `kernel.base(rows)`, or the rows themselves if `is_base` is False. In single precision
    the fit is about twice as fast, and good for a tolerance down to 0.001.
    """
    codes = np.ascontiguousarray(codes, dtype=np.int64)
    values = np.require(values, np.float32 if values.dtype == np.float32 else np.float64, ["C", "W"])
    weights = np.array(bounds, dtype=np.float64, ndmin=2)
    coefficients, bias = np.zeros((len(codes), n_classes)), np.zeros((n_classes, n_classes))
    converged, step = True, n_classes if len(codes) <= _ROWS_IN_ONE_CALL else 1
    problem = (values, bool(is_base), codes, kernel.formula, 1.0, weights)
    limits = (float(tolerance), max_steps or MAX_STEPS, cache_bytes)
    for first in range(0, n_classes - 1, step):
        check_stop()
        outputs = (coefficients, bias, np.zeros(weights.shape))
        converged &= fit_pairs(*problem, *limits, (first, first + int(step)), *outputs)[1]
        if not np.isfinite(bias.sum()):
            raise SiftvoteError(
                "The SVM's kernel overflowed. Scale the columns, or lower gamma or the degree."
            )
    if not converged and max_steps is None:
        message = f"The SVM stopped after {MAX_STEPS:,} steps. Scale the columns or lower C."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    support = np.flatnonzero(coefficients.any(axis=1))
    return Machines(kernel, support, codes[support], coefficients[support], bias)


def row_chunks(n_new: int, n_stored: int, n_classes: int) -> list[np.ndarray]:
    """New rows in batches, so that prediction's memory is bounded."""
    size = int(np.clip(_CHUNK_CELLS // max(n_stored, n_classes * n_classes), 32, 1024))
    return [np.arange(start, min(start + size, n_new)) for start in range(0, n_new, size)]


def base_chunks(kernel: Kernel, rows: np.ndarray, new: np.ndarray, n_classes: int) -> Iterator[np.ndarray]:
    """`kernel.base(rows, new)`, a batch of new rows at a time."""
    for chunk in row_chunks(len(new), len(rows), n_classes):
        check_stop()
        yield kernel.base(rows, new[chunk])
