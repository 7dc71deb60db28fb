"""Kernels run with no bounds checks, so a wrong index would read or spoil memory without a word."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.warming import CHECK

HERE = Path(__file__).parent
_CHECKS_ARE_ON = """
import numpy as np
from nextreel.models.numerics.fixed_point import cosines_with
cosines_with(np.zeros((2, 2), np.int16), np.array([2]), np.zeros(2, np.float32))
"""


@pytest.mark.timeout(600)
def test_every_kernel_stays_within_its_arrays(tmp_path):
    # Numba's cache does not tell checked code from unchecked, so this compiles anew: unoptimised, for speed.
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], env=env, capture_output=True, text=True, cwd=HERE.parents[1]
        )

    assert "IndexError" in run("-c", _CHECKS_ARE_ON).stderr
    files = [
        str(HERE / f"test_{name}.py") for name in ("source_contract", "ranking_features", "ranking_lists")
    ]
    # In one process, because numba cannot cache checked kernels.
    tests = "import pytest, sys; sys.exit(pytest.main(sys.argv[1:]))"
    result = run("-c", f"{CHECK}; {tests}", "-q", "-p", "no:cacheprovider", *files)
    assert result.returncode == 0, result.stdout + result.stderr
