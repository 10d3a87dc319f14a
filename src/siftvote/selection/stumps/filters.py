"""Boosted selection among a bank's filters, without ever holding all of their values."""

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import check_stop
from siftvote.images.filter_bank import MAX_OUTPUT_BYTES, FilterBank
from siftvote.images.stack import blocks
from siftvote.selection.stumps.search import boost_stumps, quantile_bins


class FilterPool:
    """Every filter's response to every training image, as one byte each."""

    def __init__(self, bank: FilterBank, stack: np.ndarray) -> None:
        self.bank = bank.fit(stack)
        shape = (len(bank.filters_), len(stack))
        if shape[0] * shape[1] > MAX_OUTPUT_BYTES // 2:
            raise SiftvoteError(
                f"{shape[0]:,} filters on {shape[1]:,} images are more than the limit of "
                f"{MAX_OUTPUT_BYTES // 2**31} GiB. Train on fewer images, or give a smaller bank as features."
            )
        self.bins = np.empty(shape, dtype=np.uint8)
        respond = bank.responder(stack)
        # Neighbouring filters share work, so a block keeps several hundred however many images there are.
        for part in blocks(shape[0], min(shape[1], 2048)):
            check_stop()
            self.bins[part] = quantile_bins(respond(bank.filters_[part]))

    def select(
        self,
        rows: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        n_filters: int,
        n_candidates: int | None,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> FilterBank:
        """A bank of the filters that boosting picks on these rows."""
        chosen, _ = boost_stumps(
            self.bins.take(rows, axis=1),
            np.zeros(len(self.bins), dtype=bool),
            codes[rows],
            weights[rows],
            n_rounds=n_filters,
            n_candidates=n_candidates,
            rng=rng,
            n_jobs=n_jobs,
        )
        return self.bank.subset(chosen)
