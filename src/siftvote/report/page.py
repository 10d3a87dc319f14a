"""The report: one HTML page that needs no other file, no network and no script."""

import platform
from base64 import b64encode
from dataclasses import replace
from importlib import import_module
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from siftvote.core.atomic import replacing
from siftvote.core.errors import check_choice
from siftvote.core.notices import worded
from siftvote.core.text import count, printable
from siftvote.report.section import FIGURE_FORMATS, Plot, Section
from siftvote.report.tripod import checklist
from siftvote.report.views import CHAPTERS

if TYPE_CHECKING:
    from siftvote.report.run import Run

_PACKAGES = ("siftvote", "numpy", "scipy", "numba", "sklearn", "pandas", "matplotlib")
_OPENING_LINES = 3


def _arranged(run: "Run") -> tuple[list[str], Plot | None, dict[str, list[Section]]]:
    """The first screen's sentences and picture, and what is left for each chapter."""
    opening = [line for one in run.sections for line in one.foreword + one.answer[: one.n_opening]]
    opening = opening[:_OPENING_LINES]
    picture = next((plot for plot in run.plots.values() if not plot.is_spare), None)
    said = [*opening, _about(run).partition(". ")[2]]
    chapters: dict[str, list[Section]] = {}
    for name, sections in run.chapters.items():
        for one in sections:
            plots = [plot for plot in one.plots if plot is not picture and not plot.is_spare]
            rest = replace(one, plots=plots, answer=[line for line in one.answer if line not in said])
            if rest.is_on_page or rest.answer:
                chapters.setdefault(name, []).append(rest)
    return opening, picture, chapters


def _about(run: "Run") -> str:
    size = count(run.summary["n_samples"], "sample") + f", recipe {run.recipe}" * bool(run.recipe)
    return f"{size}. Measured by {run.evaluation.method}." if run.evaluation else size


def render(run: "Run", figures: str | None = None) -> tuple[str, dict[str, bytes]]:
    """The page and, with `figures`, each plot's file by its path from the page."""
    from jinja2 import Environment, StrictUndefined

    check_choice("figure format", figures, (*FIGURE_FORMATS, None))
    opening, picture, chapters = _arranged(run)
    drawn = {
        name: plot.render({"svg", figures or "svg"})
        for name, plot in run.plots.items()
        if figures or not plot.is_spare
    }
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda text: text if hasattr(text, "__html__") else printable(worded(str(text))),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    page = template.render(
        run=run,
        target=run.data.target and run.data.reading.label(str(run.data.target)),
        about=_about(run),
        opening=opening,
        picture=picture,
        chapters=chapters,
        headings=CHAPTERS,
        folded=list(CHAPTERS)[-1],
        image=lambda plot: b64encode(drawn[plot.name]["svg"]).decode(),
        checklist=checklist(run),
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
