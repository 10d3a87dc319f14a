"""A page for results that were gathered by hand."""

from os import PathLike
from pathlib import Path

from siftvote.core.atomic import replacing
from siftvote.report.html import render
from siftvote.report.run import Run


def headline(run: Run) -> list[str]:
    """The sentences with which the page opens."""
    return run.answer


def write_report(run: Run, path: str | PathLike[str], figures: str | None = None) -> list[Path]:
    """Write the page alone, whole or not at all, and return the paths written.

    With `figures`, "svg" or "png", each plot is also saved in a folder `figures` beside the page.
    """
    page, plots = render(run, figures)
    outputs = {Path(path): page.encode()} | {Path(path).parent / name: file for name, file in plots.items()}
    if plots:
        Path(path).with_name("figures").mkdir(exist_ok=True)
    for target, content in outputs.items():
        with replacing(target) as draft:
            draft.write_bytes(content)
    return list(outputs)
