"""The one call of the library that a run makes, as a command and as Python."""

import os
import shlex
from dataclasses import dataclass
from subprocess import list2cmdline
from typing import Any

import siftvote
from siftvote.analysis.job import call_text
from siftvote.core.notices import as_flags
from siftvote.core.options import OPTIONS, READING
from siftvote.io.names import as_list
from siftvote.web.forms import QUESTIONS


@dataclass
class Call:
    """Paths start at the study's folder."""

    question: str
    data: list[str]
    options: dict[str, Any]
    model: str | None = None

    def command(self, out: str) -> str:
        words = ["siftvote", QUESTIONS[self.question]["command"]]
        words += ["--model"] * (self.question == "evaluate") + as_list(self.model) + self.data
        for name, value in (self.options | {"out": out}).items():
            valued = [word for one in as_list(value) for word in (OPTIONS[name].flag, one)]
            words += [as_flags({name: value})] if isinstance(value, bool) else valued
        return list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _steps(self, out: str) -> list[tuple[str, list[Any], dict[str, Any]]]:
        """Each is a name to look up on what the one before gave, with its arguments."""
        name, options = QUESTIONS[self.question]["command"], self.options | {"out": out}
        data = self.data[0] if len(self.data) == 1 else self.data
        if self.model:
            return [("evaluate_model" if name == "evaluate" else name, [self.model, data], options)]
        reading = {key: options.pop(key) for key in self.options if OPTIONS[key].group in READING}
        return [("Study", [data], reading), (name, [], options)]

    def python(self, out: str) -> str:
        calls = (call_text(name, *values, **options) for name, values, options in self._steps(out))
        return f"import siftvote as sv\n\nresult = sv.{'.'.join(calls)}"

    def make(self, out: str) -> None:
        result = siftvote
        for name, values, options in self._steps(out):
            result = getattr(result, name)(*values, **options)
