"""What a row is, apart from its features and its class."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Roles:
    """One value per row for each role that the study has, and None for the others.

    Attributes
    ----------
    id : the sample's name.
    subject : whom or what was sampled. A subject's rows are never on both sides of a split.
    weight : how much the row counts, in fitting and in measuring.
    batch : the plate, site, instrument or cohort.
    order : the place in the run.
    stretch : a code for neighbours in one batch's run, if the target goes with the order. See `stretches`.
    qc : true for a quality-control sample.
    share : for a table of counts, the row's random share of the cases. Weights then count cases.
    known : in prediction alone, a reference sample's row of the target's design matrix; NaN for other rows.
    """

    id: np.ndarray | None = None
    subject: np.ndarray | None = None
    weight: np.ndarray | None = None
    batch: np.ndarray | None = None
    order: np.ndarray | None = None
    stretch: np.ndarray | None = None
    qc: np.ndarray | None = None
    share: np.ndarray | None = None
    known: np.ndarray | None = None

    def take(self, rows: np.ndarray | slice) -> "Roles":
        taken = {name: values[rows] for name, values in vars(self).items() if values is not None}
        return replace(self, **taken) if taken else self

    @property
    def block(self) -> np.ndarray | None:
        """What was measured alike, so that rows are compared and shuffled only within it."""
        return self.batch if self.stretch is None else self.stretch

    @property
    def unit(self) -> np.ndarray | None:
        """What is held out together, and is independent of the rest; None if that is the row."""
        return self.share if self.subject is None else self.subject
