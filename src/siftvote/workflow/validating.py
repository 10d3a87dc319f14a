"""Judging a fitted workflow by its learner's own held-out answers, and giving it its checks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from siftvote.checks.columns import ColumnProfile
from siftvote.checks.familiarity import Familiarity
from siftvote.checks.site import FeatureLevels
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import stream
from siftvote.data.table import Table
from siftvote.estimators.answers import Answers
from siftvote.estimators.parts import as_part, used_columns
from siftvote.validation.after import Check, learn_in_turn, stages_after
from siftvote.validation.own import own_evaluation, own_importance
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.workflow.workflow import Workflow

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS, _MOST_IMAGES = 250, 4000, 1_000_000, 1000


def judged_by_itself(model: Workflow, samples: Samples, splits: list[Split], seed: int) -> Evaluation:
    """For a model that `judges_itself`. Its after-steps are learnt anew without the rows of each split."""
    found = own_evaluation(model.learner_, samples, seed)
    found.importance = own_importance(
        model.learner_, replace(samples, rows=model.learner_rows(samples.rows)), seed
    )
    if not model.after:
        hardest = as_part(model.learner_).held_out().hardest
        return replace(found, hardest=hardest and hardest())
    own, stages, entries = found.held_out, dict[str, list[Answers]](), []
    for train, test in splits:
        if len(tested := np.flatnonzero(np.isin(own.rows, test))):
            evidence = replace(model.evidence(samples, own.take(np.isin(own.rows, train))), ask=None)
            fitted, rows = learn_in_turn(model.after, evidence), samples.rows.take(own.rows[tested])
            for name, answers in stages_after(fitted, own.answers.take(tested), rows).items():
                stages.setdefault(name, []).append(answers)
            entries.append(tested)
    order = np.concatenate(entries).argsort()
    found.stages |= {name: own.with_answers(Answers.joined(one).take(order)) for name, one in stages.items()}
    costs = next((step.error_costs() for step in fitted if step.only_decides), None)
    return replace(found, held_out=replace(found.stages.pop("final"), costs=costs))


def describing_rows(model: Workflow, samples: Samples, seed: int) -> Samples:
    """Enough training rows to describe them all, in the columns that new files will have."""
    rows = samples.rows
    size = (
        np.clip(_MOST_CELLS // rows.shape[1], _FEWEST_ROWS, _MOST_ROWS)
        if rows.shape[2:] == ()
        else _MOST_IMAGES
    )
    kept = Resampler(samples.strata).thinned(int(size), stream(seed))
    some = samples.take(kept) if len(kept) < len(samples) else replace(samples)
    if isinstance(some.rows, Table) and (needed := model.needed_columns()) is not None:
        some.rows = some.rows.select(np.flatnonzero(np.isin(some.rows.schema.names, needed)))
    return some


def row_checks(model: Workflow, some: Samples, evaluation: Evaluation) -> list[Any]:
    """What tells unfamiliar rows and, in a table, faulty columns."""
    found: list[Check] = [Familiarity.learn(some, evaluation.seed)]
    if isinstance(table := some.rows, Table):
        used = used_columns(model, table.schema.names)
        found.append(ColumnProfile.learn(table, some.strata, used, evaluation.importance))
    return found


def feature_levels(model: Workflow, some: Samples) -> list[FeatureLevels]:
    """What `adapt` needs: where each layer's measurements lie, as the learner is shown them."""
    if not isinstance(table := some.rows, Table):
        return []
    if any(as_part(step).looks_across_rows for step in model.before_):
        whole = model.row_by_row(table)[0]
        table = whole.select(np.flatnonzero(pd.Index(whole.schema.names).isin(table.schema.names)))
    schema, design = table.schema, some.outcome.design(some.target)
    layer_of = np.zeros(table.shape[1]) if schema.layer_of is None else schema.layer_of
    by_layer = (np.flatnonzero(schema.is_measured & (layer_of == k)) for k in range(len(schema.layers)))
    return [FeatureLevels.learn(table.select(columns), design) for columns in by_layer if len(columns)]
