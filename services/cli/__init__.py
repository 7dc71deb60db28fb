"""The `nextreel` command. Each command imports its work when it runs, so that `--help` is quick."""

import sys

import typer

from ...streams.errors import OperatorError

app = typer.Typer(
    help="A streaming recommender for video platforms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    try:
        app(prog_name="nextreel")
    except OperatorError as error:
        sys.exit(f"nextreel: {error}")
