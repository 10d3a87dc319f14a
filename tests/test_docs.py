"""Every Python block in the docs runs, and so does every `siftvote` line in a `sh` block."""

import re
import shlex
from pathlib import Path

import pytest
from support import command

import siftvote as sv
from siftvote.report.folder import output_names

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, namespace = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, namespace)
            continue
        for line in re.split(r"\n|&&", code.replace("\\\n", " ")):
            words = shlex.split(line, comments=True)
            if words and Path(words[0]).name == "siftvote":
                result = command(*words[1:])
                assert result.status == 0, f"{line}: {result.err}"


def test_the_reference_has_every_public_name():
    listed = re.findall(
        r"^::: siftvote\.(\w+)", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert sorted(listed) == sorted(sv.__all__)


def test_the_reference_has_every_output_file():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in output_names() if f"`{name}" not in reference] == []
