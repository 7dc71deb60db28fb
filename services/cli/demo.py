"""`nextreel demo`."""

from pathlib import Path
from typing import Annotated

import typer

from .up import DataDir, Port


def demo(
    port: Port = None,
    data_dir: DataDir = None,
    videos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder of your own videos, in place of the samples."),
    ] = None,
) -> None:
    """Run every role with a sample catalogue and simulated viewers, until Ctrl-C.

    It keeps to a folder of its own inside the data folder and, on a configured Kafka or Redis, to a
    namespace of its own.
    """
    from ..local.system import until_stopped

    with until_stopped():
        from ...streams.config.settings import load_settings
        from ..demo.running import run_demo

        run_demo(load_settings(port=port, data_dir=data_dir), videos)
