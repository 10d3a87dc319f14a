"""Every command, and the wait before a first result.

Run `python benchmarks/speed_commands.py [commands|startup]`; by default, both. Needs Linux.
"""

import os
import tempfile

from common import show
from sklearn.datasets import load_iris
from speed_tools import LARGE, RECIPES, SMALL, launched, run_parts, write_table


def commands():
    rows = {}
    for label, shape in (("small", SMALL), ("large", LARGE)):
        with tempfile.TemporaryDirectory() as scratch:
            path = write_table(scratch, shape)
            data = [path, "--target", "label"]
            out = ["--out", f"{scratch}/run", "--overwrite"]
            cases = {
                f"fit {name}": [
                    "fit",
                    *data,
                    *out,
                    "--recipe",
                    name,
                    *["--time-budget", 3] * (name == "auto"),
                ]
                for name in RECIPES[::-1]
            }
            cases |= {
                "predict": ["predict", f"{scratch}/run", path],
                "inspect": ["inspect", *data],
                "evaluate, 6 members": ["evaluate", *data, *out, "--members", 6],
                "permute, 6 members, 4 shuffles": [
                    "permute",
                    *data,
                    *out,
                    "--members",
                    6,
                    "--permutations",
                    4,
                ],
                "select": ["select", *data, *out],
                "compare chaid, pls-da": [
                    "compare",
                    *data,
                    *out,
                    "--recipe",
                    "chaid,pls-da",
                    "--no-baselines",
                ],
            }
            for name, arguments in cases.items():
                seconds, mib = launched("-m", "siftvote", *arguments)
                rows.setdefault(name, {"command": name}).update({f"{label} s": seconds, f"{label} MiB": mib})
    show(f"Commands, small {SMALL} and large {LARGE}", list(rows.values()))


def startup(recipes=RECIPES):
    def best(*arguments):
        return min(launched(*arguments)[0] for _ in range(5))

    imports = best("-c", "import sklearn, pandas, numba, matplotlib.pyplot")
    with tempfile.TemporaryDirectory() as scratch:
        load_iris(as_frame=True).frame.to_csv(path := f"{scratch}/iris.csv", index=False)
        fit = ["-m", "siftvote", "fit", path, "--target", "target", "--out", f"{scratch}/run", "--overwrite"]
        rows = []
        for name in list(recipes)[::-1]:
            empty_cache = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/{name}"}
            recipe = ["--recipe", name, *["--time-budget", 3] * (name == "auto")]
            first, *later = (launched(*fit, *recipe, environment=empty_cache)[0] for _ in range(3))
            rows.append(
                {"command": f"fit {name}", "first run": first / imports, "later": min(later) / imports}
            )
        for arguments in (["--help"], ["predict", f"{scratch}/run", path]):
            rows.append(
                {
                    "command": arguments[0],
                    "first run": "",
                    "later": best("-m", "siftvote", *arguments) / imports,
                }
            )
    show(f"Waiting on iris, in units of the {imports:.2f} s that the four libraries take to import", rows)


if __name__ == "__main__":
    run_parts(commands, startup)
