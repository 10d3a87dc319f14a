"""A hash of a job's data and of the caller's code that it would run."""

import io
import pickle
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np

_CONSTANTS = (bool, int, float, str, bytes)


class _CodeFinder(pickle.Pickler):
    """Collects the classes and functions that a pickle would only name."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, type | FunctionType):
            self.found.append(value)
        return 0 if isinstance(value, type | FunctionType | np.ndarray) else None


def _library_version(module: str) -> str | None:
    """None for the caller's own code, which can change without a new version."""
    name = module.partition(".")[0]
    if name in sys.stdlib_module_names and name != "__main__":
        return name
    about = vars(sys.modules[name]) if name in sys.modules else {}
    is_installed = name == "siftvote" or "-packages" in (about.get("__file__") or "")
    return f"{name} {about['__version__']}" if is_installed and "__version__" in about else None


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _blocks(inner)


def _marks(value: Any, seen: set[int]) -> Iterator[Any]:
    """What would change if this class or function, or anything that it names, were edited."""
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    if id(value) in seen or isinstance(value, _CONSTANTS):
        return
    seen.add(id(value))
    used: list[Any] = []
    if isinstance(value, type | FunctionType) and (version := _library_version(value.__module__ or "")):
        yield version
    elif isinstance(value, type):
        used = [*value.__bases__, *(one for name, one in vars(value).items() if name != "__firstlineno__")]
    elif isinstance(value, FunctionType):
        blocks = list(_blocks(value.__code__))
        yield [(block.co_code, block.co_names) for block in blocks]
        names = sorted({name for block in blocks for name in block.co_names})
        used = [value.__globals__.get(name) for name in names]
        used += [vars(one).get(name) for one in used if isinstance(one, ModuleType) for name in names]
        used += [constant for block in blocks for constant in block.co_consts]
        used += [value.__defaults__, value.__kwdefaults__]
        used += [cell.cell_contents for cell in value.__closure__ or ()]
    elif isinstance(value, tuple | dict):  # A list is more often a log than a setting.
        used = list(value.values() if isinstance(value, dict) else value)
    elif isinstance(value, property | partial | staticmethod | classmethod):
        used = [getattr(value, name, None) for name in ("fget", "func", "__func__")]
    for one in used:
        yield from _marks(one, seen)


def fingerprint(job: Any) -> str:
    finder, seen = _CodeFinder(), set[int]()
    finder.dump(job)
    return joblib.hash((job, [mark for code in finder.found for mark in _marks(code, seen)]), "sha1")
