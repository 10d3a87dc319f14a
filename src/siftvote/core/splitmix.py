"""The random numbers that kernels draw. A state is an array of one 64-bit word."""

import numpy as np

from siftvote.core.jit import kernel


@kernel
def mixed(word: np.uint64) -> np.uint64:
    """SplitMix64's output function: one to one, and every bit in changes half of the bits out."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def random_word(state: np.ndarray) -> np.uint64:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return mixed(state[0])


@kernel
def random_below(state: np.ndarray, limit: int) -> np.int64:
    return np.int64(((random_word(state) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))
