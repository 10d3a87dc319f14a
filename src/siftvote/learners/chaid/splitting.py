"""The kernels that tally a node's rows, choose its split and send its rows to the children."""

from typing import NamedTuple

import numpy as np

from siftvote.core.jit import kernel
from siftvote.learners.chaid.association import ANOVA, LIKELIHOOD_RATIO, PEARSON, Criteria, associate
from siftvote.learners.chaid.effective import COUNT, SQUARES, SQUARES_2, SUM, SUM_2, WEIGHT, WEIGHT_2
from siftvote.learners.chaid.merging import TIE, group_categories, pool
from siftvote.learners.chaid.packing import code_at
from siftvote.learners.chaid.tails import FEW_CATEGORIES, log_chi2_tail, log_multiplier

# Cochran's rule: with fewer rows per cell, Pearson's statistic does not follow the chi-square's tail.
_SPARSE = 5


class Target(NamedTuple):
    """Class codes or numbers, and both kinds of weight. What is not given is an empty array."""

    labels: np.ndarray
    values: np.ndarray
    frequency: np.ndarray
    case: np.ndarray


@kernel
def tally(
    words: np.ndarray,
    rows: np.ndarray,
    fields: np.ndarray,
    starts: np.ndarray,
    target_fields: tuple,
    n_classes: int,
    centre: float,
) -> np.ndarray:
    """The target's sums for every code of every field, in one pass. Field j's begin at `starts[j]`."""
    labels, values, frequency, case = target_fields
    width = (7 if len(case) else 4) if len(values) else (3 if len(case) else 1) * n_classes
    sums = np.zeros((starts[-1], width))
    for row in rows:
        count = frequency[row] if len(frequency) else 1.0
        weight = count * case[row] if len(case) else count
        squared = weight * case[row] if len(case) else count
        if len(values):
            value = values[row] - centre
            for j in range(len(fields)):
                cell = np.uintp(starts[j] + code_at(words, row, fields, j))
                sums[cell, COUNT] += count
                sums[cell, WEIGHT] += weight
                sums[cell, SUM] += weight * value
                sums[cell, SQUARES] += weight * value * value
                if len(case):
                    sums[cell, WEIGHT_2] += squared
                    sums[cell, SUM_2] += squared * value
                    sums[cell, SQUARES_2] += squared * value * value
        elif len(case):
            label, block = np.uintp(labels[row]), np.uintp(n_classes)
            for j in range(len(fields)):
                cell = np.uintp(starts[j] + code_at(words, row, fields, j))
                sums[cell, label] += count
                sums[cell, label + block] += weight
                sums[cell, label + block + block] += squared
        else:
            label = np.uintp(labels[row])
            for j in range(len(fields)):
                sums[np.uintp(starts[j] + code_at(words, row, fields, j)), label] += count
    return sums


@kernel
def _best_possible(
    cells: np.ndarray, n_met: int, n_rows: float, ordered: bool, floating: bool, criteria: Criteria
) -> float:
    """A floor under the adjusted log p-value of every grouping. Merging never raises a plain chi-square."""
    if criteria.test > LIKELIHOOD_RATIO or cells.shape[1] > criteria.n_classes + 1:
        return -np.inf
    _, statistic, df, _ = associate(
        cells, criteria.test, criteria.n_classes, criteria.ranks, criteria.weighted
    )
    floor = log_chi2_tail(statistic, df / (len(cells) - 1))
    if criteria.bonferroni:
        # A multiplier rises and then falls with the number of groups, so it is least at one end.
        most = int(max(min(len(cells), n_rows / criteria.min_child + 1), 2))
        floor += min(
            log_multiplier(n_met, np.int64(2), ordered, floating, criteria.exhaustive),
            log_multiplier(n_met, most, ordered, floating, criteria.exhaustive),
        )
    return floor


@kernel
def _effective_size(
    table: np.ndarray, n_rows: float, test: int, n_classes: int, weighted: bool | None
) -> float:
    """Kish's effective number of rows."""
    if weighted is None:
        return n_rows
    weight = squares = 0.0
    for i in range(len(table)):
        for k in range(n_classes):
            weight += table[i, n_classes + k]
            squares += table[i, WEIGHT_2 if test == ANOVA else 2 * n_classes + k]
    return weight * weight / squares


@kernel
def best_split(
    sums: np.ndarray,
    starts: np.ndarray,
    ordered: np.ndarray,
    n_pooled: np.ndarray,
    criteria_fields: tuple,
    each: np.ndarray,
) -> tuple[int, np.ndarray, tuple[float, ...], bool]:
    """The field with the smallest adjusted p-value, or -1 if none can be split.

    Also returns each of its codes' group (-1 if not met); its (adjusted log p, statistic, df, df within,
    log multiplier); and whether any field varies. `n_pooled` counts categories already merged into others.
    Unless `each` is empty, it receives the adjusted log p of every field that may be significant.
    """
    criteria, width = Criteria(*criteria_fields), sums.shape[1]
    best, best_test, varies = -1, (np.inf, 0.0, 0.0, 0.0, 0.0), False
    best_groups = np.empty(0, np.int64)
    bar = criteria.log_alpha_split if len(each) and criteria.log_alpha_split < 0 else np.inf
    for j in range(len(ordered)):
        n_codes = starts[j + 1] - starts[j]
        cells, codes, n = np.empty((n_codes, width + 1)), np.empty(n_codes, np.int64), 0
        n_rows = 0.0
        for position in range(1, n_codes + 1):
            code = position if position < n_codes else 0  # The blank, code 0, goes last.
            size = 0.0
            for k in range(criteria.n_classes):
                size += sums[starts[j] + code, k]
            if size > 0:
                for k in range(width):
                    cells[n, k] = sums[starts[j] + code, k]
                cells[n, width] = size
                codes[n] = code
                n_rows += size
                n += 1
        if n < 2:
            continue
        varies = True
        floating, n_met = ordered[j] and codes[n - 1] == 0, n + n_pooled[j]
        if bar < np.inf and _best_possible(cells[:n], n_met, n_rows, ordered[j], floating, criteria) > bar:
            continue
        group = np.empty(n, np.int64)
        n_groups = group_categories(cells, group, ordered[j], floating, criteria)
        if n_groups < 2:
            continue
        table = pool(cells, group)
        log_p, statistic, df, df_within = associate(
            table, criteria.test, criteria.n_classes, criteria.ranks, criteria.weighted
        )
        n_rows = _effective_size(table, n_rows, criteria.test, criteria.n_classes, criteria.weighted)
        sparse = not ordered[j] and n_met > FEW_CATEGORIES and n_rows < _SPARSE * n_met * criteria.n_classes
        if sparse and criteria.test == PEARSON:
            # Otherwise an identifier with four or more classes beats even the Bonferroni multiplier.
            cautious = associate(
                table, np.int64(LIKELIHOOD_RATIO), criteria.n_classes, criteria.ranks, criteria.weighted
            )
            if cautious[0] > log_p:
                log_p, statistic, df, df_within = cautious
        elif sparse and criteria.test == ANOVA and statistic > 0:
            # Likewise, it fits a target with few values perfectly. The score test is bounded, and F is not.
            explained = statistic * df / (statistic * df + df_within)
            log_p = max(log_p, log_chi2_tail(explained * (n_rows - 1), df))
        multiplier = 0.0
        if criteria.bonferroni:
            multiplier = log_multiplier(n_met, n_groups, ordered[j], floating, criteria.exhaustive)
        if len(each):
            each[j] = log_p + multiplier
        elif log_p + multiplier < bar - TIE * (1 - log_p):
            bar = log_p + multiplier
            best, best_test = j, (log_p + multiplier, statistic, df, df_within, multiplier)
            best_groups = np.empty(n_codes, np.int64)
            for code in range(n_codes):
                best_groups[code] = -1
            for i in range(n):
                best_groups[codes[i]] = group[i]
    return best, best_groups, best_test, varies


@kernel
def partition(
    words: np.ndarray, rows: np.ndarray, fields: np.ndarray, j: int, groups: np.ndarray, n_groups: int
) -> np.ndarray:
    """Sort `rows` in place by their group in field j, keeping their order. Returns the groups' bounds."""
    bounds = np.zeros(n_groups + 2, np.int64)
    unsorted = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        unsorted[i] = rows[i]
        bounds[groups[code_at(words, rows[i], fields, j)] + 2] += 1
    for group in range(n_groups):
        bounds[group + 2] += bounds[group + 1]
    for row in unsorted:
        after = groups[code_at(words, row, fields, j)] + 1
        rows[bounds[after]] = row
        bounds[after] += 1
    return bounds[:-1]


@kernel
def complete_routes(groups: np.ndarray, ordered: bool, largest: int) -> np.ndarray:
    """Each code's child, also for the codes that the node did not meet.

    A blank goes to the largest child, a nominal category with the blanks, and an ordered one with the next
    higher that was met, or else the highest.
    """
    routes = np.empty(len(groups), np.int64)
    routes[0] = fallback = groups[0] if groups[0] >= 0 else largest
    for code in range(1, len(groups)):
        if ordered and groups[code] >= 0:
            fallback = groups[code]
    for code in range(len(groups) - 1, 0, -1):
        routes[code] = groups[code] if groups[code] >= 0 else fallback
        if ordered:
            fallback = routes[code]
    return routes
