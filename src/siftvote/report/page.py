"""The report: one HTML page that needs no other file, no network and no script."""

import platform
from base64 import b64encode
from importlib import import_module
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from siftvote.core.atomic import replacing
from siftvote.core.errors import check_choice
from siftvote.core.notices import worded
from siftvote.core.text import printable
from siftvote.report.section import FIGURE_FORMATS

if TYPE_CHECKING:
    from siftvote.report.run import Run

_PACKAGES = ("siftvote", "numpy", "scipy", "numba", "sklearn", "pandas", "matplotlib")


def render(run: "Run", figures: str | None = None) -> tuple[str, dict[str, bytes]]:
    """The page and, with `figures`, each plot's file by its path from the page."""
    from jinja2 import Environment, StrictUndefined

    check_choice("figure format", figures, (*FIGURE_FORMATS, None))
    drawn = {name: plot.render({"svg", figures or "svg"}) for name, plot in run.plots.items()}
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda text: printable(worded(str(text))),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    page = template.render(
        run=run,
        answer=run.answer,
        cautions=run.cautions,
        sections=[section for section in run.sections if section.is_on_page],
        image=lambda plot: b64encode(drawn[plot.name]["svg"]).decode(),
        methods=run.methods,
        versions=_versions(),
    )
    return page, {f"figures/{name}.{figures}": formats[figures] for name, formats in drawn.items() if figures}


def write_report(run: "Run", path: str | PathLike[str], figures: str | None = None) -> list[Path]:
    """Write the page alone, and return the paths. With `figures`, its plots go in a folder beside it."""
    page, plots = render(run, figures)
    outputs = {Path(path): page.encode()} | {Path(path).parent / name: file for name, file in plots.items()}
    if plots:
        Path(path).with_name("figures").mkdir(exist_ok=True)
    for target, content in outputs.items():
        with replacing(target) as draft:
            draft.write_bytes(content)
    return list(outputs)


def _versions() -> str:
    found = [
        f"{name.replace('sklearn', 'scikit-learn')} {import_module(name).__version__}" for name in _PACKAGES
    ]
    return ", ".join([*found, f"Python {platform.python_version()}"])
