"""The flags that turn scores into decisions."""

from dataclasses import dataclass
from typing import Annotated

from siftvote.cli.options.groups import in_panel

_decision = in_panel("Decision")


@dataclass
class DecisionOptions:
    pass


@dataclass
class PredictOptions:
    every_face: Annotated[bool, _decision("Give a row for each face in a photograph.", "--every-face")] = (
        False
    )
