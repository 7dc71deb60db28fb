"""Chromium for the tests: the one on PATH, or one installed once into the user's cache."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nextreel.services.local.programs import installed
from nextreel.streams.errors import OperatorError

NAMES = ("chromium", "chromium-browser", "google-chrome")


def launch_chromium(playwright):
    if found := next(filter(None, map(shutil.which, NAMES)), None):
        return playwright.chromium.launch(executable_path=found)
    try:
        if sys.platform == "linux" and platform.freedesktop_os_release()["ID"] == "debian":
            return launch_unpacked(playwright, installed("chromium", unpack_debian_chromium))
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    except (OperatorError, subprocess.CalledProcessError) as error:
        cause = error.__cause__ or error
        pytest.fail(f"The web app's tests need Chromium. Install it, so that it is on PATH. ({cause})")
    return playwright.chromium.launch()


def unpack_debian_chromium(folder):
    """With the libraries that this machine lacks. It needs no root, and changes nothing outside `folder`."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("lists", "archives"):
            Path(scratch, name, "partial").mkdir(parents=True)
        options = (f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=1")
        apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run(
            [*apt, "install", "--download-only", "--no-install-recommends", "chromium"], check=True
        )
        for package in Path(scratch).rglob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    fonts = f"<dir>{folder}/usr/share/fonts</dir><dir>/usr/share/fonts</dir><cachedir>{folder}/fc</cachedir>"
    (folder / "fonts.conf").write_text(f"<fontconfig>{fonts}</fontconfig>")


def launch_unpacked(playwright, folder):
    libraries = os.pathsep.join({str(library.parent) for library in folder.rglob("lib*.so*")})
    environment = os.environ | {"LD_LIBRARY_PATH": libraries, "FONTCONFIG_FILE": str(folder / "fonts.conf")}
    return playwright.chromium.launch(executable_path=folder / "usr/lib/chromium/chromium", env=environment)
