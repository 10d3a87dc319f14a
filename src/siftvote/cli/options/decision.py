"""The flags that turn scores into decisions."""

from dataclasses import dataclass
from typing import Annotated

from siftvote.cli.options.groups import Text, Texts, in_panel

_decision = in_panel("Decision")
Share = float | None
Prevalence = Annotated[Share, _decision("The positive class's share where the model is used, such as 0.05.")]


@dataclass
class DecisionOptions:
    specificity: Annotated[Share, _decision("Set the threshold for this specificity, such as 0.9.")] = None
    sensitivity: Annotated[Share, _decision("Set the threshold for this sensitivity, such as 0.9.")] = None
    cost: Annotated[Texts, _decision("TRUE:PREDICTED=8, the cost of one kind of error. Others cost 1.")] = (
        None
    )
    prevalence: Prevalence = None


@dataclass
class PredictOptions:
    confidence: Annotated[Share, _decision("Add the classes that cannot be ruled out, such as at 0.9.")] = (
        None
    )
    reject: Annotated[bool, _decision("Give unfamiliar samples no class.", "--reject")] = False
    explain: Annotated[bool, _decision("Name the features that pushed each call most.", "--explain")] = False
    prevalence: Prevalence = None
    positive: Annotated[Text, _decision("The class that --prevalence is of.")] = None
    force: Annotated[bool, _decision("Go on if a column is blank or on another scale.", "--force")] = False
    every_face: Annotated[bool, _decision("Give a row for each face in a photograph.", "--every-face")] = (
        False
    )
