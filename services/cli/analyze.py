"""`nextreel analyze`."""

import sys
from typing import Annotated

import typer


def analyze(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Videos, pictures or HLS playlists: paths or URLs.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="One JSON line for each file. The default, except in a terminal.")
    ] = False,
    tags: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Rank these tags instead of the built-in ones.")
    ] = None,
) -> None:
    """Show what an analyzer sees in files: cuts, features, embedding, tags and previews."""
    import asyncio

    from ..inspecting import inspect_files

    vocabulary = list(dict.fromkeys(tag.strip() for tag in (tags or "").split(",") if tag.strip()))
    if failures := asyncio.run(inspect_files(files, vocabulary, as_json or not sys.stdout.isatty())):
        sys.exit(f"nextreel: {failures} of {len(files)} files could not be analysed.")
