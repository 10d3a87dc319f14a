"""The declared options as flags: for Typer to parse, and inside sentences."""

import json
from collections.abc import Callable
from contextlib import suppress
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from siftvote.core.errors import SiftvoteError
from siftvote.core.options import COMMANDS, Option, options_among
from siftvote.recipes.registry import RECIPES


def _parameter(option: Option) -> Parameter:
    choices = RECIPES if option.names == "recipe" else option.choices
    is_first = option.is_usual or option.group == "Command"
    flag = typer.Option(
        f"{option.flag}/--no-{option.flag[2:]}" if option.is_on else option.flag,
        *option.aliases,
        help=f"{option.help} One of {', '.join(choices)}." if choices else option.help,
        rich_help_panel=None if is_first else option.group,
        show_default=False,
        min=option.least,
        max=option.most,
    )
    kind: Any = list[str] if option.type is list else list[Path] if option.name == "test" else option.type
    return Parameter(
        option.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag]
    )


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the command's declared options. Its `**options` then hold those that the user set."""
    own = [one for one in signature(command).parameters.values() if one.kind != Parameter.VAR_KEYWORD]
    declared = options_among(*COMMANDS.get(command.__name__, ()))
    flags = sorted(declared.values(), key=lambda option: option.name != "target")
    parameters = [*map(_parameter, flags), *(one.replace(kind=Parameter.KEYWORD_ONLY) for one in own)]

    def parsed(**values: Any) -> None:
        command(**{name: one for name, one in values.items() if one is not None or name not in declared})

    parsed.__name__, parsed.__doc__ = command.__name__, command.__doc__
    parsed.__annotations__ = {one.name: one.annotation for one in parameters}
    vars(parsed)["__signature__"] = signature(command).replace(parameters=parameters)
    return parsed


def parsed_settings(settings: list[str]) -> dict[str, Any]:
    """The options in `--set NAME=VALUE`. What is not JSON is text."""
    options = {}
    for setting in settings:
        name, is_pair, value = setting.partition("=")
        if not (is_pair and name.strip()):
            raise SiftvoteError(f"--set takes NAME=VALUE, not {setting!r}.")
        with suppress(ValueError):
            value = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        options[name.strip().replace("-", "_")] = value
    return options
