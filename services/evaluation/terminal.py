"""The figures as tables for a terminal."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from . import wording
from .wording import ACCURACY, BREADTH, METRICS, RECOMMENDERS, SEGMENTS, in_order, margin, number

_BREADTH = [metric for metric in BREADTH if metric != "unexpectedness"]  # to fit in 80 columns
_WIDTH = 76


def print_tables(result: dict[str, Any]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    scores, log = in_order(result["recommenders"]), result["log"]
    segments, ratings = result["segments"], result["ratings"]
    other = result["other_system"] or {}
    measures = {
        "Taste": (result["taste"], wording.TASTE),
        "Next play": (result | {"queries": log["queries"]}, ACCURACY),
        "Taste, where the other system had a list": (other.get("taste"), wording.TASTE),
        "Next play, where the other system had a list": (other.get("next_play"), ACCURACY),
    }
    console.print(result["summary"], "\n")
    for title, (measure, metrics) in measures.items():
        if measure:
            rows = in_order(measure["recommenders"]).items()
            table = _table(
                f"{title}: {measure['queries']:,} queries, with 95% intervals",
                ["", *(METRICS[m] for m in metrics)],
                ([RECOMMENDERS[n], *(_with_margin(s, m) for m in metrics)] for n, s in rows),
            )
            table.min_width = _WIDTH
            console.print(table, wording.verdict(measure), "")
    tables = [
        _table(
            "Breadth",
            ["", *(METRICS[m] for m in _BREADTH)],
            ([RECOMMENDERS[n], *(number(s, m) for m in _BREADTH)] for n, s in scores.items()),
        ),
        _table(
            "NDCG@10 by segment",
            [
                "",
                *(f"{SEGMENTS[name]}\n{segment['queries']:,} queries" for name, segment in segments.items()),
            ],
            (
                [RECOMMENDERS[n], *(_with_margin(s["recommenders"][n], "ndcg") for s in segments.values())]
                for n in scores
            ),
        ),
        _table(
            "Predicted ratings: MAE/RMSE, by how much a viewer watches",
            ["Scale", *map(str.capitalize, ratings["groups"]), "Mean baseline"],
            (
                [scale, *(_errors(g["predictor"]) for g in groups.values()), _errors(groups["all"]["mean"])]
                for scale, groups in ratings["scales"].items()
            ),
        ),
    ]
    for table in tables + ([pictures_table(result["pictures"])] if result["pictures"] else []):
        console.print(table, "")
    for sample in result["samples"][::2]:
        console.print(_printable(wording.sample_title(sample)), _sample_table(sample), "")
    for line in wording.remarks(result):
        console.print(line)


def _sample_table(sample: Mapping[str, Any]) -> Table:
    columns = wording.sample_columns(sample)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, caption="* The viewer went on to like it.")
    for items in zip_longest(*columns.values()):
        table.add_row(
            *(Text(_printable(item["title"]) + " *" * item["liked"] if item else "") for item in items)
        )
    return table


def _printable(text: str) -> str:
    """A title must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def pictures_table(pictures: Mapping[str, Any]) -> Table:
    headings = ["Description", *wording.PICTURE_METRICS.values()]
    table = _table(wording.PICTURES_TITLE, headings, wording.picture_rows(pictures))
    table.caption = wording.pictures_scope(pictures)
    return table


def _table(title: str, headings: list[str], rows: Iterable[list[str]]) -> Table:
    first, *rest = headings
    columns = Column(first, no_wrap=True), *(Column(heading, justify="right") for heading in rest)
    table = Table(
        *columns,
        title=title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*row)
    return table


def _with_margin(figures: Mapping[str, Any], name: str) -> str:
    return number(figures, name) + margin(figures, name)


def _errors(figures: Mapping[str, Any]) -> str:
    return f"{number(figures, 'mae')}/{number(figures, 'rmse')}"
