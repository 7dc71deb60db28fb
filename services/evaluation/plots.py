"""The report's plots, each as inline SVG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...models.evaluation.taste import PRODUCT
from . import wording
from .drawing import ACCENT, COLOURS, MUTED, label_text, svg
from .wording import CONFIDENCE, METRICS, PREDICTORS, RECOMMENDERS, SEGMENTS, TAG_PREDICTORS, in_order

Result = Mapping[str, Any]

_WIDTH = 10
_COLOUR_OF = dict(zip(RECOMMENDERS, COLOURS, strict=False))
_MARKERS = "osD^vP"


def metric_bars(scores: Result, metrics: Sequence[str]) -> str:
    figure, panels = _panels(3, len(metrics), sharey=True)
    for axes, metric in zip(panels, metrics, strict=True):
        _bars(axes, in_order(scores), metric, RECOMMENDERS)
        axes.set_title(METRICS[metric])
    return svg(figure, f"{', '.join(METRICS[metric] for metric in metrics)} of each recommender")


def segment_bars(segments: Result) -> str:
    figure, panels = _panels(3, len(segments), sharey=True)
    for axes, (name, segment) in zip(panels, segments.items(), strict=True):
        _bars(axes, in_order(segment["recommenders"]), "ndcg", RECOMMENDERS)
        axes.set(title=f"{SEGMENTS[name]} ({segment['queries']:,} queries)", xlabel=METRICS["ndcg"])
    return svg(figure, "NDCG@10 of each recommender, by segment")


def precision_recall(curves: Result) -> str:
    figure, (against, by_k) = _panels(4, 2)
    for name, curve in in_order(curves).items():
        style: Any = {"color": _COLOUR_OF[name], "linewidth": 2.4 if name == PRODUCT else 1.3}
        recall, spread = _values(curve, "recall"), _margins(curve, "recall")
        against.plot(recall, _values(curve, "precision"), label=RECOMMENDERS[name], **style)
        marked = curve[9::10]
        against.errorbar(
            *(_values(marked, metric) for metric in ("recall", "precision")),
            yerr=_margins(marked, "precision"),
            fmt="o",
            markersize=3,
            elinewidth=0.7,
            color=style["color"],
        )
        by_k.plot(_values(curve, "k"), recall, **style)
        by_k.fill_between(
            _values(curve, "k"), recall - spread, recall + spread, color=style["color"], alpha=0.1, lw=0
        )
    against.set(title="Precision against recall", xlabel="Recall", ylabel="Precision", xlim=0, ylim=0)
    by_k.set(title="Recall by length of list", xlabel="Videos shown", ylabel="Recall", xlim=1, ylim=0)
    figure.legend(loc="outside right center")
    return svg(figure, "Precision against recall, for lists of 1 to 50 videos")


def trade_offs(sweeps: Result) -> str:
    gains = {"serendipity": "unexpectedness", "diversity": "diversity"}
    figure, panels = _panels(3.4, len(gains), sharey=True)
    for axes, (name, metric) in zip(panels, gains.items(), strict=True):
        sweep = sweeps[name]
        _line(axes, _values(sweep, metric), sweep, "ndcg")
        for at, step in enumerate(step for step in sweep if step[metric] is not None):
            place, offset = (step[metric], step["ndcg"]), (5, (6, -14, -25)[at % 3])  # points may coincide
            axes.annotate(f"{step['level']:g}", place, xytext=offset, textcoords="offset points")
        axes.set(title=f"The {name} parameter, from 0 to 1", xlabel=METRICS[metric], xmargin=0.08)
    panels[0].set(ylabel=METRICS["ndcg"], ylim=0)
    return svg(figure, "Accuracy against breadth, as serendipity and diversity rise")


def lambda_sweep(sweep: list[Result], default: float) -> str:
    figure, panels = _panels(3, 2)
    for axes, metric in zip(panels, ("ndcg", "precision"), strict=True):
        _line(axes, _values(sweep, "level"), sweep, metric)
        axes.axvline(default, color=MUTED, linestyle="--", label="The default")
        axes.set(title=METRICS[metric], xlabel="λ: 0 is pictures alone, 1 is tags alone", ylim=0)
    panels[0].legend(loc="best")
    return svg(figure, "The content recommender's accuracy by λ")


def rating_errors(ratings: Result) -> str:
    scales, groups = ratings["scales"], ratings["groups"]
    figure = Figure(figsize=(_WIDTH, 4.4), layout="constrained")
    grid = figure.subplots(2, len(groups), sharex=True, sharey="row")
    for panels, metric in zip(grid, ("mae", "rmse"), strict=True):
        panels[0].set_ylabel(metric.upper())
        for axes, group in zip(panels, groups, strict=True):
            for at, (name, colour) in enumerate(zip(PREDICTORS, (ACCENT, "#7d8898", MUTED), strict=True)):
                rows = [by_group[group][name] for by_group in scales.values()]
                places = np.arange(len(rows)) + 0.27 * (at - 1)
                label = PREDICTORS[name] if axes is grid[0, 0] else None
                values, margins = _values(rows, metric), _margins(rows, metric)
                axes.bar(places, values, 0.25, yerr=margins, color=colour, label=label)
            axes.set_xticks(range(len(scales)), list(scales), rotation=35, ha="right", rotation_mode="anchor")
            axes.grid(False, axis="x")
    for axes, group in zip(grid[0], groups, strict=True):
        axes.set_title(f"{group.capitalize()} viewers")
    figure.legend(loc="outside lower center", ncols=len(PREDICTORS))
    return svg(figure, "MAE and RMSE of predicted ratings, by scale and by kind of viewer")


def tag_preference(preference: Result) -> str:
    figure, (bars, cloud) = _panels(3.3, 2)
    _bars(bars, preference["predictors"], "pearson", TAG_PREDICTORS)
    bars.set(title="Predicted against real preference", xlabel="Pearson's r, the mean over viewers")
    cloud.scatter(*np.array(preference["points"]).T, s=12, color=ACCENT, alpha=0.3, linewidths=0)
    cloud.axline((0, 0), slope=1, color=MUTED, linestyle="--")
    cloud.set(
        title="One dot for a viewer and a tag",
        xlabel="Share of nextreel's list",
        ylabel="Share of what they watched",
    )
    return svg(figure, "The correlation of predicted with real tag preference")


def viewer_map(viewers: Result) -> str:
    figure, (axes,) = _panels(5.4, 1)
    points = np.array(viewers["points"])
    total = sum(cohort["size"] for cohort in viewers["cohorts"])
    for number, cohort in enumerate(viewers["cohorts"]):
        tags = ", ".join(label_text(tag, 16) for tag in cohort["tags"][:3])
        label = f"Cohort {number + 1} ({cohort['size'] / total:.0%})" + (f": {tags}" if tags else "")
        axes.scatter(
            *points[points[:, 2] == number, :2].T,
            s=16 if len(points) > 300 else 40,
            color=COLOURS[number % len(COLOURS)],
            marker=_MARKERS[number % len(_MARKERS)],
            label=label,
            alpha=0.75,
            linewidths=0,
        )
    axes.set_axis_off()
    figure.legend(loc="outside right center", markerscale=1.4)
    return svg(figure, "The t-SNE map of viewers, coloured by cohort")


def elbow(trials: list[Result], chosen: int) -> str:
    figure, panels = _panels(2.5, 2)
    for axes, name, title in zip(
        panels, ("inertia", "silhouette"), ("Inertia (the elbow)", "Silhouette"), strict=True
    ):
        axes.plot(_values(trials, "k"), _values(trials, name), "o-", color=ACCENT, markersize=4)
        axes.axvline(chosen, color=MUTED, linestyle="--")
        axes.set(title=title, xlabel="Number of cohorts")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return svg(figure, "Inertia and silhouette by the number of cohorts")


def picture_curves(rows: list[Result]) -> str:
    figure, panels = _panels(3, len(wording.PICTURE_METRICS))
    for axes, (name, title) in zip(panels, wording.PICTURE_METRICS.items(), strict=True):
        for number, source in enumerate(dict.fromkeys(row["source"] for row in rows)):
            own = [row for row in rows if row["source"] == source and row[name] is not None]
            style: Any = {"color": f"C{number - 1}" if number else "grey", "label": source}
            if own and own[0]["tags"]:
                axes.plot(_values(own, "tags"), _values(own, name), marker="o", markersize=4, **style)
            elif own:
                axes.axhline(own[0][name], linestyle="--", **style)
        axes.set(title=title, xlabel="Tags on a video", xticks=range(1, 11), xlim=(0.5, 10.5))
    # Coverage is the one metric that every source has.
    figure.legend(*panels[2].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return svg(figure, "The table's figures, by the number of tags on a video")


def tag_map(tags: list[Result]) -> str:
    figure, (axes,) = _panels(7, 1)
    sizes = 15 + 150 * _values(tags, "videos") / tags[0]["videos"]
    axes.scatter(_values(tags, "x"), _values(tags, "y"), sizes, alpha=0.4, linewidths=0)
    for tag in tags:
        name = label_text(tag["tag"], 30)
        axes.annotate(name, (tag["x"], tag["y"]), xytext=(0, 5), textcoords="offset points", ha="center")
    axes.set(xticks=[], yticks=[])
    return svg(figure, "A map of the tags")


def _panels(height: float, count: int, *, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(1, count, sharey=sharey, squeeze=False)[0])


def _bars(axes: Axes, by_name: Result, metric: str, labels: Mapping[str, str]) -> None:
    rows = list(by_name.values())
    values, colours = _values(rows, metric), [ACCENT if name == PRODUCT else MUTED for name in by_name]
    axes.barh(range(len(rows)), np.nan_to_num(values), 0.66, xerr=_margins(rows, metric), color=colours)
    axes.set_yticks(range(len(rows)), [labels[name] for name in by_name])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlim(None if (values < 0).any() else 0)
    axes.grid(False, axis="y")
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _line(axes: Axes, across: np.ndarray, rows: list[Result], metric: str) -> None:
    axes.errorbar(
        across, _values(rows, metric), _margins(rows, metric), fmt="o-", color=ACCENT, elinewidth=0.8
    )


def _values(rows: Sequence[Result], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)


def _margins(rows: Sequence[Result], name: str) -> np.ndarray:
    return CONFIDENCE * np.nan_to_num(_values(rows, f"{name}_error"))
