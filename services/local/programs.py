"""Programs that are not Python, installed once into the user's cache."""

import asyncio
import functools
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from ...streams.errors import OperatorError

KAFKA_VERSION = "4.3.2"
# jgo lets a second artifact's managed versions override Kafka's, so the logger is one that manages none.
KAFKA_ARTIFACTS = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}+org.slf4j:slf4j-simple:1.7.36"
OLDEST_JAVA = 17


def conda_programs(*specs: str) -> Path:
    """The `bin` folder of a conda-forge environment that holds these packages."""

    async def install(prefix: Path) -> None:
        import rattler

        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    name = "+".join(re.sub(r"[^\w.]+", "-", spec).strip("-.") for spec in specs)
    return installed(name, lambda prefix: asyncio.run(install(prefix))) / "bin"


def redis_program() -> Path:
    return conda_programs("redis-server=8") / "redis-server"


def kafka_class_path() -> str:
    def install(folder: Path) -> None:
        import jgo

        # Not `jgo.build`, which downloads a JDK of its own to inspect the jars.
        for artifact in jgo.resolve(KAFKA_ARTIFACTS):
            shutil.copy(artifact.resolve(), folder)

    return str(installed(f"kafka-{KAFKA_VERSION}", install) / "*")


@functools.cache
def java_program() -> Path:
    if found := shutil.which("java"):
        banner = subprocess.run([found, "-version"], capture_output=True, text=True, errors="replace").stderr
        if (version := re.search(r'version "(\d+)', banner)) and int(version[1]) >= OLDEST_JAVA:
            return Path(found)
    return conda_programs("openjdk=21").parent / "lib/jvm/bin/java"


def installed(name: str, install: Callable[[Path], None]) -> Path:
    # Filled in place and marked afterwards, because a conda environment cannot be moved.
    folder = platformdirs.user_cache_path("nextreel") / "programs" / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        with FileLock(folder.with_name(f"{name}.lock")):
            if not complete.exists():
                print(f"Installing {name} into {folder.parent}, once.", file=sys.stderr, flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                install(folder)
                complete.touch()
    except Exception as error:  # The two installers' errors share no narrower class.
        raise OperatorError(
            f"Installing {name} into {folder.parent} failed: {error}\n"
            "Check the network, or set NEXTREEL_KAFKA_BROKERS and NEXTREEL_REDIS_URL to servers of your own."
        ) from error
    return folder
