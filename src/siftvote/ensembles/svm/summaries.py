"""What a fitted ensemble can tell about its members and its held-out rows."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.tallies import confusion_counts, confusion_table, hardest_table
from siftvote.ensembles.svm.member import GIVEN, Member
from siftvote.ensembles.svm.representation import TRANSFORMS
from siftvote.ensembles.svm.voting import VoteCount

_MEMBER_COLUMNS = [
    "test_accuracy", "train_accuracy", "gamma", "cost", "bootstrap_error", "n_points", "n_bootstraps",
    "seconds", "transform", "weighting",
]  # fmt: skip


def _per_member(field: str, doc: str) -> Any:
    return property(lambda self: np.array([getattr(member, field) for member in self.members_]), doc=doc)


def _calls(members: list[Member]) -> list[np.ndarray]:
    """The members' held-out rows, predictions and margins, end to end."""
    calls = [(member.held_out, member.predicted, member.margins) for member in members]
    return [np.concatenate(part) for part in zip(*calls, strict=True)]


class HeldOutSummaries:
    """Every figure here comes from the held-out fits, never from the members refitted on all rows."""

    members_: list[Member]
    classes_: np.ndarray
    codes_: np.ndarray
    row_weights_: np.ndarray
    sample_names_: np.ndarray
    margin_offsets_: np.ndarray | None = None

    test_accuracy_ = _per_member("test_accuracy", "Each member's accuracy on its held-out third.")
    train_accuracy_ = _per_member("train_accuracy", "Each member's accuracy on its own training rows.")
    gamma_ = _per_member("gamma", "Each member's tuned gamma.")
    cost_ = _per_member("cost", "Each member's tuned C.")
    member_seconds_ = _per_member("seconds", "Each member's run time.")

    def held_out_votes(self) -> VoteCount:
        """The vote on each training row among the members that held it out."""
        count = VoteCount.empty(len(self.codes_), len(self.classes_), self.margin_offsets_)
        for member in self.members_:
            count.add(member.held_out, member.predicted, member.margins)
        return count

    @property
    def vote_accuracy_(self) -> float:
        """The accuracy of the vote, each row judged only by members that held it out."""
        count = self.held_out_votes()
        return float(
            np.average(count.winners == self.codes_, weights=self.row_weights_ * (count.n_voters > 0))
        )

    def member_table(self) -> pd.DataFrame:
        """One row per member, with the `transform` and `weighting` of columns that it chose.

        `n_bootstraps` sums over the `n_points` that its simplex tried.
        """
        table = pd.DataFrame(
            {name: [getattr(one, name) for one in self.members_] for name in _MEMBER_COLUMNS}
        )
        return table.rename_axis("member")

    def preparations(self) -> pd.DataFrame:
        """How many `members` chose each `transform` and `weighting`. It is empty if they had no choice."""
        chosen = Counter((one.transform, one.weighting) for one in self.members_ if one.transform != GIVEN)
        return pd.DataFrame(
            [(name, TRANSFORMS[name].words, weighting, n) for (name, weighting), n in chosen.most_common()],
            columns=["transform", "description", "weighting", "members"],
        )

    def member_predictions(self, member: int) -> pd.DataFrame:
        """One member's held-out rows: position, name, true and predicted class, and whether it was right."""
        rows, predicted = self.members_[member].held_out, self.members_[member].predicted
        return pd.DataFrame(
            {
                "row": rows,
                "id": self.sample_names_[rows],
                "true": self.classes_[self.codes_[rows]],
                "predicted": self.classes_[predicted],
                "right": predicted == self.codes_[rows],
            }
        )

    def confusion_matrix(self, member: int | None = None, *, normalize: bool = False) -> pd.DataFrame:
        """Held-out counts of one member or all. Rows are true classes, and sum to 1 if normalised."""
        rows, predicted, _ = _calls(self.members_ if member is None else [self.members_[member]])
        table = confusion_table(
            confusion_counts(self.codes_[rows], predicted, len(self.classes_)), self.classes_
        )
        return table.div(table.sum(axis=1), axis=0) if normalize else table

    def hardest_samples(self) -> pd.DataFrame:
        """The samples that any member got wrong when it held them out, most often wrong first."""
        rows, predicted, margins = _calls(self.members_)
        truth = self.codes_[rows]
        support = margins[np.arange(len(rows)), truth]
        return hardest_table(rows, truth, predicted, support, self.sample_names_, self.classes_)
