"""Which class is the positive one."""

import re

import numpy as np

from siftvote.core.labels import class_position

_PLAINLY_NEGATIVE = re.compile(
    r"(controls?|ctrl|healthy|normal|well|benign|good|neg|negative|no|non|not|none|absent"
    r"|before|pre|baseline|untreated|placebo|vehicle|sham|wt|wild.?type)(?![a-z])"
)


def positive_position(classes: np.ndarray, positive: object = None) -> int:
    """The named class. By default, the one opposite a class such as "control" or "no", and else the last.

    >>> positive_position(np.array(["ill", "well"])), positive_position(np.array(["a", "b"]))
    (0, 1)
    >>> positive_position(np.array(["after", "before"])), positive_position(np.array(["KO", "WT"]))
    (0, 0)
    """
    is_negative = [bool(_PLAINLY_NEGATIVE.match(str(label).casefold())) for label in classes]
    return 0 if positive is None and is_negative == [False, True] else class_position(classes, positive)
