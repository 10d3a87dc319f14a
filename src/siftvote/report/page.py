"""The report: one HTML page that needs no other file, no network and no script."""

import platform
from base64 import b64encode
from importlib import import_module
from importlib.resources import files
from os import PathLike
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from siftvote.core.atomic import replacing
from siftvote.core.errors import check_choice
from siftvote.core.text import printable
from siftvote.report.methods import methods
from siftvote.report.parts import FIGURE_FORMATS
from siftvote.report.run import Run
from siftvote.report.sections import SECTIONS
from siftvote.report.wording import cautions, headline

__all__ = ["Run", "cautions", "headline", "write_report"]

_PACKAGES = ("siftvote", "numpy", "scipy", "numba", "sklearn", "pandas", "matplotlib")


def write_report(run: Run, path: str | PathLike[str], figures: str | None = None) -> list[Path]:
    """Write the page, whole or not at all, and return the paths written.

    With `figures`, "svg" or "png", each plot is also saved in a folder `figures` beside the page.
    """
    check_choice("figure format", figures or "svg", FIGURE_FORMATS)
    sections = [section for build in SECTIONS if (section := build(run))]
    sections = [one for one in sections if one.text or one.plots or one.tables or one.items]
    drawn = {
        plot.name: plot.render({"svg", figures or "svg"}) for section in sections for plot in section.plots
    }
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=printable, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    page = template.render(
        run=run,
        answer=headline(run),
        cautions=cautions(run),
        sections=sections,
        image=lambda plot: b64encode(drawn[plot.name]["svg"]).decode(),
        methods=methods(run),
        versions=_versions(),
    )
    outputs = {Path(path): page.encode()}
    if figures and drawn:
        folder = Path(path).parent / "figures"
        folder.mkdir(exist_ok=True)
        outputs |= {folder / f"{name}.{figures}": formats[figures] for name, formats in drawn.items()}
    for target, content in outputs.items():
        with replacing(target) as draft:
            draft.write_bytes(content)
    return list(outputs)


def _versions() -> str:
    found = [
        f"{name.replace('sklearn', 'scikit-learn')} {import_module(name).__version__}" for name in _PACKAGES
    ]
    return ", ".join([*found, f"Python {platform.python_version()}"])
