"""A neural network with one hidden layer."""

from math import ceil, sqrt

import numpy as np
from scipy.special import softmax

from siftvote.core.errors import check_count, check_positive
from siftvote.core.parallel import check_stop, one_blas_thread
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, WithoutGroups
from siftvote.learners.mlp_kernels import BATCH, MEAN_RATE, SQUARE_RATE, descend
from siftvote.learners.weights import counted_rows
from siftvote.preprocessing.preparation import Preparation

# Inputs are held within this many standard deviations, so that one wild cell cannot decide a row.
INPUT_LIMIT = 6
# An epoch of a small table has this many steps all the same.
LEAST_STEPS_PER_EPOCH = 2
# Adam moves every weight by about the rate, so beyond this many inputs the rate falls with their root.
FULL_RATE_INPUTS = 20
# Training pauses for an interrupt after about this many weight updates.
UPDATES_PER_CALL = 10**8


def _draw_batches(cumulative_weights: np.ndarray, n_steps: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffled rows, each as often as its weight asks, to within one."""
    n_draws = n_steps * BATCH
    ends = (cumulative_weights * n_draws + rng.random()).astype(np.intp).clip(max=n_draws)
    ends[1:] = ends[1:] - ends[:-1]
    rows = np.arange(len(ends)).repeat(ends)
    rng.shuffle(rows)
    return rows.reshape(n_steps, BATCH)


@storable
class MLP(WithoutGroups, TableClassifier):
    """One hidden layer of rectified units and a softmax, trained by Adam at a rate that falls to zero.

    It imputes, encodes and standardises its input. A weight penalty and a short schedule curb overfitting,
    so no rows are held back for early stopping.

    Parameters
    ----------
    n_hidden : int, default=64
        Units in the hidden layer.
    n_epochs : int, default=60
        Passes over the rows.
    learning_rate : float, default=0.02
        The first step's size.
    alpha : float, default=1.0
        The penalty on squared weights, against the log loss summed over rows.
    random_state : int, optional
        The seed.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> MLP(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    preparation_: Preparation
    hidden_weights_: np.ndarray
    output_weights_: np.ndarray
    hidden_bias_: np.ndarray
    output_bias_: np.ndarray
    step_attributes = ("preparation_",)

    def __init__(
        self,
        n_hidden: int = 64,
        *,
        n_epochs: int = 60,
        learning_rate: float = 0.02,
        alpha: float = 1.0,
        random_state: Seed = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.alpha = alpha
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        n_hidden = check_count("n_hidden", self.n_hidden)
        table, codes, weights = counted_rows(table, codes)
        self.preparation_ = Preparation().fit(table)
        inputs = self._inputs(table).astype(np.float32)
        n_inputs, n_classes = inputs.shape[1], len(self.classes_)
        first_end, second_end = n_inputs * n_hidden, (n_inputs + n_classes) * n_hidden

        rng = stream(root_seed(self.random_state))
        state = np.zeros((3, second_end + n_hidden + n_classes), dtype=np.float32)
        learnt = state[0]
        learnt[:second_end] = rng.random(second_end, dtype=np.float32) - 0.5
        learnt[:first_end] *= sqrt(12 / n_inputs)
        learnt[first_end:second_end] *= sqrt(3 / n_hidden)
        with one_blas_thread():
            self._train(inputs, codes.astype(np.int32), weights, state, rng)

        self.hidden_weights_ = learnt[:first_end].reshape(n_inputs, n_hidden).copy()
        self.output_weights_ = learnt[first_end:second_end].reshape(n_classes, n_hidden).T.copy()
        self.hidden_bias_ = learnt[second_end:-n_classes].copy()
        self.output_bias_ = learnt[-n_classes:].copy()

    def _train(
        self,
        inputs: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        n_rows, n_inputs = inputs.shape
        n_steps = ceil(check_count("n_epochs", self.n_epochs) * max(n_rows / BATCH, LEAST_STEPS_PER_EPOCH))
        rate = check_positive("learning_rate", self.learning_rate) * min(1, sqrt(FULL_RATE_INPUTS / n_inputs))
        penalty = np.float32(check_positive("alpha", self.alpha) / n_rows)
        cumulative_weights = weights.cumsum()
        cumulative_weights /= cumulative_weights[-1]
        steps_per_call = ceil(UPDATES_PER_CALL / max(state.shape[1], 5000))
        for start in range(0, n_steps, steps_per_call):
            check_stop()
            step = np.arange(start, min(start + steps_per_call, n_steps)) + 1.0
            unbiasing = np.sqrt(1 - (1 - SQUARE_RATE) ** step) / (1 - (1 - MEAN_RATE) ** step)
            rates = (rate * (1 - (step - 1) / n_steps) * unbiasing).astype(np.float32)
            batches = _draw_batches(cumulative_weights, len(step), rng)
            descend(inputs, codes, batches, rates, penalty, state, int(self.n_hidden), len(self.classes_))

    def _inputs(self, table: Table) -> np.ndarray:
        return self.preparation_.transform_table(table).values.clip(-INPUT_LIMIT, INPUT_LIMIT)

    def predict_proba(self, X: Data) -> np.ndarray:
        inputs = self._inputs(self._read_table(X))
        with one_blas_thread():
            hidden = inputs @ self.hidden_weights_
            hidden += self.hidden_bias_
            np.maximum(hidden, 0, out=hidden)
            return softmax(hidden @ self.output_weights_ + self.output_bias_, axis=1)

    def describe(self) -> str:
        return f"a neural network with one hidden layer of {self.n_hidden} units"
