"""The `nextreel` command. Each command imports its work when it runs, so that `--help` is quick."""

import gc
import sys

import typer

from ...streams.errors import OperatorError
from .analyze import analyze
from .backup import backup, restore
from .dead_letters import dead_letters
from .demo import demo
from .evaluate import evaluate
from .export import export
from .importing import import_files
from .ranker import ranker
from .rules import rules
from .run import run
from .status import status
from .topics import topics
from .train_encoder import train_encoder
from .up import up

app = typer.Typer(
    help="A streaming recommender for video platforms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    up, demo, import_files, evaluate, export, run, topics, status, ranker, dead_letters, backup, restore,
    analyze, train_encoder,
):  # fmt: skip
    app.command("import" if command is import_files else None)(command)
app.add_typer(rules, name="rules")


def main() -> None:
    gc.set_threshold(20_000)  # at Python's own 700, collections take an eighth of a command's start
    try:
        app(prog_name="nextreel")
    except OperatorError as error:
        sys.exit(f"nextreel: {error}")
