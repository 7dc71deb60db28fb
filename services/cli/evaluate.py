"""`nextreel evaluate`"""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...streams.errors import OperatorError
from . import read_options as reading


def evaluate(
    context: typer.Context,
    events: Annotated[Path, typer.Option(help="A viewing log as CSV, JSON or Parquet, in any order.")],
    videos: Annotated[
        Path | None, typer.Option(help="The catalogue, likewise. Without it, videos have no metadata.")
    ] = None,
    lists: Annotated[
        Path | None,
        typer.Option(help="Another system's lists, to score beside ours: user_id, video_id, rank."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")] = False,
    report: Annotated[Path, typer.Option(help="Where to write the report.")] = Path("nextreel-report.html"),
    max_events: Annotated[
        int, typer.Option(min=10, help="From a longer log, replay as many whole viewers as fit.")
    ] = 500_000,
    queries: Annotated[int, typer.Option(min=1, max=100_000, help="The most lists to score.")] = 5000,
    cohorts: Annotated[
        Literal["kmeans", "dbscan", "mixture"], typer.Option(help="How viewers are clustered.")
    ] = "kmeans",
    encoding: reading.Encoding = "utf-8-sig",
    dates: reading.Dates = None,
    timezone: reading.Timezone = None,
    decimal: reading.Decimal = None,
    watched_unit: reading.WatchedUnit = None,
    duration_unit: reading.DurationUnit = None,
    columns: reading.Column = None,
    types: reading.EventType = None,
) -> None:
    """Replay a viewing log against baselines, with no servers, and write a report."""
    reading.check_paths(videos, events, report, "--report")
    reading.check_paths(lists, None, report, "--report")
    writable = report if report.exists() else report.parent
    if report.is_dir() or not report.parent.is_dir() or not os.access(writable, os.W_OK):
        raise OperatorError(f"The report cannot be written to {report}. Name another file with --report.")

    from ...models.ranking.options import RankingOptions
    from ...models.recommender import Recommender
    from ..evaluation.files import evaluate_files
    from ..evaluation.report import report_html
    from ..evaluation.terminal import print_tables

    options = reading.chosen(context)
    recommender = Recommender(options=RankingOptions(cohorts=cohorts))
    result = evaluate_files(
        recommender, videos, events, options, most_events=max_events, most_queries=queries, lists_path=lists
    )
    if as_json:
        print(json.dumps(result, allow_nan=False))
    else:
        print_tables(result)
    try:
        report.write_text(report_html(result, events.name), encoding="utf-8", errors="replace")
    except OSError as error:
        raise OperatorError(f"The report cannot be written to {report}: {error.strerror}.") from None
    print(f"The report is in {report}", file=sys.stderr)
