"""False discovery rate and power of the markers, beside limma's. It needs R with limma and edgeR.

python benchmarks/markers.py [--tables 100] [--only WORD] [--cache FOLDER]
"""

import argparse
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, show

import siftvote as sv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from marker_designs import DESIGNS, Case, classes_of, confirmed_by_siftvote, scored

# Counts get edgeR's filter, TMM and voom. Replicates are averaged, and pairs are a factor.
LIMMA = """
suppressMessages({library(limma); library(edgeR)})
for (path in commandArgs(TRUE)[-1]) {
  cells <- readBin(path, "double", file.size(path) / 8)
  table <- matrix(cells[-1], ncol = cells[1])
  y <- factor(table[1, ]); subject <- factor(table[2, ]); X <- table[-(1:2), ]
  is_paired <- any(tapply(y, subject, function(own) length(unique(own))) > 1)
  if (!is_paired && anyDuplicated(subject)) { X <- avearrays(X, subject); y <- y[!duplicated(subject)] }
  design <- if (is_paired) model.matrix(~ y + subject) else model.matrix(~ y)
  kept <- rep(TRUE, nrow(X))
  if (commandArgs(TRUE)[1] == "counts") {
    kept <- filterByExpr(X, design)
    X <- voom(calcNormFactors(DGEList(X[kept, ])), design)
  }
  q <- rep(1, length(kept))
  fit <- eBayes(suppressWarnings(lmFit(X, design)))
  q[kept] <- topTable(fit, 2:nlevels(y), Inf, sort.by = "none")$adj.P.Val
  writeBin(q, paste0(path, ".q"))
}
"""
REAL = {"mtbls92_chemo": "amounts", "nakayama_sarcoma": "amounts", "glioma": "logs", "qin_t2d": "counts"}


def for_limma(case):
    if case.kind in ("logs", "counts"):
        return case.X
    return np.log2(case.X + np.nanmin(case.X[case.X > 0]) / 2 * (case.X == 0).any())


def confirmed_by_limma(cases, folder):
    paths = [folder / str(k) for k in range(len(cases))]
    if new := [
        (path, case) for path, case in zip(paths, cases, strict=True) if not path.with_suffix(".q").exists()
    ]:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "limma.R").write_text(LIMMA)
        for path, case in new:
            subjects = case.roles.get("groups", np.arange(len(case.y)))
            np.append(len(case.y), np.column_stack([case.y, subjects, for_limma(case)])).tofile(path)
        subprocess.run(["Rscript", folder / "limma.R", cases[0].kind, *(path for path, _ in new)], check=True)
        for path, _ in new:
            path.unlink()
    return [np.fromfile(path.with_suffix(".q")) <= 0.1 for path in paths]


@cache
def real_table(name):
    X = sv.read_table(SHARED / "data" / "field" / f"{name}.csv.gz", "class").X.to_numpy()
    return X[:, :: 1 + X.shape[1] // 2600]


def shuffled(rng, name, sizes, effect):
    """Real samples in random classes. With an `effect` in standard deviations, a twentieth are markers."""
    X, y, kind = real_table(name), classes_of(sizes), REAL[name]
    X = X[rng.permutation(len(X))[: len(y)]][:, rng.permutation(X.shape[1])]
    n_markers = X.shape[1] // 20 * bool(effect)
    is_lower = y[:, None] == rng.integers(0, 2, n_markers)
    if kind == "counts":
        X[:, :n_markers] = rng.binomial(X[:, :n_markers].astype(int), np.where(is_lower, 2.0**-effect, 1))
    elif kind == "amounts":
        X[:, :n_markers] *= np.exp(-effect * is_lower * np.nanstd(np.log(X[:, :n_markers]), axis=0))
    else:
        X[:, :n_markers] -= effect * is_lower * X[:, :n_markers].std(axis=0)
    return Case(X, y, n_markers, kind=kind)


def real_designs():
    for name, kind in REAL.items() if SHARED.exists() else ():
        for sizes, effect in [((4, 4), 4), ((20, 20), 1.2), ((36, 12), 1.2)]:
            for size in (0, 4 if kind == "counts" else effect):
                title = f"{name} shuffled, {sizes[0]} and {sizes[1]}{', markers added' * bool(size)}"
                yield title, partial(shuffled, name=name, sizes=sizes, effect=size)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--only", default="")
    parser.add_argument("--cache", type=Path, help="where limma's results are kept between runs")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name, design in [*DESIGNS.items(), *real_designs()]:
            if options.only not in name:
                continue
            cases = [design(np.random.default_rng(seed)) for seed in range(options.tables)]
            found = {
                "": map(confirmed_by_siftvote, cases),
                "limma's ": confirmed_by_limma(cases, (options.cache or Path(scratch)) / name),
            }
            rows.append({"Design": name})
            for who, lists in found.items():
                rate, power = pd.DataFrame([scored(one, cases[0].n_markers) for one in lists]).mean()
                rows[-1] |= {f"{who}FDR": f"{100 * rate:.1f}", f"{who}power": f"{100 * power:.1f}"}
    show(f"Markers at a promised 10%, in percent, over {options.tables} tables each", rows)


if __name__ == "__main__":
    main()
