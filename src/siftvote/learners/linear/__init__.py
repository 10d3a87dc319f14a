"""Linear classifiers, tuned by subject and kept as plain arrays."""

from siftvote.learners.linear.lasso import Lasso
from siftvote.learners.linear.lda import ShrunkLDA
from siftvote.learners.linear.logistic import Logistic
from siftvote.learners.linear.pls import PLSDA

__all__ = ["PLSDA", "Lasso", "Logistic", "ShrunkLDA"]
