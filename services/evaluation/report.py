"""The figures as one HTML page, which needs no script and no other file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from matplotlib import rc_context

from ...models.evaluation.cold_start import NEIGHBOURS
from ...models.evaluation.measures import LIKED_SHARE, K
from ...models.evaluation.replay import DEPTH, NEW_BELOW
from ...models.evaluation.tag_preference import FEWEST_UPCOMING
from ...models.evaluation.taste import PRODUCT
from ...models.ranking.options import RankingOptions
from ...models.vision.tag_predictor import FOLDS
from . import plots, wording
from .drawing import STYLE
from .wording import ACCURACY, BREADTH, METRICS, PREDICTORS, RECOMMENDERS, SEGMENTS, margin, number

Result = Mapping[str, Any]

_SWEPT = ("ndcg", "hit_rate", "diversity", "novelty", "unexpectedness", "serendipity", "catalogue_coverage")
_METHODS = {"kmeans": "K-Means", "dbscan": "DBSCAN", "mixture": "a Gaussian mixture"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_TERMS = {
    "Query": "For the next play, a viewer's first play of a video that they watched at least half of. "
    f"Just before it, each recommender lists {K} videos that the viewer has not played, knowing "
    "every earlier event and no other.",
    "NDCG@10": "1 if that video came first, falling to 0.29 in tenth place, and 0 if it was not on the list. "
    "For taste, the sum of that over the liked videos, as a share of the best possible sum.",
    "Hit rate": "The share of lists that held that video.",
    "Precision, recall": f"Against that video and the viewer's later mostly watched ones, {DEPTH} at most: "
    "the share of the list that they were, and the share of them that was on the list.",
    "Diversity": "1 minus the mean similarity of two listed videos: here, the cosine of their {basis}.",
    "Novelty": "The mean of −log₂ of the share of viewers who had played a listed video, in bits.",
    "Unexpectedness": "1 minus the similarity of a listed video to the viewer's latest plays.",
    "Serendipity": "Precision, counting only videos that neither popularity nor trending listed, each by its "
    "unexpectedness. Those two therefore score 0.",
    "Coverage": f"The share of the catalogue that a recommender offered to anyone within {DEPTH} places.",
    "Catalogue coverage": f"The share of the catalogue that it showed to anyone within {K} places.",
    "± and error bars": "95% intervals, taking viewers as independent and one viewer's queries as not.",
}


def report_html(result: Result, source: str) -> str:
    """`source` names the log."""
    parts = {
        "Taste": _taste,
        "Next play": _next_play,
        **({"The other system": _other_system} if result["other_system"] else {}),
        "Sample lists": _samples,
        "New viewers and new videos": _segments,
        "Breadth": _breadth,
        "What breadth costs": _trade_offs,
        "Tags against pictures": _lambda,
        "Predicted ratings": _ratings,
        "Tag preference": _tag_preference,
        "Map of viewers": _viewers,
        "Terms": _terms,
    }
    with rc_context(STYLE):
        sections = [
            f'<section id="{_anchor(title)}"><h2>{title}</h2>{"".join(part(result))}</section>'
            for title, part in parts.items()
        ]
    titles = list(parts)
    if result["pictures"]:
        sections.insert(-1, pictures_html(result["pictures"]))
        titles.insert(-1, "Pictures")
    links = "".join(f'<a href="#{_anchor(title)}">{title}</a>' for title in titles)
    notes = "".join(f"<li>{escape(remark)}</li>" for remark in wording.remarks(result))
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>nextreel on {escape(source)}</title>"
        f"<style>{Path(__file__).with_name('report.css').read_text()}</style></head>"
        f"<body>{_header(result, source)}<nav>{links}</nav><main>"
        + (f'<ul class="remarks">{notes}</ul>' if notes else "")
        + "\n".join(sections)
        + "</main></body></html>\n"
    )


def _header(result: Result, source: str) -> str:
    log, ours = result["log"], result["recommenders"][PRODUCT]
    first, last = wording.day(log["from"]), wording.day(log["until"])
    shown = [("Taste, NDCG@10", result["taste"]["recommenders"][PRODUCT], "ndcg")] if result["taste"] else []
    shown += [("Next play, NDCG@10", ours, "ndcg"), ("Next play, hit rate", ours, "hit_rate")]
    shown += [(METRICS[metric], ours, metric) for metric in ("diversity", "catalogue_coverage")]
    cards = "".join(
        f"<div><dt>{name}</dt><dd>{number(figures, m)} <small>{margin(figures, m)}</small></dd></div>"
        for name, figures, m in shown
    )
    return (
        f"<header><h1>nextreel on {escape(source)}</h1>"
        f'<p class="verdict">{escape(result["summary"])}</p>'
        f"<p>{log['events']:,} events from {first} to {last}, by {log['viewers']:,} viewers, over a "
        f"catalogue of {log['videos']:,} videos.</p>"
        f'<dl class="cards">{cards}</dl></header>'
    )


def _taste(result: Result) -> Iterator[str]:
    yield (
        "<p>Does the home page suit its viewer? After a viewer's 1st, 2nd, 3rd, 5th … 300th play, each "
        f"recommender lists {K} videos. One is right if the viewer later gave it a like, or watched "
        f"{LIKED_SHARE:.0%} of it. Precision is the share that was right, and NDCG@10 also rewards a "
        "high place. EASE and ALS are standard models, here with fixed settings.</p>"
    )
    if taste := result["taste"]:
        yield f"<p>Over {taste['queries']:,} queries, {wording.verdict(taste)}</p>"
        yield plots.metric_bars(taste["recommenders"], wording.TASTE)
        yield _recommender_table(taste["recommenders"], wording.TASTE)


def _other_system(result: Result) -> Iterator[str]:
    yield "<p>Each query takes the viewer's latest list. Queries that had none are left out for both.</p>"
    for name, title in wording.MEASURES.items():
        if measure := result["other_system"][name]:
            metrics = wording.TASTE if name == "taste" else ACCURACY
            yield f"<h3>{title}</h3><p>Over {measure['queries']:,} queries, {wording.verdict(measure)}</p>"
            yield plots.metric_bars(measure["recommenders"], metrics)
            yield _recommender_table(measure["recommenders"], metrics)


def _samples(result: Result) -> Iterator[str]:
    yield "<p>Home pages from the replay, drawn by lot. The viewer went on to like the videos in bold.</p>"
    for sample in result["samples"]:
        yield f'<h3>{escape(wording.sample_title(sample))}</h3><div class="sample">'
        for name, items in wording.sample_columns(sample).items():
            yield f"<div><h4>{name}</h4><ol>"
            for item in items:
                title = f"<b>{escape(item['title'])}</b>" if item["liked"] else escape(item["title"])
                yield f"<li>{title} <small>{escape(item.get('reason', ''))}</small></li>"
            yield "</ol></div>"
        yield "</div>"


def _next_play(result: Result) -> Iterator[str]:
    log = result["log"]
    yield (
        f"<p>The log was replayed in time order. At {log['queries']:,} moments in its last "
        f"{log['tested_share']:.0%}, each recommender was asked what a viewer would watch next. Content, "
        "collaborative and cohort are nextreel's own recommenders, each alone. A log records what its own "
        "platform showed, so trust the order of these figures more than their size.</p>"
        f"<p>{wording.verdict(result)}</p>"
    )
    yield plots.metric_bars(result["recommenders"], ACCURACY)
    yield _recommender_table(result["recommenders"], ACCURACY)
    yield f"<h3>Lists of 1 to {DEPTH} videos</h3><p>Dots mark every tenth place.</p>"
    yield plots.precision_recall(result["precision_recall"])


def _segments(result: Result) -> Iterator[str]:
    yield (
        f"<p>A viewer or a video is new with fewer than {NEW_BELOW} earlier plays. A session starts after "
        "half an hour without a play.</p>"
    )
    yield plots.segment_bars(result["segments"])
    for name, segment in result["segments"].items():
        if segment["queries"]:
            tables = (_recommender_table(segment["recommenders"], part) for part in (ACCURACY, BREADTH))
            yield _collapsible(f"{SEGMENTS[name]}: every figure", "".join(tables))


def _breadth(result: Result) -> Iterator[str]:
    yield "<p>How varied the lists are, how far from the obvious, and how much of the catalogue they use.</p>"
    yield plots.metric_bars(result["recommenders"], BREADTH[:3])
    yield plots.metric_bars(result["recommenders"], BREADTH[3:])
    yield _recommender_table(result["recommenders"], BREADTH)


def _trade_offs(result: Result) -> Iterator[str]:
    yield (
        "<p>The same queries again, with the list's <code>serendipity</code> or <code>diversity</code> "
        "raised. A replay cannot know that a viewer would have liked a video that they were never shown, so "
        "it sees the cost more clearly than the gain.</p>"
    )
    yield plots.trade_offs(result["sweeps"])
    for name in ("serendipity", "diversity"):
        yield _sweep_table(f"<code>{name}</code>", result["sweeps"][name])


def _lambda(result: Result) -> Iterator[str]:
    log, sweep = result["log"], result["sweeps"]["lambda"]
    yield "<p>The content recommender scores λ × tags + (1 − λ) × pictures (<code>tag_weight</code>). "
    if not sweep:
        yield "These videos have neither tags nor an <code>embedding</code>, so there is no λ to sweep.</p>"
        return
    if not (log["tagged_videos"] and log["embedded_videos"]):
        lacking = "an <code>embedding</code>" if log["tagged_videos"] else "tags"
        yield f"No video here has {lacking}, so λ has little to weigh, and this is no reason to change it."
        yield " Where nothing is left to score, the list is what is trending."
    yield "</p>"
    yield plots.lambda_sweep(sweep, RankingOptions().tag_weight)
    yield _collapsible("Every figure", _sweep_table("λ", sweep))


def _ratings(result: Result) -> Iterator[str]:
    ratings = result["ratings"]
    yield (
        "<p>Each scale turns the share watched into a rating from 1 to 5. The predictor uses the video's "
        "earlier ratings, the viewer's, and the viewer's ratings of similar videos. Lower is better. Scales "
        "differ in spread, so compare the predictor with the means, not one scale with another. Light, "
        "average and heavy are thirds of the viewers, by their number of plays.</p>"
    )
    yield plots.rating_errors(ratings)
    columns = [(name, metric) for metric in ("mae", "rmse") for name in PREDICTORS]
    headings = ["Scale", *(f"{metric.upper()}: {PREDICTORS[name].lower()}" for name, metric in columns)]
    for name, group in ratings["groups"].items():
        if group["viewers"]:
            rows = (
                _row(scale, (_cell(by_group[name][predictor], metric) for predictor, metric in columns))
                for scale, by_group in ratings["scales"].items()
            )
            scope = "{ratings:,} ratings by {viewers:,} viewers, with {0:,} to {1:,} plays each"
            title = f"{name.capitalize()} viewers: {scope.format(*group['plays_each'], **group)}"
            yield _collapsible(title, _table(headings, rows), expanded=name == "all")


def _tag_preference(result: Result) -> Iterator[str]:
    preference = result["tag_preference"]
    if preference is None:
        yield (
            f"<p>This needs three tags or more, and viewers with {NEW_BELOW} plays behind them and "
            f"{FEWEST_UPCOMING} ahead, which this log does not have.</p>"
        )
        return
    yield (
        f"<p>For each of {preference['viewers']:,} viewers, the correlation over the {preference['tags']} "
        "most watched tags between a prediction and the tags of what they went on to watch. The tag profile "
        "stresses rare tags, which this measure does not reward.</p>"
    )
    yield plots.tag_preference(preference)
    names = wording.TAG_PREDICTORS
    rows = (_row(names[n], [_cell(r, "pearson")]) for n, r in preference["predictors"].items())
    yield _collapsible("Every figure", _table(["Prediction", "Pearson's r"], rows))


def _viewers(result: Result) -> Iterator[str]:
    viewers = result["viewer_map"]
    if viewers is None:
        yield "<p>The viewers are too few, or too alike, to fall into cohorts, so there is no t-SNE map.</p>"
        return
    yield (
        f"<p>{len(viewers['points']):,} viewers, placed by t-SNE so that similar tastes lie together. The "
        f"colours are the cohorts that {_METHODS[viewers['method']]} found, with any tags that set them "
        "apart.</p>"
    )
    yield plots.viewer_map(viewers)
    if viewers["trials"]:
        yield plots.elbow(viewers["trials"], len(viewers["cohorts"]))


@rc_context(STYLE)
def pictures_html(pictures: Result) -> str:
    headings = ["Description", *wording.PICTURE_METRICS.values()]
    rows = (_row(name, map("<td>{}</td>".format, cells)) for name, *cells in wording.picture_rows(pictures))
    parts = [
        f"<p>{wording.pictures_scope(pictures)} In each of {FOLDS} rounds, some videos lose all their "
        "ratings. A hidden rating is predicted as the similarity-weighted mean of the viewer's "
        f"{NEIGHBOURS} nearest ratings. MAE and RMSE (lower is better) count only the ratings that could be "
        "predicted, and coverage is their share. NDCG ranks the hidden videos by their similarity to what "
        "the viewer liked. With no description, the prediction is the viewer's mean and the order is random. "
        f"People gave a video {pictures['human_tags_a_video']:.1f} tags on average.</p>",
        plots.picture_curves(pictures["results"]),
        _table(headings, rows),
    ]
    if pictures["tag_map"]:
        basis = "41 visual features" if pictures["pictures_from"] == "files" else "embeddings"
        parts += [
            "<h3>The map of tags</h3>",
            f"<p>Tags lie close together when their videos' {basis} are alike (t-SNE).</p>",
            plots.tag_map(pictures["tag_map"]),
        ]
    if pictures["unreadable"]:
        files = (f"<li>{escape(video)}: {escape(why)}</li>" for video, why in pictures["unreadable"].items())
        parts.append(_collapsible("Files left out", f"<ul>{''.join(files)}</ul>"))
    return f'<section id="pictures"><h2>{wording.PICTURES_TITLE}</h2>{"".join(parts)}</section>'


def _terms(result: Result) -> Iterator[str]:
    basis = result["log"]["likeness_from"]
    terms = (f"<dt>{term}</dt><dd>{meaning.format(basis=basis)}</dd>" for term, meaning in _TERMS.items())
    yield f'<dl class="terms">{"".join(terms)}</dl>'


def _recommender_table(scores: Result, metrics: Sequence[str]) -> str:
    best = {metric: max(figures[metric] or 0 for figures in scores.values()) for metric in metrics}
    rows = (
        _row(
            RECOMMENDERS[name], (_cell(s, m, best=s[m] == best[m] > 0) for m in metrics), ours=name == PRODUCT
        )
        for name, s in wording.in_order(scores).items()
    )
    return _table(["Recommender", *(METRICS[metric] for metric in metrics)], rows)


def _sweep_table(name: str, sweep: list[Result]) -> str:
    rows = (_row(f"{step['level']:g}", (_cell(step, metric) for metric in _SWEPT)) for step in sweep)
    return _table([name, *(METRICS[metric] for metric in _SWEPT)], rows)


def _table(headings: Iterable[str], rows: Iterable[str]) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _row(name: str, cells: Iterable[str], *, ours: bool = False) -> str:
    opening = '<tr class="ours">' if ours else "<tr>"
    return f'{opening}<th scope="row">{name}</th>{"".join(cells)}</tr>'


def _cell(figures: Result, name: str, *, best: bool = False) -> str:
    opening = '<td class="best">' if best else "<td>"
    return f"{opening}{number(figures, name)} <small>{margin(figures, name)}</small></td>"


def _collapsible(title: str, content: str, *, expanded: bool = False) -> str:
    return f"<details{' open' if expanded else ''}><summary>{title}</summary>{content}</details>"


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")
