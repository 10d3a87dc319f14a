"""The one boosting loop: it weighs rows and rounds, and leaves the fitting to its caller."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from siftvote.core.errors import SiftvoteError, check_choice, check_count, check_positive
from siftvote.core.parallel import check_stop

ALL_ROUNDS = "all rounds were built"
PERFECT = "a round made no training error"
TOO_WEAK = "a round was too weak to earn a vote"
EXHAUSTED = "nothing was left to try"

# After an update the last member's error is the limit exactly, but for rounding.
_ROUNDING = 1e-10

FitRound = Callable[[np.ndarray], tuple[Any, np.ndarray] | None]


@dataclass
class Committee:
    """What boosting built. `row_emphasis` is how many times its starting weight each row held, on average."""

    members: list[Any]
    votes: np.ndarray
    errors: np.ndarray
    row_emphasis: np.ndarray
    stop_reason: str


def boost(
    fit_round: FitRound,
    codes: np.ndarray,
    weights: np.ndarray,
    n_rounds: int,
    *,
    algorithm: str = "m1",
    learning_rate: float = 1.0,
    accept: Callable[[np.ndarray], bool] | None = None,
    retry: Callable[[], bool] | None = None,
    restart: Callable[[], np.ndarray] | None = None,
    restart_after: Collection[int] = (),
) -> Committee:
    """Build up to `n_rounds` members, each on weights that stress the errors of the one before.

    `fit_round(weights)` returns a member and the class codes that it predicts for the training rows, or
    None if it has nothing left to try. Its weights always have the sum of the starting `weights`.
    A `learning_rate` under 1 moves the weights less far; votes stay as they are.

    A round is discarded if its weighted error reaches 1/2 ("m1") or 1 - 1/classes ("samme"), or if
    `accept(predicted)` is false. The loop then goes on if `retry()` is true. If no round was ever kept, the
    best discarded one stands alone.

    A round with no error ends the loop, unless there is a `restart`. That returns new row weights, and is
    also used after a discarded round and whenever the number of members is in `restart_after`.
    """
    check_count("n_rounds", n_rounds)
    check_choice("boosting algorithm", algorithm, ["m1", "samme"])
    if check_positive("learning_rate", learning_rate) > 1:
        raise SiftvoteError(f"learning_rate must be at most 1, not {learning_rate}.")
    total = weights.sum()
    n_rivals = max(len(np.unique(codes[weights > 0])) - 1, 1) if algorithm == "samme" else 1
    error_limit = n_rivals / (n_rivals + 1)
    least_error = 0.5 / (np.count_nonzero(weights) + 1)

    kept: list[tuple[Any, float, float]] = []
    best_discarded: tuple[Any, float, float] | None = None
    start, growth, summed_growth = weights, np.ones(len(codes)), np.zeros(len(codes))
    stop_reason = ALL_ROUNDS
    while len(kept) < n_rounds:
        check_stop()
        current = start * growth
        if (fitted := fit_round(current)) is None:
            stop_reason = EXHAUSTED
            break
        member, predicted = fitted
        wrong = predicted != codes
        error = float(current[wrong].sum() / current.sum())
        too_weak = error >= error_limit - _ROUNDING
        if discarded := too_weak or (accept is not None and not accept(predicted)):
            if best_discarded is None or error < best_discarded[2]:
                best_discarded = (member, 1.0, error)
            if retry is None or not retry():
                stop_reason = TOO_WEAK if too_weak else EXHAUSTED
                break
        else:
            # A faultless member counts as missing half a row, or it would silence all the others.
            odds = (1 - error) / error if error else 1 / least_error - 1
            kept.append((member, float(np.log(odds * n_rivals)), error))
            if error:
                growth[wrong & (start > 0)] *= (odds * n_rivals) ** learning_rate
                growth *= total / (start * growth).sum()
            summed_growth += growth
            if not error and restart is None:
                stop_reason = PERFECT if len(kept) < n_rounds else ALL_ROUNDS
                break
        if restart is not None and (discarded or not error or len(kept) in restart_after):
            start = restart()
            start, growth = start * (total / start.sum()), np.ones(len(codes))

    emphasis = np.where(weights > 0, summed_growth / len(kept) if kept else 1.0, 0.0)
    if not kept and best_discarded is not None:
        kept = [best_discarded]
    members, votes, errors = ([entry[field] for entry in kept] for field in range(3))
    return Committee(members, np.array(votes), np.array(errors), emphasis, stop_reason)


def vote_probabilities(tally: np.ndarray, n_members: int) -> np.ndarray:
    """Probabilities from each row's summed votes for each class.

    Votes are log-odds, which would add up if members erred independently. They do not, so the sum is
    divided by the root of their number; without that, nearly every probability is 0 or 1.
    """
    return softmax(tally / np.sqrt(n_members), axis=1)
