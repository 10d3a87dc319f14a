"""One pass over the bytes of a CSV file, in which plain numbers are converted and other cells are coded."""

import numpy as np

from siftvote.core.jit import kernel
from siftvote.io.cells import NUMBER, WORD

_LF, _CR, _QUOTE, _MINUS, _ZERO = b'\n\r"-0'
_POWERS = np.array([float(10**k) for k in range(19)])
_SLOT_BITS, _SCRAMBLE = 16, np.uint64(0x9E3779B97F4A7C15)


@kernel
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to the value, so that their products are exact (Dekker)."""
    spread = value * 134217729.0
    high = spread - (spread - value)
    return high, value - high


@kernel
def _quotient(digits: int, power: float) -> float:
    """The float nearest to digits / power, or NaN if that is too close to call."""
    rough = float(digits)
    guess = rough / power
    if digits <= 2**53:
        return guess
    (a, b), (c, d), product = _halves(guess), _halves(power), guess * power
    lost = ((a * c - product) + a * d + b * c) + b * d
    step = ((rough - product) - lost + (digits - int(rough))) / power
    return guess + step if guess + step * 0.999999 == guess + step * 1.000001 else np.nan


@kernel
def scan(
    text: np.ndarray,
    separator: int,
    decimal: int,
    is_text: np.ndarray,
    first_row: int,
    numbers: np.ndarray,
    kinds: np.ndarray,
    codes: np.ndarray,
    letters: np.ndarray,
    ends: np.ndarray,
    owners: np.ndarray,
) -> int:
    """Fill in whole lines from `first_row` on. Returns the number of entries, or -1 if a line is irregular.

    A plain number outside the columns that `is_text` goes to `numbers`. Any other cell gets the kind WORD and
    the code of an entry: `letters[ends[code] : ends[code + 1]]`, in the column `owners[code]`. Entries may
    repeat, since each slot remembers only its latest one.
    """
    one, width = np.uint64(1), len(is_text)  # Unsigned positions spare the test for a negative index.
    slots, keys = np.zeros(2**_SLOT_BITS, np.int64), np.zeros(2**_SLOT_BITS, np.uint64)
    shapes = np.zeros_like(keys)  # Each slot's length and column, in one number.
    at, row, n_entries, ends[0] = np.uint64(0), np.uint64(first_row), 0, 0
    while at < np.uint64(len(text)):
        for j in range(width):
            start, value = at, np.nan
            if not is_text[j]:
                is_negative = text[at] == _MINUS
                at += np.uint64(is_negative)
                first, digits, n_decimals = at, 0, 0
                while np.uint8(text[at] - _ZERO) < 10:
                    digits, at = 10 * digits + (text[at] - _ZERO), at + one
                n_digits = int(np.int64(at - first))
                if n_digits and text[at] == decimal:
                    at += one
                    while np.uint8(text[at] - _ZERO) < 10:
                        digits, at, n_decimals = 10 * digits + (text[at] - _ZERO), at + one, n_decimals + 1
                    n_digits = n_digits + n_decimals - (text[first] == _ZERO) if n_decimals else 0
                if 0 < n_digits <= 18 and (text[at] == separator or text[at] == _LF or text[at] == _CR):
                    value = _quotient(digits, _POWERS[n_decimals]) * (1 - 2 * is_negative)
            if value == value:
                numbers[j, row], kinds[j, row] = value, NUMBER
            else:
                is_quoted = text[start] == _QUOTE
                start += np.uint64(is_quoted)
                at, key, closing = start, np.uint64(0), _QUOTE if is_quoted else separator
                while text[at] != closing and text[at] != _LF and text[at] != _CR:
                    key, at = (key << np.uint64(8) | key >> np.uint64(56)) ^ text[at], at + one
                if is_quoted and text[at] != _QUOTE:
                    return -1
                length = at - start
                shape = length * np.uint64(width) + np.uint64(j + 1)
                slot = (key * _SCRAMBLE ^ shape << np.uint64(32)) * _SCRAMBLE >> np.uint64(64 - _SLOT_BITS)
                code, is_known = slots[slot], keys[slot] == key and shapes[slot] == shape
                if is_known and length > 8:  # The key of a shorter cell is its very bytes.
                    for k in range(length):
                        is_known &= letters[np.uint64(ends[code]) + k] == text[start + k]
                if not is_known:
                    code, n_entries = n_entries, n_entries + 1
                    slots[slot], keys[slot], shapes[slot] = code, key, shape
                    owners[code], ends[n_entries] = j, ends[code] + np.int64(length)
                    for k in range(length):
                        letters[np.uint64(ends[code]) + k] = text[start + k]
                codes[j, row], kinds[j, row] = code, WORD
                at += np.uint64(is_quoted)
            at += np.uint64(j == width - 1 and text[at] == _CR)
            if text[at] != (_LF if j == width - 1 else separator):
                return -1
            at += one
        row += one
    return n_entries


@kernel
def decode(
    codes: np.ndarray, values: np.ndarray, meanings: np.ndarray, numbers: np.ndarray, kinds: np.ndarray
) -> None:
    """Give one column's coded cells their entries' numbers and kinds."""
    for row in range(len(codes)):
        if kinds[row] == WORD:
            code = np.uint32(codes[row])
            numbers[row], kinds[row] = values[code], meanings[code]
