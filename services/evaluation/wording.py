"""The names and remarks that the table and the report share."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from ...models.evaluation.cold_start import RANKED
from ...models.evaluation.other_system import OTHER
from ...models.evaluation.taste import PRODUCT

CONFIDENCE = 1.96  # standard errors, for an interval of 95%
_FEW_QUERIES, _SHORT_LIST = 200, 9.5

RECOMMENDERS = {
    PRODUCT: "nextreel",
    OTHER: "Other system",
    "ease": "EASE",
    "als": "ALS",
    "collaborative": "Collaborative",
    "content": "Content",
    "cohort": "Cohort",
    "trending": "Trending",
    "popularity": "Popularity",
    "topic_model": "Topic model",
    "tag_ranking": "Tag ranking",
}
METRICS = {
    "ndcg": "NDCG@10",
    "hit_rate": "Hit rate",
    "precision": "Precision",
    "recall": "Recall",
    "diversity": "Diversity",
    "novelty": "Novelty",
    "unexpectedness": "Unexpectedness",
    "serendipity": "Serendipity",
    "coverage": "Coverage",
    "catalogue_coverage": "Catalogue coverage",
}
ACCURACY = ("ndcg", "hit_rate", "precision", "recall")
TASTE = ("ndcg", "precision")
MEASURES = {"taste": "Taste", "next_play": "Next play"}
BREADTH = tuple(metric for metric in METRICS if metric not in ACCURACY)
SEGMENTS = {"new_viewers": "New viewers", "new_videos": "New videos", "session_starts": "Session starts"}
PREDICTORS = {"predictor": "Predictor", "viewer_mean": "Viewer's mean", "mean": "Everyone's mean"}
TAG_PREDICTORS = RECOMMENDERS | {
    PRODUCT: "nextreel's list",
    "tag_profile": "nextreel's tag profile",
    "popularity": "Everyone's taste",
}
PICTURES_TITLE = "Videos with no plays: pictures against people's tags"
PICTURE_METRICS = {"mae": "MAE", "rmse": "RMSE", "coverage": "Coverage", "ndcg": f"NDCG@{RANKED}"}
_DECIMALS = {"ndcg": 4, "hit_rate": 4, "precision": 4, "recall": 4, "serendipity": 4, "lead": 4, "novelty": 2}


def in_order(by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name: by_name[name] for name in RECOMMENDERS if name in by_name}


def number(figures: Mapping[str, Any], name: str) -> str:
    return "n/a" if figures[name] is None else f"{figures[name]:.{_DECIMALS.get(name, 3)}f}"


def margin(figures: Mapping[str, Any], name: str) -> str:
    error = figures[f"{name}_error"]
    return "" if error is None else f"±{CONFIDENCE * error:.{_DECIMALS.get(name, 3)}f}"


def day(time: float) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=time):%Y-%m-%d}"


def summary(result: Mapping[str, Any]) -> str:
    """One sentence for someone who will read no other. It compares with the other system, if there is one."""
    other = result["other_system"] or {}
    clauses = []
    if taste := other.get("taste") or result["taste"]:
        clauses.append(f"picks videos that viewers go on to like {_compared(taste)}")
    clauses.append(
        f"guesses {'their' if taste else 'the'} next video {_compared(other.get('next_play') or result)}"
    )
    return f"On this log, nextreel {', and '.join(clauses)}."


def sample_columns(sample: Mapping[str, Any]) -> dict[str, list[Mapping[str, Any]]]:
    """Our list, and beside it the other system's or else EASE's."""
    names = PRODUCT, OTHER if sample["lists"].get(OTHER) else "ease"
    return {RECOMMENDERS[name]: sample["lists"][name] for name in names}


def sample_title(sample: Mapping[str, Any]) -> str:
    count, played = sample["after_plays"], sample["played"]
    titles = "; ".join(play["title"] + ("" if play["liked"] else " (not liked)") for play in played)
    return f"After {count} play{'s' * (count > 1)}{', lately' * (count > len(played))}: {titles}"


def _compared(measure: Mapping[str, Any]) -> str:
    best = measure["best_baseline"]
    rival = (
        "the other system" if best["name"] == OTHER else f"the best simpler method ({_named(best['name'])})"
    )
    if not _is_clear(best):
        return f"about as well as {rival}"
    theirs = measure["recommenders"][best["name"]]["ndcg"]
    amount = f"{abs(best['lead']) / theirs:,.0%} " if theirs else ""
    return f"{amount}{'better' if best['lead'] > 0 else 'worse'} than {rival}"


def _named(recommender: str) -> str:
    label = RECOMMENDERS[recommender]
    return label if label.isupper() else label.lower()


def _is_clear(best: Mapping[str, Any]) -> bool:
    return best["lead_error"] is not None and abs(best["lead"]) > CONFIDENCE * best["lead_error"]


def verdict(result: Mapping[str, Any]) -> str:
    """`result` has the figures of one measure."""
    best, scores = result["best_baseline"], result["recommenders"]
    ours, theirs = scores[PRODUCT], scores[best["name"]]
    rival = (
        "the other system" if best["name"] == OTHER else f"the best of the others ({_named(best['name'])})"
    )
    figures = (
        f"nextreel scores {number(ours, 'ndcg')} in NDCG@10, and {rival} scores {number(theirs, 'ndcg')}."
    )
    if not _is_clear(best):
        return f"{figures} This log cannot tell the two apart."
    side = "ahead" if best["lead"] > 0 else "behind"
    return f"{figures} It is {side} by {abs(best['lead']):.4f} {margin(best, 'lead')}."


def remarks(result: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know about this log to trust the figures."""
    log = result["log"]
    if log["events"] < log["events_in_file"]:
        yield (
            f"The replay took {log['events']:,} of {log['events_in_file']:,} events, from whole viewers "
            "drawn at random. That understates what is learned from other viewers; raise --max-events."
        )
    if log["outsized_viewers"]:
        yield f"Viewers left out for filling half of the sample alone: {log['outsized_viewers']:,}."
    if log["queries"] < _FEW_QUERIES:
        yield f"With so few queries ({log['queries']:,}), every figure is rough."
    if log["refused_rows"]:
        yield f"Rows that were refused, and are left out: {log['refused_rows']:,}."
    if log["unlisted_videos"]:
        yield f"Videos that only the log names, and that joined with no metadata: {log['unlisted_videos']:,}."
    if log["every_play_counts"]:
        yield "No play reaches half of its video, so every play counts as wanted. Are durations missing?"
    if absent := [
        label for name, label in RECOMMENDERS.items() if name not in (*result["recommenders"], OTHER)
    ]:
        yield f"The videos have no tags, so these baselines are left out: {', '.join(absent).lower()}."
    if not result["taste"]:
        yield "Taste is not measured, since no viewer with an earlier play likes a video in the tested part."
    if other := result["other_system"]:
        yield from _remarks_on_lists(other, day(log["tested_from"]))


def _remarks_on_lists(other: Mapping[str, Any], tested_from: str) -> Iterator[str]:
    if other["undated"]:
        yield f"The other lists are undated. If they draw on plays since {tested_from}, they score too high."
    if other["unknown_videos"]:
        yield f"Videos of the other lists that the catalogue lacks, left out: {other['unknown_videos']:,}."
    if not (lengths := [other[measure]["mean_length"] for measure in MEASURES if other[measure]]):
        yield f"The other system is not scored: no viewer had a list before a play since {tested_from}."
    elif min(lengths) < _SHORT_LIST:
        yield f"Less what was played, the other lists average {min(lengths)} videos. Give longer ones."


def pictures_scope(pictures: Mapping[str, Any]) -> str:
    counts = "{ratings:,} ratings by {viewers:,} viewers of {videos:,} videos".format(**pictures)
    unreadable = len(pictures["unreadable"])
    left_out = f" Files that could not be read: {unreadable:,}." if unreadable else ""
    return f"{counts}, seen through their {pictures['pictures_from']}.{left_out}"


def picture_rows(pictures: Mapping[str, Any]) -> Iterator[list[str]]:
    """Each kind of description, and its `PICTURE_METRICS`."""
    for row in pictures["results"]:
        name = row["source"].capitalize() + (f", {row['tags']}" if row["tags"] else "")
        yield [name, *("none" if row[metric] is None else f"{row[metric]:.3f}" for metric in PICTURE_METRICS)]
