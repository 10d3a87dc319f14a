"""Fitting the members again on all rows, for prediction."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.parallel import parallel_map
from siftvote.core.seeds import stream
from siftvote.ensembles.svm.member import GIVEN, Member, most_rows
from siftvote.ensembles.svm.representation import Representation, count_numbers
from siftvote.ensembles.svm.training import REFITTING, PreparedRows, TrainingData
from siftvote.learners.svm.machines import Machines

# A task holds about this many rows' fits: on a small table, one fit takes less time than handing it out.
_ROWS_PER_TASK = 3000


class Refitted(NamedTuple):
    steps: list[BaseEstimator]
    support_rows: np.ndarray
    machines: list[Machines]
    representations: list[tuple[Representation, list[int]]] | None


def _refit_one(prepared: PreparedRows, member: Member, number: int) -> Machines:
    """C falls as the rows grow. The margin stays as soft as it was, and so on the held-out margins' scale."""
    n_rows, limit = len(prepared.rows), most_rows(member.bootstrap_error, prepared.data)
    growth = min(n_rows, limit) / min(n_rows - len(member.held_out), limit)
    return prepared.fit(member.relative_gamma, member.cost / growth, limit, number)


def _refit_some(
    data: TrainingData, values: np.ndarray, n_numbers: int, members: list[Member], numbers: list[int]
) -> tuple[Representation | None, list[Machines]]:
    """Members that chose the same preparation share it. Gamma keeps its relative size."""
    everything, first, representation = np.arange(len(values)), members[numbers[0]], None
    if first.transform != GIVEN:
        representation, values = data.represent(
            values, n_numbers, everything, first.transform, first.weighting
        )
        values = representation.weigh(values)
    prepared = PreparedRows(data, values, everything)
    return representation, [_refit_one(prepared, members[number], number) for number in numbers]


def _tasks(members: list[Member], size: int) -> Iterator[list[int]]:
    alike = defaultdict(list)
    for number, member in enumerate(members):
        alike[member.transform, member.weighting].append(number)
    for numbers in alike.values():
        yield from (numbers[start : start + size] for start in range(0, len(numbers), size))


def refit(data: TrainingData, members: list[Member], n_jobs: int | None) -> Refitted:
    """One run of the steps and one copy of the rows serve all members."""
    steps, values = data.run_steps(np.arange(len(data.codes)), stream(data.seed, REFITTING))
    # Every task prepares the rows again, which on a wide table costs more than many fits.
    tasks = list(_tasks(members, 1 + _ROWS_PER_TASK // len(values) + values.shape[1] // 50))
    shared = (data, values, count_numbers(steps), members)
    done = list(parallel_map(_refit_some, tasks, *shared, n_jobs=n_jobs, label="Final fits"))
    in_task_order = list(chain.from_iterable(machines for _, machines in done))
    machines = [in_task_order[place] for place in np.argsort(np.concatenate(tasks))]
    used = np.unique(np.concatenate([one.support for one in machines]))
    for one in machines:
        one.support = np.searchsorted(used, one.support)
    chosen: dict[tuple[str, str], tuple[Representation, list[int]]] = {}
    for numbers, (representation, _) in zip(tasks, done, strict=True):
        if representation is not None:
            key = members[numbers[0]].transform, members[numbers[0]].weighting
            chosen.setdefault(key, (representation, []))[1].extend(numbers)
    rows = values.astype(np.float32 if data.is_single else float, copy=False)[used]
    return Refitted(steps, rows, machines, list(chosen.values()) or None)
