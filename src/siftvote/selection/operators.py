"""The genetic and bee operators. A population is a matrix of bit sets, sorted best first.

`urn` lists every column, a promising one several times; `most` caps a subset's size. No operator leaves a
subset empty or over the cap.
"""

import numpy as np

from siftvote.core.jit import kernel
from siftvote.core.splitmix import random_below, random_word
from siftvote.selection.bits import bit_of, random_member, size_of

MOST_BITS_COPIED = 3


@kernel
def _tournament(n_subsets: int, state: np.ndarray) -> int:
    return min(random_below(state, n_subsets), random_below(state, n_subsets))


@kernel
def _add(sets: np.ndarray, row: int, urn: np.ndarray, state: np.ndarray) -> None:
    for _ in range(8):
        column = urn[random_below(state, len(urn))]
        if not sets[row, column >> 6] & bit_of(column):
            sets[row, column >> 6] |= bit_of(column)
            break


@kernel
def _drop(sets: np.ndarray, row: int, size: int, state: np.ndarray) -> None:
    column = random_member(sets, row, size, state)
    sets[row, column >> 6] ^= bit_of(column)


@kernel
def _repair(sets: np.ndarray, urn: np.ndarray, most: int, state: np.ndarray) -> None:
    for row in range(len(sets)):
        size = size_of(sets, row)
        if size == 0:
            _add(sets, row, urn, state)
        for excess in range(size, most, -1):
            _drop(sets, row, excess, state)


@kernel
def random_subsets(sizes: np.ndarray, n_words: int, urn: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Subsets of about these sizes, and no larger."""
    sets = np.zeros((len(sizes), n_words), np.uint64)
    for row in range(len(sets)):
        for _ in range(sizes[row]):
            _add(sets, row, urn, state)
    return sets


@kernel
def breed(
    parents: np.ndarray,
    n_children: int,
    crossover: float,
    mutation: float,
    urn: np.ndarray,
    most: int,
    state: np.ndarray,
) -> np.ndarray:
    """Tournaments of two, uniform crossover, then adds and drops in proportion to the subset's size."""
    children = np.empty((n_children, parents.shape[1]), np.uint64)
    for child in range(n_children):
        mother, father = _tournament(len(parents), state), _tournament(len(parents), state)
        if random_below(state, 2**20) >= crossover * 2**20:
            father = mother
        novel = False
        for word in range(parents.shape[1]):
            hers, his = parents[mother, word], parents[father, word]
            children[child, word] = mix = hers ^ ((hers ^ his) & random_word(state))
            novel |= (mix != hers) & (mix != his)
        # A copy of a parent would teach nothing, so it always mutates.
        expected = max(0.5, mutation * size_of(children, child)) if mutation > 0 else 0.0
        n_changes = (random_below(state, int(2 * expected * 1024) + 1) + 512) // 1024
        for _ in range(n_changes + (not novel)):
            size = size_of(children, child)
            if size > 1 and random_below(state, 2):
                _drop(children, child, size, state)
            else:
                _add(children, child, urn, state)
    _repair(children, urn, most, state)
    return children


@kernel
def forage(
    population: np.ndarray, n_onlookers: int, urn: np.ndarray, most: int, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A trial near every subset and more near the good ones, and the subset that each came from.

    A trial copies a few differing bits from a random partner, or flips one if none differ.
    """
    n_subsets, n_words = population.shape
    trials = np.empty((n_subsets + n_onlookers, n_words), np.uint64)
    sources = np.empty(len(trials), np.int64)
    differing = np.empty((len(trials), n_words), np.uint64)
    for trial in range(len(trials)):
        source = sources[trial] = trial if trial < n_subsets else _tournament(n_subsets, state)
        partner = (source + 1 + random_below(state, n_subsets - 1)) % n_subsets
        for word in range(n_words):
            trials[trial, word] = population[source, word]
            differing[trial, word] = population[source, word] ^ population[partner, word]
        n_differing = size_of(differing, trial)
        if n_differing == 0:
            column = urn[random_below(state, len(urn))]
            trials[trial, column >> 6] ^= bit_of(column)
        for copied in range(min(n_differing, 1 + random_below(state, MOST_BITS_COPIED))):
            column = random_member(differing, trial, n_differing - copied, state)
            differing[trial, column >> 6] ^= bit_of(column)
            trials[trial, column >> 6] ^= bit_of(column)
    _repair(trials, urn, most, state)
    return trials, sources


@kernel
def keep_better(
    population: np.ndarray,
    fitness: np.ndarray,
    failures: np.ndarray,
    trials: np.ndarray,
    trial_fitness: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Each trial replaces its source if it is better, and otherwise counts as the source's failure."""
    for trial in range(len(trials)):
        source = sources[trial]
        if trial_fitness[trial] > fitness[source]:
            fitness[source], failures[source] = trial_fitness[trial], 0
            for word in range(trials.shape[1]):
                population[source, word] = trials[trial, word]
        else:
            failures[source] += 1


@kernel
def survivors(
    population: np.ndarray,
    fitness: np.ndarray,
    failures: np.ndarray,
    children: np.ndarray,
    child_fitness: np.ndarray,
    n_kept: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best distinct subsets among parents and children, best first, with their fitness and failures."""
    n_parents, n_words = population.shape
    best, origin, count = np.empty(n_kept + 1), np.empty(n_kept + 1, np.int64), 0
    sets = np.empty((n_parents + len(children), n_words), np.uint64)
    for i in range(len(sets)):
        value = fitness[i] if i < n_parents else child_fitness[i - n_parents]
        if count == n_kept and value <= best[count - 1]:
            continue
        for word in range(n_words):
            sets[i, word] = population[i, word] if i < n_parents else children[i - n_parents, word]
        place = count
        while place > 0 and best[place - 1] < value:
            place -= 1
        tied, repeated = place - 1, False
        while tied >= 0 and best[tied] == value and not repeated:
            repeated = True
            for word in range(n_words):
                repeated &= sets[origin[tied], word] == sets[i, word]
            tied -= 1
        if not repeated:
            for later in range(count, place, -1):
                best[later], origin[later] = best[later - 1], origin[later - 1]
            best[place], origin[place], count = value, i, min(count + 1, n_kept)
    kept, kept_failures = np.empty((count, n_words), np.uint64), np.empty(count, np.int64)
    for place in range(count):
        kept_failures[place] = failures[origin[place]] if origin[place] < n_parents else 0
        for word in range(n_words):
            kept[place, word] = sets[origin[place], word]
    return kept, best[:count], kept_failures
