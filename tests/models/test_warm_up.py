import subprocess
import sys

from tests.support.warming import CHECK


def test_after_the_warm_up_no_list_waits_for_the_compiler(pytestconfig):
    result = subprocess.run(
        [sys.executable, "-c", CHECK], capture_output=True, text=True, cwd=pytestconfig.rootpath
    )
    assert result.returncode == 0, result.stderr
