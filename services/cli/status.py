"""`nextreel status`."""

import contextlib

import typer

from ...streams.errors import OperatorError
from .calling import ApiUrl, call_api


def status(url: ApiUrl = None) -> None:
    """Say how a running system is doing, and name what is wrong. Exits with 1 if anything is."""
    problems = call_api(url, "GET", "/v1/problems")
    with contextlib.suppress(OperatorError):  # the problems say why there are no figures
        figures = call_api(url, "GET", "/v1/status")
        print("Videos: {videos:,}. Lag: {lag:,}. Records refused: {rejected:,}.".format(**figures))
    print("\n".join(f"PROBLEM: {problem}" for problem in problems) or "All is well.")
    raise typer.Exit(1 if problems else 0)
