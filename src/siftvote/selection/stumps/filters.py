"""Boosted selection among image filters, without ever holding all of their values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import check_stop
from siftvote.core.seeds import stream
from siftvote.images.filter_bank import MAX_OUTPUT_BYTES, FilterBank
from siftvote.images.patches import PatchFeatures
from siftvote.images.pixels import COLOUR_CHANNELS
from siftvote.images.stack import EVEN, LIFTED, blocks, channel_of, resized
from siftvote.selection.stumps.search import boost_stumps, quantile_bins

# A patch's brightness or colour changes with the lamp, so it is offered only where it plainly tells classes
# apart. With fewer images than this, nothing could show that.
PATCH_P_VALUE, FEWEST_TO_TEST = 1e-4, 20
# A colour that varies by less than this share of the images' range shows only rounding errors.
FAINTEST_COLOUR = 1 / 250


def responses(
    banks: Sequence[FilterBank], channels: Sequence[str], lighting: str, stack: np.ndarray
) -> np.ndarray:
    """Each bank's features of its channel, side by side."""
    parts = []
    for rows in blocks(len(stack), stack.shape[1] * stack.shape[2]):
        images = resized(stack[rows], banks[0].size_)
        planes = {name: channel_of(images, name, lighting) for name in dict.fromkeys(channels)}
        if lighting != "none":  # With its brightness gone, an image needs only single precision.
            planes |= {name: planes[name].astype(np.float32) for name in planes.keys() & {EVEN, LIFTED}}
        parts.append(
            np.hstack([bank.transform(planes[name]) for bank, name in zip(banks, channels, strict=True)])
        )
    return np.vstack(parts)


@dataclass(frozen=True)
class Quota:
    """How many filters to select: `per_round` in each round of boosting, then the best `n_singly` others."""

    n_rounds: int
    per_round: int
    n_singly: int
    n_candidates: int | None


class FilterPool:
    """Every filter's response to every training image, as a byte. Filters are numbered bank by bank."""

    def __init__(
        self, banks: list[FilterBank], channels: list[str], lighting: str, stack: np.ndarray
    ) -> None:
        self.banks = [bank.fit(stack[:1]) for bank in banks]
        self.channels = channels
        sizes = [len(bank.filters_) for bank in banks]
        self.bank_of, self.starts = np.repeat(np.arange(len(banks)), sizes), np.cumsum([0, *sizes])
        self.is_patch = np.array([isinstance(bank, PatchFeatures) for bank in banks])[self.bank_of]
        if sum(sizes) * len(stack) > MAX_OUTPUT_BYTES // 2:
            raise SiftvoteError(
                f"{sum(sizes):,} filters on {len(stack):,} images are more than the limit of "
                f"{MAX_OUTPUT_BYTES // 2**31} GiB. Train on fewer images, or give a smaller bank as features."
            )
        self.bins = np.zeros((sum(sizes), len(stack)), dtype=np.uint8)
        for channel in dict.fromkeys(channels):
            parts = blocks(len(stack), stack[0].size)
            plane = np.vstack([channel_of(stack[rows], channel, lighting) for rows in parts])
            for k in np.flatnonzero(np.array(channels) == channel):
                if channel not in COLOUR_CHANNELS or _seen(banks[k], plane) > FAINTEST_COLOUR * np.ptp(stack):
                    self._bin(banks[k], plane, self.bins[self.starts[k] : self.starts[k + 1]])

    @staticmethod
    def _bin(bank: FilterBank, plane: np.ndarray, bins: np.ndarray) -> None:
        respond = bank.responder(plane)
        # Neighbouring filters share work, so a block keeps several hundred however many images there are.
        for part in blocks(len(bins), min(len(plane), 2048)):
            check_stop()
            bins[part] = quantile_bins(respond(bank.filters_[part]))

    def select(
        self,
        codes: np.ndarray,
        weights: np.ndarray,
        quota: Quota,
        seed: int,
        n_jobs: int | None,
        rows: np.ndarray,
    ) -> np.ndarray:
        """The filters that these rows choose, bank by bank and otherwise in the order of their choice."""
        bins, codes, weights = self.bins.take(rows, axis=1), codes[rows], weights[rows]
        explained = _explained_shares(bins, codes, weights)
        if len(rows) >= FEWEST_TO_TEST and not self.is_patch.all():
            between, within = (n_classes := len(np.unique(codes))) - 1, max(1, len(rows) - n_classes)
            ratios = explained / (1 - explained + 1e-6) * within / between
            is_idle = self.is_patch & (fdtrc(between, within, ratios) > PATCH_P_VALUE)
            bins[is_idle], explained[is_idle] = 0, 0
        boosted, _ = boost_stumps(
            bins,
            np.zeros(len(bins), dtype=bool),
            codes,
            weights,
            n_rounds=quota.n_rounds,
            n_candidates=quota.n_candidates,
            rng=stream(seed, 1),
            per_round=quota.per_round,
            n_jobs=n_jobs,
        )
        explained[boosted] = 0
        singly = np.argsort(-explained, kind="stable")[: min(quota.n_singly, np.count_nonzero(explained))]
        chosen = np.concatenate([boosted, singly])
        return chosen[np.argsort(self.bank_of[chosen], kind="stable")]

    def subset(self, chosen: np.ndarray) -> tuple[list[FilterBank], list[str]]:
        """Banks of just these filters, which are given bank by bank, and their channels."""
        used = np.unique(self.bank_of[chosen]).tolist()
        banks = [self.banks[k].subset(chosen[self.bank_of[chosen] == k] - self.starts[k]) for k in used]
        return banks, [self.channels[k] for k in used]


def _seen(bank: FilterBank, plane: np.ndarray) -> float:
    """The variation that a bank can see: patches see all of it, and other filters that within an image."""
    return plane.std() if isinstance(bank, PatchFeatures) else np.quantile(plane.std(axis=(1, 2)), 0.9)


def _explained_shares(bins: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of each feature's variance that lies between classes, with every class counting equally."""
    members = (codes[:, None] == np.unique(codes)) * weights[:, None]
    members /= members.sum(axis=0)
    shares = np.empty(len(bins))
    for part in blocks(len(bins), bins.shape[1]):
        values = bins[part].astype(np.float64)
        means = values @ members
        variances = np.square(values, out=values) @ members.mean(axis=1) - means.mean(axis=1) ** 2
        shares[part] = means.var(axis=1) / np.maximum(variances, 1e-6)
    # Rounding makes ties true ties, whatever order the sums were taken in.
    return shares.round(9)
