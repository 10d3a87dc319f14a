"""The members of the blend. Each is tried at all its penalties at once, with held-out answers for each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.ensembles.forests.regressor import ForestRegressor
from siftvote.ensembles.svm.representation import TRANSFORMS, Representation, suitable_transforms
from siftvote.learners.linear.families import GaussianFamily
from siftvote.learners.linear.path import PathFits
from siftvote.learners.linear.ridge import principal_components
from siftvote.learners.linear.smoother import PENALTIES, ridge_paths

BLOCK_COLUMNS, CHUNK_ROWS, LASSO_COLUMNS, N_PARTS = 10_000, 2000, 500, 4
MOST_BANDS, BAND_ROUNDS = 256, 6
KERNELS = ("linear", "curved")
KINDS = {
    "linear": "a linear machine",
    "curved": "a Matérn machine",
    "bands": "a linear machine that seeks bands",
    "lasso": "the lasso",
    "forest": "a forest",
}


class Plan(NamedTuple):
    """Members that share one preparation of all columns, or of one `part` of a spectrum."""

    transform: str
    kinds: tuple[str, ...] = KERNELS
    part: int | None = None
    keeps_spreads: bool = False

    @property
    def words(self) -> str:
        part = "" if self.part is None else f", in part {self.part + 1} of {N_PARTS} of the axis"
        return TRANSFORMS[self.transform].words + part + ", in the columns' own spreads" * self.keeps_spreads


def plans_for(values: np.ndarray, steps: list) -> list[Plan]:
    """The slowest come first, so that threads end together."""
    names = suitable_transforms(values, steps)
    if "derivative 1" in names:
        names = [name for name in names if name in ("standard", "snv", "derivative 1")]
        parts = range(N_PARTS if len(steps[-1].encoding_.numeric) >= 20 * N_PARTS else 0)
        whole = map(Plan, [*names, "raw slope", "broad slope", "broad bend"])
        return [
            *whole,
            Plan("standard", ("bands",), keeps_spreads=True),
            *(Plan("slope", part=part, keeps_spreads=True) for part in parts),
            Plan("raw slope", keeps_spreads=True),
        ]
    tamed = names[min(1, len(names) - 1)]
    others = [Plan(name, ("lasso",)) for name in dict.fromkeys(["standard", tamed])]
    forest = [Plan("standard", ("forest",))] * (values.shape[1] <= 3 * BLOCK_COLUMNS)
    return [*forest, *others, *map(Plan, names), Plan(tamed, keeps_spreads=True)]


@storable
@dataclass(eq=False)
class BlendView:
    """A fitted `Plan`, in blocks of columns, so that a very wide table is never copied whole."""

    columns: list[np.ndarray]
    representations: list[Representation]

    @classmethod
    def learn(
        cls, plan: Plan, rows: np.ndarray, n_numbers: int, columns: np.ndarray | None = None
    ) -> "BlendView":
        columns = np.arange(rows.shape[1]) if columns is None else columns
        if plan.part is not None:
            columns = np.array_split(columns[:n_numbers], N_PARTS)[plan.part]
        view = cls(np.array_split(columns, 1 + len(columns) // BLOCK_COLUMNS), [])
        for own in view.columns:
            block, n_own = rows.take(own, axis=1).astype(float), int((own < n_numbers).sum())
            found, block = Representation.learn(
                plan.transform if n_own else "standard", block, n_own, np.arange(len(rows))
            )
            if plan.keeps_spreads and found.scaling is not None:
                spreads = np.divide(
                    1, factors := found.scaling[1], out=np.zeros(len(factors)), where=factors > 0
                )
                found.column_weights = np.append(spreads, np.ones(len(own) - n_own))
            view.representations.append(found)
        return view

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for own, representation in zip(self.columns, self.representations, strict=True):
            yield representation.apply(rows.take(own, axis=1).astype(float)).astype(float)

    def products(self, rows: np.ndarray, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inner products and the distances between `rows` and `support`."""
        products = np.zeros((len(rows), len(support)))
        squares = np.zeros(len(rows))
        others = np.zeros(len(support))
        for number, known in enumerate(self.blocks(support)):
            others += np.vecdot(known, known)
            alone = BlendView([self.columns[number]], [self.representations[number]])
            for at in (slice(start, start + CHUNK_ROWS) for start in range(0, len(rows), CHUNK_ROWS)):
                block = known[at] if rows is support else next(alone.blocks(rows[at]))
                products[at] += block @ known.T
                squares[at] += np.vecdot(block, block)
        distances = -2 * products + others
        distances += squares[:, None]
        return products, np.sqrt(distances.clip(0, out=distances), out=distances)


def _kernel(kind: str, products: np.ndarray, distances: np.ndarray, length: float) -> np.ndarray:
    """Matérn's kernel of order 3/2 bends more freely than the radial one, so one width will do."""
    return products if kind == "linear" else (1 + distances / length) * np.exp(distances / -length)


@storable
@dataclass(eq=False)
class BlendMember:
    """`coefficients` (terms + 1, settings) end with the intercept. `held_out` is (rows, settings).

    The terms are a kernel's values at the support rows, the view's columns, or the forest's answer.
    """

    plan: int
    kind: str
    view: BlendView
    coefficients: np.ndarray
    held_out: np.ndarray
    length: float = 1.0
    is_rooted: bool = False
    forest: ForestRegressor | None = None

    def at(self, shares: np.ndarray) -> "BlendMember":
        """The mean of its settings with these shares."""
        return replace(self, coefficients=self.coefficients @ shares / shares.sum(), held_out=np.empty(0))

    def predict(self, rows: np.ndarray, products: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray:
        terms = (
            _kernel(self.kind, *products, self.length) if products else np.hstack([*self.view.blocks(rows)])
        )
        terms = terms if self.forest is None else self.forest.predict(terms)[:, None]
        found = terms @ self.coefficients[:-1] + self.coefficients[-1]
        return found.clip(0) ** 2 if self.is_rooted else found


@dataclass(eq=False)
class BlendTraining:
    """`table` has the prepared rows' roles. `units` are held out whole, alone or in `folds`."""

    table: Table
    support: np.ndarray
    n_numbers: int
    y: np.ndarray
    units: np.ndarray
    folds: np.ndarray
    tries_roots: bool
    seed: int

    @property
    def fit_weights(self) -> np.ndarray:
        """As (fits, rows). Each fit leaves out a fold, but the last has all rows."""
        return self.table.weights * (self.folds != np.arange(self.folds.max() + 2)[:, None])


def try_plan(data: BlendTraining, plans: list[Plan], number: int) -> list[BlendMember]:
    plan, rows = plans[number], data.table.values
    if plan.kinds == ("bands",):
        return [_bands(data, plan, number)]
    view = BlendView.learn(plan, data.support, data.n_numbers)
    if plan.kinds == ("lasso",):
        return [_lasso(data, plan, number, view)]
    if plan.kinds == ("forest",):
        forest = ForestRegressor(150, random_state=data.seed)
        forest.fit(np.hstack([*view.blocks(rows)]), data.y, data.units, data.table.weights)
        return [BlendMember(number, "forest", view, np.eye(2, 1), forest.out_of_bag_[:, None], forest=forest)]
    inner = view.products(data.support, data.support)
    length = 2 * float(np.sqrt((inner[1] ** 2).mean())) or 1.0
    outer = inner if rows is data.support else view.products(rows, data.support)
    return [
        BlendMember(number, kind, view, coefficients, held_out, length, bool(is_rooted))
        for kind in plan.kinds
        for is_rooted, (coefficients, held_out) in enumerate(
            _machines(
                data, _kernel(kind, *outer, length), None if outer is inner else _kernel(kind, *inner, length)
            )
        )
    ]


def _machines(
    data: BlendTraining, kernel: np.ndarray, inner: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Least-squares SVMs of the target, and of its root. With an `inner` kernel, after Nyström."""
    shares = data.table.weights / data.table.weights.sum()
    roots, means = np.sqrt(shares)[:, None], shares @ kernel
    centred = kernel - means
    centred *= roots
    gram = (centred - (centred @ shares)[:, None]) * roots.T if inner is None else inner
    strengths, axes = np.linalg.eigh(gram)
    is_real = strengths > max(1e-13 * strengths.sum(), 1e-14 * np.abs(means).max() * (inner is None))
    axes, lengths = axes[:, is_real], np.sqrt(strengths[is_real])
    if inner is None:
        axes -= roots * (roots.T @ axes)  # Rounding leaves a trace of the mean in the faintest.
        rotated, to_duals = axes * lengths, roots * axes / lengths
    else:
        rotated, to_columns = principal_components(centred @ (axes / lengths))
        to_duals = axes / lengths @ to_columns(np.eye(rotated.shape[1]))
    targets = np.array([data.y, np.sqrt(data.y)] if data.tries_roots else [data.y])
    penalties = PENALTIES * (np.einsum("ij,ij", rotated, rotated) or 1)
    centres = targets @ shares
    slopes, residuals = ridge_paths(
        rotated, roots, (targets - centres[:, None]) * roots.T, data.units, penalties, data.table
    )
    for is_rooted, (target, duals) in enumerate(zip(targets, to_duals @ slopes, strict=True)):
        held_out = target[:, None] - residuals[is_rooted] / roots
        yield (
            np.vstack([duals, centres[is_rooted] - means @ duals]),
            held_out.clip(0) ** 2 if is_rooted else held_out,
        )


def _bands(data: BlendTraining, plan: Plan, number: int) -> BlendMember:
    """Ridge regression that weighs each band by the last round's slopes near it. The settings are the rounds.

    A substance often shows in a few bands, and the rest of the axis then adds only noise.
    """
    view = BlendView.learn(plan, data.support, data.n_numbers, np.arange(data.n_numbers))
    band = np.arange(data.n_numbers) // -(-data.n_numbers // MOST_BANDS)
    chunks, places = np.array_split(data.table.values, 1 + len(data.y) // CHUNK_ROWS), np.unique(band)
    terms = np.vstack(
        [np.add.reduceat(np.hstack([*view.blocks(one)]), band.searchsorted(places), 1) for one in chunks]
    )
    gaps = 100 * (places - places[:, None]) / len(places)  # In hundredths of the axis.
    nearness = np.exp(-0.5 * (gaps**2).clip(max=100))
    both = np.c_[terms, data.y]
    penalty, planes = 0.0, []
    for weights in data.fit_weights[::-1]:
        means, roots = np.average(both, 0, weights), np.sqrt(weights / weights.sum())[:, None]
        rows = (both - means) * roots
        if not penalty:
            rotated = principal_components(rows[:, :-1])[0]
            penalties = PENALTIES * ((rotated**2).sum() or 1)
            residuals = ridge_paths(rotated, roots, rows.T[-1:], data.units, penalties, data.table)[1]
            penalty = PENALTIES[(residuals[0] ** 2).sum(axis=0).argmin()]
        # A tall table's triangular factor has the same products in fewer rows.
        rows = np.asarray(np.linalg.qr(rows, "r")) if len(rows) > rows.shape[1] else rows[weights > 0]
        emphasis = np.ones(len(places))
        for _ in range(BAND_ROUNDS):
            gram = (scaled := rows[:, :-1] * emphasis) @ scaled.T
            gram.flat[:: len(gram) + 1] += penalty * (gram.trace() or 1)
            slopes = emphasis * (np.linalg.solve(gram, rows[:, -1]) @ scaled)
            planes.append(np.append(slopes, means[-1] - means[:-1] @ slopes))
            emphasis = np.sqrt(nearness @ (slopes / (np.abs(slopes).max() or 1)) ** 2)
    fits = np.reshape(planes, (-1, BAND_ROUNDS, len(places) + 1))[::-1].mT
    held_out = (terms @ fits[:, :-1] + fits[:, -1:])[data.folds, np.arange(len(terms))]
    return BlendMember(number, "bands", view, fits[-1, np.append(band, -1)], held_out)


def _lasso(data: BlendTraining, plan: Plan, number: int, view: BlendView) -> BlendMember:
    rows, y, fold, weights = data.table.values, data.y, data.folds, data.fit_weights
    pulls = weights * (y - (weights @ y / weights.sum(axis=1))[:, None])
    # Each fit has its own strongest columns among these, so the others' hardly ever enter it.
    promise = np.hstack([np.abs(pulls @ block) for block in view.blocks(rows)])
    view = BlendView.learn(
        plan, data.support, data.n_numbers, np.unique(np.argsort(-promise)[:, :LASSO_COLUMNS])
    )
    terms = np.hstack([*view.blocks(rows)])
    fits, planes, held_out = PathFits(terms, GaussianFamily(y), weights, 1.0, np.ones(terms.shape[1])), [], []
    fits.is_refined = False  # A rough path serves the blend as well, and sooner.
    for _ in fits.along(fits.fit_unpenalised() * np.logspace(0, -3, 25), 1e-5):
        planes.append(fits.slopes[-1, 0].copy())
        held_out.append(fits.scores[fold, 0, np.arange(len(y))])
        errors = (np.array(held_out) - y) ** 2 @ weights[-1]
        if len(errors) > errors.argmin() + 4:
            break
    return BlendMember(number, "lasso", view, np.array(planes).T, np.array(held_out).T)
