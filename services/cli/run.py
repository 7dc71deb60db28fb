"""`nextreel run`."""

import importlib.util
import os
from typing import Annotated, Literal

import typer

from ...streams.errors import OperatorError
from .up import Port


def run(
    role: Annotated[
        Literal["api", "processor", "analyzer", "learner"],
        typer.Argument(help="The role that this process plays."),
    ],
    port: Port = None,
) -> None:
    """Run one role against the configured Kafka and Redis, until SIGINT or SIGTERM."""
    if role != "analyzer":
        # Their arrays are small, so more threads would only spin. It must be set before numpy loads.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    if role in ("analyzer", "learner") and not importlib.util.find_spec("torch"):
        raise OperatorError(f"The {role} needs torch, which the slim image leaves out. Use the full image.")
    from ...streams.config.settings import load_settings

    settings = load_settings(port=port)
    if role == "api":
        from ..api import serve as run_role
    elif role == "processor":
        from ...streams.roles.processor import run_processor as run_role
    elif role == "analyzer":
        from ...streams.roles.analyzer import run_analyzer as run_role
    else:
        from ...streams.roles.learner import run_learner as run_role
    run_role(settings)
