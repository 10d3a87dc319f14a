"""Random streams that depend on a seed and a task's number, never on the order in which tasks run."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from siftvote.core.errors import check_count

SEED_LIMIT = 2**31 - 1
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def root_seed(random_state: Seed) -> int:
    """One integer from any of scikit-learn's forms of `random_state`, or from a NumPy generator."""
    if isinstance(random_state, Integral):
        return check_count("The seed", random_state, least=0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(SEED_LIMIT))
    return int(check_random_state(random_state).randint(SEED_LIMIT))


def stream(seed: int, *keys: int) -> np.random.Generator:
    """The generator of the task that `keys` number."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))


def seeded_clone(estimator: Any, rng: np.random.Generator, *, keep_given: bool = False) -> Any:
    """A clone whose every `random_state`, nested ones too, comes from `rng`.

    With `keep_given`, seeds that the user chose stay as they are.
    """
    copy = clone(estimator)
    seeds = {
        name: root_seed(rng)
        for name, value in sorted(copy.get_params().items())
        if name.rpartition("__")[2] == "random_state" and not (keep_given and value is not None)
    }
    return copy.set_params(**seeds) if seeds else copy
