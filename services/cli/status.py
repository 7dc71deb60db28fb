"""`nextreel status`."""

import contextlib
from typing import Annotated

import typer

from ...streams.errors import OperatorError
from .calling import ApiUrl, call_api

DismissLosses = Annotated[
    bool,
    typer.Option(
        "--dismiss-losses", help="Stop reporting the losses of data so far, once you have seen to them."
    ),
]
Passive = Annotated[
    bool, typer.Option("--passive", help="For a monitor: leave the cached lists as they are.")
]


def status(url: ApiUrl = None, dismiss_losses: DismissLosses = False, passive: Passive = False) -> None:
    """Say how a running system is doing, and name what is wrong. Exits with 1 if anything is."""
    problems = call_api(url, "DELETE" if dismiss_losses else "GET", "/v1/problems")
    with contextlib.suppress(OperatorError):  # the problems say why there are no figures
        figures = call_api(url, "GET", f"/v1/status?passive={passive}")
        stages = ", ".join(f"{stage} {count:,}" for stage, count in figures["lag_by_stage"].items() if count)
        lag = f"{figures['lag']:,} ({stages})" if stages else "0"
        print(f"Videos: {figures['videos']:,}. Lag: {lag}. Records refused: {figures['rejected']:,}.")
        for work in figures["in_progress"]:
            print(f"In progress: {work}")
    print("\n".join(f"PROBLEM: {problem}" for problem in problems) or "All is well.")
    raise typer.Exit(1 if problems else 0)
