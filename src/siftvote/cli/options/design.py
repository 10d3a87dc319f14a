"""The flags on a study's design."""

from dataclasses import dataclass

from siftvote.cli.options.groups import in_panel

_design = in_panel("Design")


@dataclass
class DesignOptions:
    pass
