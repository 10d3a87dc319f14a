"""Flags in groups, which several commands share."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any

from typer import Option

Text = str | None
Texts = list[str] | None
Count = int | None
_LEADING = ("target", "labels")


def in_panel(panel: str | None) -> Callable[..., Any]:
    """Options under one heading of --help. With None they are among the few that come first."""

    def option(text: str, *names: str, **settings: Any) -> Any:
        return Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)

    return option


def given(*groups: Any) -> dict[str, Any]:
    """The options of these groups that the user set."""
    found = (item for group in groups for item in vars(group).items())
    return {name: value for name, value in found if value is not None and value is not False}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a group, and hand the command the filled group."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in parameters.items() if is_dataclass(one.annotation)
    }
    flat = [one for name, one in parameters.items() if name not in groups]
    flat += [field for group in groups.values() for field in signature(group).parameters.values()]

    @wraps(command)
    def expanded(**values: Any) -> None:
        filled = {
            name: group(**{field: values.pop(field) for field in group.__annotations__})
            for name, group in groups.items()
        }
        command(**values, **filled)

    flat.sort(key=lambda one: one.name not in _LEADING)
    keywords = [one.replace(kind=Parameter.KEYWORD_ONLY) for one in flat]
    vars(expanded)["__signature__"] = signature(command).replace(parameters=keywords)
    expanded.__annotations__ = {one.name: one.annotation for one in flat}
    return expanded
