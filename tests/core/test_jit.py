import os
import subprocess
import sys

FITS = """
import numpy as np, siftvote as sv
rng = np.random.default_rng(0)
X, y = rng.normal(size=(120, 6)), rng.integers(3, size=120)
for model in (sv.SVMEnsemble(12, random_state=0), sv.MLP(random_state=0)):
    print(model.fit(X, y).predict_proba(X).tolist())
"""


def test_a_run_that_compiles_gives_the_result_of_one_that_loads_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", FITS], env=environment) for _ in range(2))
    assert list(tmp_path.rglob("*.nbi"))
    assert first == second
