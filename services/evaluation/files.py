"""From a platform's files to the figures."""

from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ...models.evaluation.evaluation import evaluate
from ...models.evaluation.log import Log, NothingToMeasure, read_log
from ...models.evaluation.other_system import ListedVideo
from ...models.recommender import Recommender
from ...models.schema.ratings import rate
from ...streams.errors import OperatorError
from ..importing import ReadOptions, Tally, read_events, read_videos
from ..importing.list_rows import read_lists
from ..progress import ProgressBars
from .pictures import compare_pictures
from .sampling import ViewerSample
from .wording import summary


def evaluate_files(
    recommender: Recommender,
    videos_path: Path | None,
    events_path: Path,
    options: ReadOptions,
    *,
    most_events: int,
    most_queries: int,
    lists_path: Path | None = None,
) -> dict[str, Any]:
    tallies: dict[str, Tally] = {}
    with ProgressBars(announce=True) as steps, closing(recommender.learner):

        @contextmanager
        def reading(kind: str, path: Path) -> Iterator[Tally]:
            tally = tallies[kind] = Tally(on_progress=partial(steps, f"Reading the {kind}"))
            yield tally
            steps(f"Reading the {kind}", 1)
            steps.say("\n".join(tally.summary(str(path))))
            if not tally.kept:
                raise OperatorError(f"{path} holds no {kind} that can be used.")

        def lists(path: Path) -> Iterator[ListedVideo]:
            with reading("lists", path) as tally:
                yield from map(ListedVideo._make, read_lists(path, tally, options))

        def duration(video_id: str) -> float | None:
            video = recommender.catalog.video(video_id)
            return video and video.duration_s

        listed: dict[str, dict[str, Any]] = {}
        if videos_path:
            with reading("videos", videos_path) as tally:
                for video in read_videos(videos_path, tally, options):
                    recommender.add_videos([video])
                    if embedding := video.get("embedding"):
                        video["embedding"] = array("f", embedding)  # an eighth of the memory
                    listed[str(video["video_id"])] = video
        with reading("events", events_path) as tally:
            sample = ViewerSample(read_events(events_path, tally, options, duration), most_events)
        if not len(sample):
            raise OperatorError(f"No viewer's events fit in --max-events {most_events}. Raise it.")
        played = dict.fromkeys(str(record["video_id"]) for record in sample)
        unlisted = [video_id for video_id in played if video_id not in listed]
        recommender.add_videos({"video_id": video_id} for video_id in unlisted)
        store = recommender.engine.store
        try:
            log = read_log(sample, [*filter(None, map(store.whole, range(len(store.videos))))])
        except NothingToMeasure as error:
            raise OperatorError(f"{events_path} cannot be replayed. {error}") from None
        try:
            result = evaluate(recommender, log, sample, most_queries, steps, lists_path and lists(lists_path))
        except NothingToMeasure as error:
            raise OperatorError(f"The lists in {lists_path} cannot be scored. {error}") from None
    result["log"] |= {
        "events_in_file": sample.events_in_log,
        "outsized_viewers": len(sample.outsized),
        "unlisted_videos": len(unlisted),
        "refused_rows": sum(tally.refused for tally in tallies.values()),
    }
    folder = videos_path and (videos_path if videos_path.is_dir() else videos_path.parent)
    result["pictures"] = compare_pictures(list(listed.values()), _ratings(log), folder)
    return {"summary": summary(result)} | result


def _ratings(log: Log) -> Iterator[tuple[str, str, float]]:
    for viewer, video, watched, opinion in zip(log.viewer, log.video, log.watched, log.opinion, strict=True):
        yield log.user_ids[viewer], log.videos[video].video_id, rate(watched, opinion)
