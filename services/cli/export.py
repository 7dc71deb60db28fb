"""`nextreel export`."""

from pathlib import Path
from typing import Annotated

import typer

from ...streams.errors import OperatorError
from .backup import DataDir
from .read_options import Encoding


def export(
    output: Annotated[
        Path, typer.Argument(help="The file to write: .csv, .jsonl or .parquet.", dir_okay=False)
    ],
    k: Annotated[int, typer.Option("--k", help="How many videos each viewer gets.")] = 10,
    scenario: Annotated[str | None, typer.Option(help="A scenario or an experiment.")] = None,
    territory: Annotated[str | None, typer.Option(help="Where the viewers are.")] = None,
    viewers: Annotated[
        Path | None,
        typer.Option(
            "--viewers",
            "--users",
            help="A file of the viewers' ids: one a line, or a table with the column user_id.",
            show_default="everyone who has played anything",
        ),
    ] = None,
    encoding: Encoding = "utf-8-sig",
    url: Annotated[str | None, typer.Option(help="Ask this API, and not Kafka and Redis themselves.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Write viewers' recommendations to a file, for an e-mail campaign."""
    from collections import Counter
    from functools import partial

    import msgspec
    import uvloop
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from ...streams.config.logs import configure_logging
    from ...streams.config.settings import load_settings
    from ..campaigns.exporting import export_lists, from_api, from_servers
    from ..campaigns.lists import ExportedList, ExportRequest
    from ..campaigns.viewer_file import read_viewers
    from ..campaigns.writers import WRITERS
    from ..importing.tally import Tally
    from ..local.addresses import connected_settings

    say = partial(typer.echo, err=True)
    if output.suffix.lower() not in WRITERS:
        raise OperatorError(f"{output} must end in .csv, .jsonl or .parquet.")
    if viewers and viewers.resolve() == output.resolve():
        raise OperatorError(f"{output} is the file of viewers too. Write to another.")
    try:
        request = msgspec.convert({"k": k, "scenario": scenario, "territory": territory}, ExportRequest)
    except msgspec.ValidationError as error:
        raise OperatorError(f"An option is wrong: {error}") from None
    if viewers:
        request.user_ids = read_viewers(viewers, encoding, tally := Tally())
        for note in tally.notes:
            say(f"{viewers}: {note}.")
    if url:
        source = from_api(load_settings(), url, say)
    else:
        configure_logging("export", settings := connected_settings(data_dir))
        source = from_servers(settings)
    columns = SpinnerColumn(), "{task.completed:,} viewers", TimeElapsedColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    task = progress.add_task("export")

    async def run() -> Counter[str]:
        def write_and_count(exported: ExportedList) -> None:
            write(exported)
            progress.advance(task)

        async with source as fetch:
            return await export_lists(fetch, request, write_and_count)

    with WRITERS[output.suffix.lower()](output) as write, progress:
        counts = uvloop.run(run())
    say(f"Wrote the lists of {counts['written']:,} viewers to {output}.")
    if counts["unknown"]:
        say(f"Nothing is known of {counts['unknown']:,} of them, who got what is trending.")
    if counts["erased"]:
        say(f"Left out {counts['erased']:,} who have been erased.")
