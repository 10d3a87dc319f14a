import sys
import threading
from contextlib import closing
from types import ModuleType

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from siftvote import evaluate
from siftvote.core.parallel import check_stop, long_run, parallel_map

CALLS = []


def scaled(data, item):
    CALLS.append(item)
    return {"sum": data * item, "item": (item, float("nan"))}


def test_nested_maps_and_blas_stay_on_one_thread():
    def inner_threads(_):
        threads = set(parallel_map(lambda _: threading.get_ident(), range(8), n_jobs=2))
        return threads == {threading.get_ident()} and all(
            pool["num_threads"] == 1 for pool in threadpool_info()
        )

    assert all(parallel_map(inner_threads, range(4), n_jobs=2))


def test_closing_a_map_stops_its_running_tasks():
    started, ended = threading.Event(), threading.Event()

    def task(item):
        if item == 0:
            return started.wait(30)
        try:
            started.set()
            while not ended.wait(0.001):
                check_stop()
        finally:
            ended.set()

    with closing(parallel_map(task, range(2), n_jobs=2)) as results:
        assert next(results)
    assert ended.wait(30)


def test_a_journal_resumes_the_same_job_only(tmp_path):
    def run(data, n_taken):
        CALLS.clear()
        with (
            long_run(journal=tmp_path / "journal"),
            closing(parallel_map(scaled, range(5), data, label="Job")) as results,
        ):
            return [next(results)["sum"].tolist() for _ in range(n_taken)]

    run(np.ones(2), 3)
    assert run(np.ones(2), 5) == [[k, k] for k in range(5)]
    assert CALLS == [3, 4]
    assert run(np.full(2, 2.0), 5) == [[2 * k, 2 * k] for k in range(5)]
    assert CALLS == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("before", "after"),
    [("CALL = 0", "CALL = 1"), ("return CALL", "return 1 - CALL"), ("len(X), chosen()", "len(X), 1")],
)
def test_a_journal_is_not_used_after_the_callers_code_is_edited(before, after, tmp_path, monkeypatch):
    source = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
CALL = 0
def chosen():
    return CALL
class Stubborn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self
    def predict(self, X):
        return np.full(len(X), chosen())
"""
    monkeypatch.setitem(sys.modules, "mine", module := ModuleType("mine"))
    found = []
    for code in (source, source.replace(before, after)):
        exec(code, vars(module))
        with long_run(journal=tmp_path / "journal"):
            found.append(evaluate(module.Stubborn(), np.eye(8), [0] * 6 + [1] * 2, cv=2).accuracy)
    assert found == [0.75, 0.25]


def test_only_the_outer_job_reports_progress():
    heard = []
    with long_run(progress=lambda *step: heard.append(step)):
        list(
            parallel_map(lambda _: list(parallel_map(abs, range(3), label="Inner")), range(2), label="Outer")
        )
    assert heard == [("Outer", 0, 2), ("Outer", 1, 2), ("Outer", 2, 2)]
