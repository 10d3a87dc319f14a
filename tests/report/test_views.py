"""Views name their types in text, so a class that is renamed would silently lose its section."""

import re
from pathlib import Path

import pytest

import siftvote
from siftvote.report.views import all_views


@pytest.fixture(scope="module")
def class_names():
    sources = (path.read_text(encoding="utf-8") for path in Path(siftvote.__file__).parent.rglob("*.py"))
    return [name for source in sources for name in re.findall(r"^class (\w+)", source, re.MULTILINE)]


@pytest.mark.parametrize("name", sorted({view.type_name for view in all_views()}))
def test_every_views_type_is_exactly_one_class(name, class_names):
    assert class_names.count(name) == 1
