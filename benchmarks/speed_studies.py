"""Whole studies of each design and outcome, at several sizes.

Run `python benchmarks/speed_studies.py [studies|outcomes]`; by default, both. Needs Linux.
"""

import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import show, timed
from PIL import Image, ImageOps
from skimage.data import astronaut
from speed_tools import launched, run_parts

import siftvote as sv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from studies import Design, simulate

# Rows and columns. Each subject has two rows.
STUDIES = {"base": (80, 300), "10x rows": (800, 300), "10x columns": (80, 3000), "large": (400, 5000)}
PLAIN = {"target": "class", "no_batch": True}
#: The command, its options of reading, and its other options.
STUDY_PATHS = {
    "sample sheet": ("inspect", PLAIN, {}),
    "default fit, with markers": ("fit", PLAIN, {}),
    "batches": ("fit", {"target": "class"}, {}),
    "pairs": ("fit", PLAIN | {"target": "visit"}, {"paired": True}),
    "covariates": ("fit", PLAIN | {"covariates": "age"}, {}),
    "panel": ("select", PLAIN, {"max_features": 5}),
    "threshold": ("fit", PLAIN, {"specificity": 0.9}),
}
PREDICTIONS = {"predict": {}, "sets": {"confidence": 0.9}, "explanations": {"explain": True}}


def write_study(folder, n_rows, n_columns):
    """An export with samples in columns, and its sheet."""
    rng, row = np.random.default_rng(3), np.arange(n_rows)
    subject, visit, batch = row // 2, row % 2, row // 4 % 4
    logs = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, n_columns))[subject]
    logs += rng.normal(0, 0.5, (4, n_columns))[batch]
    logs[:, :10] += 1.5 * (subject % 2)[:, None]
    logs[:, 10:20] += visit[:, None]
    names = [f"K{number}" for number in row]
    export = pd.DataFrame(
        np.exp(0.5 * logs.T + 9).round(1), columns=[f"{name}.mzML Peak area" for name in names]
    )
    export.insert(0, "row m/z", rng.uniform(80, 900, n_columns).round(4))
    export.rename(index="peak {}".format).to_csv(Path(folder, "peaks.csv"), index_label="name")
    sheet = {"sample": names, "patient": [f"P{number}" for number in subject], "batch": batch}
    sheet |= {"class": np.array(["well", "ill"])[subject % 2], "visit": np.array(["before", "after"])[visit]}
    pd.DataFrame(sheet | {"age": rng.integers(30, 80, n_rows)[subject]}).to_csv(
        Path(folder, "sheet.csv"), index=False
    )
    return Path(folder, "peaks.csv"), Path(folder, "sheet.csv")


def write_photographs(folder, n_photographs):
    """One portrait at many places in a larger frame, upright or mirrored."""
    rng, portrait = np.random.default_rng(0), Image.fromarray(astronaut())
    for number in range(n_photographs):
        frame = Image.new("RGB", (1024, 768), "grey")
        frame.paste(ImageOps.mirror(portrait) if number % 2 else portrait, tuple(rng.integers(250, size=2)))
        (path := Path(folder, "photos", "ab"[number % 2], f"{number}.jpg")).parent.mkdir(
            parents=True, exist_ok=True
        )
        frame.save(path)
    return Path(folder, "photos")


def flags(options):
    for name, value in options.items():
        yield from [f"--{name.replace('_', '-')}", value][: 1 if value is True else 2]


def both_ways(call, *arguments):
    """The call's time, then the command's time and memory."""
    seconds = timed(call).wall
    return seconds, *launched("-m", "siftvote", *arguments)


def study_case(name, data, reading, options):
    written = {} if name == "inspect" else {"out": data.with_name("run"), "overwrite": True}

    def call():
        return getattr(sv.Study(data, **reading), name)(**options, **written)

    return both_ways(call, name, data, *flags(reading | options | written))


def study_cases(shape):
    with tempfile.TemporaryDirectory() as scratch:
        data, sheet = write_study(scratch, *shape)
        found = {
            path: study_case(name, data, reading | {"labels": sheet}, options)
            for path, (name, reading, options) in STUDY_PATHS.items()
        }
        for path, options in PREDICTIONS.items():
            call = partial(sv.predict, f"{scratch}/run", data, **options)
            found[path] = both_ways(call, "predict", f"{scratch}/run", data, *flags(options))
        if shape[1] == STUDIES["base"][1]:
            found["faces, an eighth as many"] = study_case(
                "fit", write_photographs(scratch, shape[0] // 8), {}, {}
            )
    return found


def show_both_ways(title, cases):
    cases(STUDIES["base"])  # Compiles and imports.
    found = {label: cases(shape) for label, shape in STUDIES.items()}
    rows = [
        {"path": path}
        | {
            label: "{:.1f}; {:.1f}; {}".format(*one[path]) if path in one else ""
            for label, one in found.items()
        }
        for path in found["base"]
    ]
    show(f"{title} {STUDIES}: seconds in Python; seconds and MiB on the command line", rows)


def studies():
    show_both_ways("Whole studies", study_cases)


def outcome_cases(shape):
    """Each outcome alone and in two layers; then predicting, and adapting to another site."""
    found = {}
    for outcome, layers in product(("classes", "numeric", "survival"), (None, "whole")):
        design = Design(outcome, 1.0, *shape, layers=layers)
        with tempfile.TemporaryDirectory() as scratch:
            made, out = simulate(design, 11), {"out": f"{scratch}/run", "overwrite": True}
            data, sheet = made.given()
            frames = (data if layers else {"table": data}) | sheet
            files = {name: f"{scratch}/{name}.csv" for name in frames}
            for name, frame in frames.items():
                frame.to_csv(files[name], index=False, float_format="%.4f")
            reading = {"target": "target", **made.options} | {name: files.pop(name) for name in sheet}
            files = list(files.values())

            def fit(source=files if layers else files[0], reading=reading, out=out):
                return sv.Study(source, **reading).fit(**out)

            name = outcome + ", two layers" * bool(layers)
            found[name] = both_ways(fit, "fit", *files, *flags(reading | out))
            if not layers:
                run, reference = out["out"], f"{scratch}/reference.csv"
                found[f"{name}, predict"] = both_ways(
                    partial(sv.predict, run, *files), "predict", run, *files
                )
                simulate(design, 11, new=True).at_other_site(11)[0].table.to_csv(reference, index=False)
                out = out | {"out": f"{scratch}/moved"}
                adapt = partial(sv.adapt, run, reference, **out)
                found[f"{name}, adapt"] = both_ways(adapt, "adapt", run, reference, *flags(out))
    return found


def outcomes():
    show_both_ways("Outcomes, layers and sites", outcome_cases)


if __name__ == "__main__":
    run_parts(studies, outcomes)
