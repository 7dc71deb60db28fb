"""Browsers for the tests: those on PATH, or ones installed once into the user's cache."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from nextreel.services.local.programs import installed
from nextreel.streams.errors import OperatorError

COMMANDS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
# Firefox decodes H.264 with the system's FFmpeg.
DEBIAN_PACKAGES = {"chromium": ["chromium"], "firefox": ["firefox-esr", "ffmpeg"]}
OPTIONS = {
    "chromium": {},
    # This channel drives an ordinary Firefox, through WebDriver BiDi.
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": {"media.autoplay.default": 0}},
}


def launch(playwright, name):
    kind = getattr(playwright, name)
    if found := next(filter(None, map(shutil.which, COMMANDS[name])), None):
        return kind.launch(executable_path=found, **OPTIONS[name])
    try:
        if sys.platform == "linux" and platform.freedesktop_os_release()["ID"] == "debian":
            return launch_unpacked(kind, installed(name, partial(unpack_debian, DEBIAN_PACKAGES[name])))
        subprocess.run([sys.executable, "-m", "playwright", "install", name], check=True)
    except (OperatorError, subprocess.CalledProcessError) as error:
        cause = error.__cause__ or error
        pytest.fail(f"The web app's tests need {name.title()}. Install it, so that it is on PATH. ({cause})")
    return kind.launch()


def unpack_debian(packages, folder):
    """With the libraries that this machine lacks. It needs no root, and changes nothing outside `folder`."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("lists", "archives"):
            Path(scratch, name, "partial").mkdir(parents=True)
        options = (f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=1")
        apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *packages], check=True)
        for package in Path(scratch).rglob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    fonts = f"<dir>{folder}/usr/share/fonts</dir><dir>/usr/share/fonts</dir><cachedir>{folder}/fc</cachedir>"
    (folder / "fonts.conf").write_text(f"<fontconfig>{fonts}</fontconfig>")


def launch_unpacked(kind, folder):
    libraries = os.pathsep.join({str(library.parent) for library in folder.rglob("lib*.so*")})
    environment = os.environ | {"LD_LIBRARY_PATH": libraries, "FONTCONFIG_FILE": str(folder / "fonts.conf")}
    program = DEBIAN_PACKAGES[kind.name][0]
    path = folder / "usr/lib" / program / program
    return kind.launch(executable_path=path, env=environment, **OPTIONS[kind.name])
