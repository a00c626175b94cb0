"""Kernels under numba's own settings."""

import os
import subprocess
import sys

PROGRAM = """
import gc, numba, numpy as np
from smoothbench import TrendFilter

x = np.linspace(0, 1, 50)
assert np.allclose(TrendFilter(x, degree=1).fit(abs(x - x[20]), lam=1e-9).fitted, abs(x - x[20]))

def own(x):
    return x

assert numba.njit(own) is own and gc.isenabled()
"""


def test_disabling_jit_leaves_our_kernels_working_and_the_users_code_plain(tmp_path):
    settings = {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    for compiles in True, False:
        run = subprocess.run(
            [sys.executable, "-c", PROGRAM], env=os.environ | settings, capture_output=True
        )
        assert run.returncode == 0, run.stderr.decode()
        assert (b"compiling kernels" in run.stderr) == compiles
