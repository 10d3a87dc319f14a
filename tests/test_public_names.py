"""What an editor and the reference can see of each public name."""

import inspect
import re
from typing import Any

import pytest

import siftvote as sv

NAMES = [name for name in sv.__all__ if callable(getattr(sv, name))]


def parameters(name):
    public = getattr(sv, name)
    return {} if name == "SiftvoteError" else inspect.signature(public).parameters


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_has_every_parameter(name):
    entries = re.findall(r"^([\w*, ]+?)(?: :.*)?$", inspect.getdoc(getattr(sv, name)), re.MULTILINE)
    documented = {word.strip("* ") for entry in entries for word in entry.split(",")}
    assert [one for one in parameters(name) if one not in documented] == []


@pytest.mark.parametrize("name", NAMES)
def test_named_parameters_have_real_types(name):
    named = [
        one for one in parameters(name).values() if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    ]
    assert [one.name for one in named if one.annotation in (Any, "Any", one.empty)] == []
