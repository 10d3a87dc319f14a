"""Sets as rows of 64-bit words."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from siftvote.core.jit import kernel
from siftvote.core.splitmix import random_below

ONE = np.uint64(1)


def pack(flags: np.ndarray) -> np.ndarray:
    """Each row of a matrix as words in which bit j says that entry j is not zero."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), dtype=np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view("<u8")


def members(words: np.ndarray) -> np.ndarray:
    """The sorted positions of one set's bits."""
    return np.unpackbits(words.view(np.uint8), bitorder="little").nonzero()[0].copy()


def _population_count(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


count_bits: Any = intrinsic(_population_count)


@kernel
def lowest_bit(word: np.uint64) -> int:
    return count_bits(~word & (word - ONE))


@kernel
def bit_of(position: int) -> np.uint64:
    return ONE << np.uint64(position & 63)


@kernel
def size_of(sets: np.ndarray, row: int) -> int:
    size = 0
    for word in range(sets.shape[1]):
        size += count_bits(sets[row, word])
    return size


@kernel
def random_member(sets: np.ndarray, row: int, size: int, state: np.ndarray) -> int:
    """One of the `size` members of a set, each as likely."""
    skip, position = random_below(state, size), 0
    while skip >= count_bits(sets[row, position]):
        skip -= count_bits(sets[row, position])
        position += 1
    word = sets[row, position]
    for _ in range(skip):
        word &= word - ONE
    return 64 * position + lowest_bit(word)
