"""Kass's merging of one predictor's categories.

`cells` is a table (see `association`) with one row per category that the node has met, the blank last.
`group` numbers each category's group from 0, in order of first member, and is changed in place.
"""

from typing import cast

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.chaid.association import Criteria, associate

# Log p-values closer than this are tied, so that the order of the rows cannot change the tree.
TIE = 1e-9
# A larger nominal group is re-split only by taking one category out: it has too many divisions to try.
_MOST_DIVIDED = 10
# Numba compiles a callee once more for each plain constant that it is passed.
ZERO = cast("int", np.int64(0))
NO = np.False_


@kernel
def pool(cells: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The table of the groups. Categories past the end of `group`, or in group -1, are left out."""
    n_groups = 0
    for i in range(len(group)):
        n_groups = max(n_groups, group[i] + 1)
    table = np.zeros((n_groups, cells.shape[1]))
    for i in range(len(group)):
        if group[i] >= 0:
            for k in range(cells.shape[1]):
                table[group[i], k] += cells[i, k]
    return table


@kernel
def _log_p(table: np.ndarray, criteria: Criteria) -> float:
    return associate(table, criteria.test, criteria.n_classes, criteria.ranks, criteria.weighted)[0]


@kernel
def _likeness(table: np.ndarray, a: int, b: int, pair: np.ndarray, criteria: Criteria) -> float:
    """The log p-value of two rows of a table. `pair` is scratch space."""
    for k in range(table.shape[1]):
        pair[0, k] = table[a, k]
        pair[1, k] = table[b, k]
    return associate(pair, criteria.test, criteria.n_classes, criteria.ranks, criteria.weighted)[0]


@kernel
def _join(group: np.ndarray, a: int, b: int) -> None:
    low, high = min(a, b), max(a, b)
    for i in range(len(group)):
        if group[i] == high:
            group[i] = low
        elif group[i] > high:
            group[i] -= 1


@kernel
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(len(source)):
        destination[i] = source[i]


@kernel
def _resplit(cells: np.ndarray, group: np.ndarray, merged: int, ordered: bool, criteria: Criteria) -> bool:
    """Divide a group of three or more categories in its best two parts, if they differ."""
    n_members = 0
    for i in range(len(group)):
        n_members += group[i] == merged
    if n_members < 3:
        return False
    every_division = not ordered and n_members <= _MOST_DIVIDED
    side, best_side = np.empty(len(group), np.int64), np.empty(len(group), np.int64)
    best = np.inf
    for division in range(1, 1 << (n_members - 1) if every_division else n_members + 1 - ordered):
        member = 0
        for i in range(len(group)):
            side[i] = -1
            if group[i] == merged:
                if every_division:
                    side[i] = division >> member & 1
                else:
                    side[i] = member >= division if ordered else member == division - 1
                member += 1
        log_p = _log_p(pool(cells, side), criteria)
        if log_p < best - TIE:
            best = log_p
            _copy(side, best_side)
    if best > criteria.log_alpha_merge:
        return False
    # Number the groups afresh by first member. The new part borrows the last number, which is free.
    number, n_groups = np.zeros(len(group), np.int64), 0
    for i in range(len(group)):
        old = len(group) - 1 if best_side[i] == 1 else group[i]
        if number[old] == 0:
            n_groups += 1
            number[old] = n_groups
        group[i] = number[old] - 1
    return True


@kernel
def _merge_alike(
    cells: np.ndarray, group: np.ndarray, ordered: bool, resplit: bool | None, criteria: Criteria
) -> None:
    """Merge the least different allowed pair, until all differ or two groups remain.

    Exhaustive CHAID goes on to two groups and keeps the stage with the smallest p-value.
    """
    n = len(group)
    pair = np.empty((2, cells.shape[1]))
    likeness = np.empty((n, n))
    # `table` and `likeness` keep their rows in place; `slot` lists the rows of the groups that are left.
    slot = np.empty(n, np.int64)
    best_stage, best_log_p = np.empty(n, np.int64), np.inf
    resplits_left = n  # Re-splitting can cycle.
    table, n_groups, changed, afresh = cells, 0, 0, True
    while True:
        if afresh:
            table = pool(cells, group)
            n_groups = len(table)
            for a in range(n_groups):
                slot[a] = a
        if criteria.exhaustive:
            log_p = _log_p(pool(cells, group), criteria)
            if log_p < best_log_p + TIE:
                best_log_p = log_p
                _copy(group, best_stage)
        if n_groups <= 2:
            break
        first, second, most_alike = ZERO, ZERO + 1, -np.inf
        for a in range(n_groups - 1):
            for b in range(a + 1, a + 2 if ordered else n_groups):
                if afresh or a == changed or b == changed:
                    likeness[slot[a], slot[b]] = _likeness(table, slot[a], slot[b], pair, criteria)
                if likeness[slot[a], slot[b]] > most_alike + TIE:
                    first, second, most_alike = a, b, likeness[slot[a], slot[b]]
        if most_alike <= criteria.log_alpha_merge and not criteria.exhaustive:
            break
        for k in range(table.shape[1]):
            table[slot[first], k] += table[slot[second], k]
        _join(group, first, second)
        n_groups -= 1
        for b in range(second, n_groups):
            slot[b] = slot[b + 1]
        changed = first
        afresh = (
            resplit is not None and resplits_left > 0 and _resplit(cells, group, first, ordered, criteria)
        )
        resplits_left -= afresh
    if criteria.exhaustive:
        _copy(best_stage, group)


@kernel
def _most_alike(table: np.ndarray, a: int, start: int, stop: int, also: int, criteria: Criteria) -> int:
    """The group most like `a`, among those from `start` up to `stop`, and `also`."""
    pair = np.empty((2, table.shape[1]))
    nearest, best = -1, -np.inf
    for b in range(len(table)):
        if b != a and (start <= b < stop or b == also):
            log_p = _likeness(table, a, b, pair, criteria)
            if nearest < 0 or log_p > best + TIE:
                nearest, best = b, log_p
    return nearest


@kernel
def _place_blank(cells: np.ndarray, group: np.ndarray, criteria: Criteria) -> None:
    """Join the floating blank to its most similar group, or keep it apart: whichever has the smaller p."""
    valid = pool(cells, group[:-1])
    group[-1] = alone = len(valid)
    table = pool(cells, group)
    apart = _log_p(table, criteria)
    group[-1] = _most_alike(table, alone, ZERO, alone, alone, criteria)
    if alone == 1 or apart < _log_p(pool(cells, group), criteria) - TIE:
        group[-1] = alone
        # Merging stopped at two groups for want of a third. Now there is one.
        if alone == 2 and _log_p(valid, criteria) > criteria.log_alpha_merge:
            _join(group, alone - 2, alone - 1)


@kernel
def _absorb_small(
    cells: np.ndarray, group: np.ndarray, ordered: bool, floating: bool, criteria: Criteria
) -> int:
    """Merge each too small group, smallest first, into its most similar. Returns how many are left."""
    while True:
        table = pool(cells, group)
        n_groups, small = len(table), ZERO
        for a in range(n_groups):
            if table[a, -1] < table[small, -1] - TIE:
                small = a
        if n_groups == 1 or table[small, -1] >= criteria.min_child:
            return n_groups
        lone_blank = group[-1] if floating and group[-1] > group[-2] else -1
        start, stop = (small - 1, small + 2) if ordered and small != lone_blank else (0, n_groups)
        _join(group, small, _most_alike(table, small, start, stop, lone_blank, criteria))


@kernel
def group_categories(
    cells: np.ndarray, group: np.ndarray, ordered: bool, floating: bool, criteria: Criteria
) -> int:
    """Fill `group` and return the number of groups, which is 1 if no grouping has large enough children."""
    n_groups = 1
    for small_first in range(2):
        for i in range(len(group)):
            group[i] = i
        valid = group[: len(group) - floating]
        # The first way can end with one small group against the rest, though a valid split exists.
        if small_first:
            _absorb_small(cells, valid, ordered, NO, criteria)
        _merge_alike(cells, valid, ordered, criteria.resplit, criteria)
        if floating:
            _place_blank(cells, group, criteria)
        n_groups = _absorb_small(cells, group, ordered, floating, criteria)
        if n_groups > 1:
            break
    return n_groups
