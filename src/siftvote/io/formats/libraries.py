"""Handing a file to the library that reads its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from siftvote.core.errors import SiftvoteError


@contextmanager
def library(module: str, format_name: str) -> Iterator[Any]:
    """Yield the module. Its absence, and whatever it raises at a damaged file, become one line."""
    try:
        imported = import_module(module)
    except ImportError as error:
        raise SiftvoteError(
            f"Reading {format_name} files needs an extra. Run: pip install 'siftvote[formats]'"
        ) from error
    try:
        yield imported
    except (SiftvoteError, MemoryError):
        raise
    except Exception as error:  # These libraries have no error of their own for bad bytes.
        cause = " ".join(str(error).split())[:100] or type(error).__name__
        advice = "Set `encoding`" if "encoding" in cause else "Check that it is whole"
        raise SiftvoteError(
            f"The {format_name} file cannot be read ({cause}). {advice}, or save it again."
        ) from error


@contextmanager
def on_disk(content: bytes) -> Iterator[str]:
    """Yield a path with this content, for a library that takes no bytes."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "data")).write_bytes(content)
        yield str(path)
