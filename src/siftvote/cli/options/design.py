"""The flags on a study's design."""

from dataclasses import dataclass
from typing import Annotated

from siftvote.cli.options.groups import Text, in_panel

_design = in_panel("Design")


@dataclass
class DesignOptions:
    adjust: Annotated[
        Text, _design("For batches: none, centre, combat or standardise. By default held-out batches choose.")
    ] = None
    paired: Annotated[
        bool, _design("Analyse differences within subjects, such as before and after.", "--paired")
    ] = False
    max_rsd: Annotated[
        float | None, _design("Drop features whose quality controls vary more than this; 0.3 unless given.")
    ] = None
