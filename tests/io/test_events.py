"""A target of events, with its times."""

import numpy as np
import pandas as pd
import pytest

import siftvote as sv
from siftvote.analysis.sources import read

DIED, MONTHS = np.arange(30) % 3 > 0, np.arange(30) ** 2 % 31 + 0.5


def table(target="died", labels=(0, 1), **columns):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3))).add_prefix("f")
    columns = columns or {"months": MONTHS}
    return frame.assign(id=[f"P{k}" for k in range(30)], **{target: np.array(labels)[1 * DIED]}, **columns)


@pytest.mark.parametrize(
    ("target", "labels"),
    [
        ("died", (0.0, 1.0)),
        ("status", (1, 2)),
        ("event", (False, True)),
        ("relapse", ("No", "Yes")),
        ("OS_STATUS", ("0:LIVING", "1:DECEASED")),
        ("DFS_STATUS", ("0:DiseaseFree", "1:Recurred/Progressed")),
        ("outcome", ("no recurrence", "recurrence")),
        ("alive", (1, 0)),
        ("censored", ("yes", "no")),
    ],
)
def test_plain_codings_are_read_unasked_in_the_table_and_the_sheet(target, labels):
    frame = table(target, labels)
    features, sheet = frame.drop(columns=[target, "months"]), frame[["id", target, "months"]][::-1]
    for data in (read(frame, target=target), read(features, target=target, labels=sheet)):
        assert data.y.tolist() == list(zip(DIED, MONTHS, strict=True))
        assert list(data.X) == ["f0", "f1", "f2"]
    assert len(read(frame, target=target, no_time=True).class_counts) == 2


@pytest.mark.parametrize(("target", "labels"), [("cens", (0, 1)), ("alive", (1, 2)), ("os", ("A", "B"))])
def test_an_unclear_coding_is_a_question_that_event_answers(target, labels):
    with pytest.raises(sv.SiftvoteError, match=f"Which value.*event='{labels[1]}'.*no_time=True"):
        read(table(target, labels), target=target)
    assert (read(table(target, labels), target=target, event=labels[1]).y["event"] == DIED).all()


def test_competing_events_are_a_question():
    frame = table().assign(died=["alive", "died of disease", "died of other causes"] * 10)
    with pytest.raises(sv.SiftvoteError, match="Which value"):
        read(frame, target="died")
    assert read(frame, target="died", event="died of disease").y["event"].sum() == 10


def test_a_negative_time_is_refused_and_a_blank_one_left_out():
    with pytest.raises(sv.SiftvoteError, match="negative for the rows 'P4'"):
        read(table(seen=np.where(np.arange(30) == 4, -1, MONTHS)), target="died", time="seen")
    data = read(table(months=np.where(np.arange(30) == 4, np.nan, MONTHS)), target="died")
    assert (len(data), data.unlabelled.ids.tolist()) == (29, ["P4"])
    assert "Left out 1 row without a time: 'P4'." in data.notes


def test_several_columns_of_follow_up():
    split = {
        "days_to_death": np.where(DIED, MONTHS, np.nan),
        "days_to_last_follow_up": np.where(DIED, np.nan, MONTHS),
    }
    assert (read(table("vital_status", **split), target="vital_status").y["time"] == MONTHS).all()
    with pytest.raises(sv.SiftvoteError, match="blank in 10 rows without the event"):
        read(table(**split), target="died", time="days_to_death")
    both = {"OS_MONTHS": MONTHS, "DFS_MONTHS": MONTHS[::-1], "DFS_STATUS": DIED[::-1]}
    data = read(table("OS_STATUS", **both), target="OS_STATUS")
    assert (data.reading.time, list(data.X)) == ("OS_MONTHS", ["f0", "f1", "f2"])
    with pytest.raises(sv.SiftvoteError, match="time='OS_MONTHS'` or `time='DFS_MONTHS'"):
        read(table("event", **both), target="event")
    assert read(table(**both), target="died").reading.time == "OS_MONTHS"


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("Alive", "Dead")])
def test_a_test_set_may_have_another_coding(labels):
    reading = read(table(), target="died").reading
    assert (reading.read_new(table(labels=labels), labelled=True).y["event"] == DIED).all()
    assert len(reading.read_new(table().drop(columns=["died", "months"]))) == 30
