"""An output folder holds one whole run, whatever goes wrong."""

import os
import stat
import sys
from pathlib import Path

import pytest
from support import command, write_table

from siftvote.report.folder import OutputFolder


@pytest.fixture
def fit(tmp_path):
    table = write_table(tmp_path)
    return [
        "fit",
        table,
        "--target",
        "class",
        "--recipe",
        "chaid",
        "--folds",
        2,
        "--permutations",
        0,
        "--out",
        tmp_path / "run",
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if "journal" not in path.name}


def test_a_second_run_into_one_folder_is_refused_before_it_starts(fit, tmp_path):
    with OutputFolder(tmp_path / "run", overwrite=False):
        result = command(*fit, "--overwrite")
    assert result.status == 1
    assert "Another run is writing to" in result.err
    assert command(*fit).status == 0


@pytest.mark.parametrize("held", ["model.siftvote", "per_class.csv", "tree.sql"])
def test_a_file_that_cannot_be_replaced_leaves_the_earlier_run_whole(held, fit, tmp_path, monkeypatch):
    assert command(*fit).status == 0
    before, replace = contents(tmp_path / "run"), Path.replace

    def as_on_windows(path, target):
        if tmp_path / "run" / held in (path, target):
            raise PermissionError(13, "The file is in use")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    result = command(*fit, "--overwrite", "--seed", 1)
    assert result.status == 1
    assert f"{held} cannot be replaced" in result.err
    assert contents(tmp_path / "run") == before


@pytest.mark.skipif(sys.platform == "win32", reason="reads POSIX modes")
def test_output_is_never_made_in_a_private_folder(fit, tmp_path, monkeypatch):
    """On Windows, a file keeps the access list of the folder that it was made in, and mode 700 is private."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.append(mode), mkdir(path, mode)))
    assert command(*fit).status == 0
    assert set(modes) == {0o777}
    (tmp_path / "ordinary").touch()
    written = [tmp_path / "ordinary", *(tmp_path / "run").iterdir()]
    assert len({stat.S_IMODE(path.stat().st_mode) for path in written}) == 1
