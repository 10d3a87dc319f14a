import time

from siftvote.cli import terminal


def test_a_log_shows_life_before_the_first_task_ends_and_then_the_time_left(monkeypatch):
    monkeypatch.setattr(terminal, "FIRST_LOG_SECONDS", 0)
    said = []
    monkeypatch.setattr(terminal, "say", said.append)
    with terminal.progress(terminal.Compiling()) as report:
        report("Members", 0, 3)
        deadline = time.monotonic() + 30
        while not said and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.02)
        for done in (1, 2, 3):
            report("Members", done, 3)
    assert len(said) == 2 and said[0] == "Members: 0 of 3"
    assert said[1].startswith("Members: 1 of 3, ") and said[1].endswith(" left")
