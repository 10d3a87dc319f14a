"""Packages to which a new file is all that needs adding."""

import pkgutil
from importlib import import_module


def import_all(package: str) -> None:
    for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        import_module(found.name)
