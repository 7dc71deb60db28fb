"""The manual's worked example, as a user's own package with an entry point."""

import os
import re
import subprocess
import sys

# The API must have the route, though it is imported before any engine exists.
_ROUTE = """
from nextreel.services.api.routes import ROUTES
assert any(route.path == "/v1/users/{user_id}/classics" for route in ROUTES)
"""


def test_the_worked_example_installs_keeps_the_contract_and_serves_its_list(tmp_path, pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "extending.md").read_text()
    for name, code in re.findall(r"```python\n# (\w+\.py).*?\n(.*?)```", page, re.S):
        with (tmp_path / name).open("a") as file:
            file.write(code)
    (project,) = re.findall(r"```toml\n(.*?)```", page, re.S)
    (tmp_path / "pyproject.toml").write_text(project)
    (elsewhere := tmp_path / "elsewhere").mkdir()

    def run(*arguments):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
        result = subprocess.run(
            [sys.executable, *arguments], cwd=elsewhere, env=env, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run(
        "-m",
        "uv",
        "pip",
        "install",
        "--offline",
        "--no-cache",
        "--no-build-isolation",
        "--target",
        "../installed",
        "..",
    )
    run("-c", _ROUTE + (tmp_path / "try_it.py").read_text())
    assert "6 passed" in run("-m", "pytest", "-q", "--import-mode=importlib", "../test_rewatched.py")
