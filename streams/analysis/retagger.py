"""Keeps the tagger, and all automatic tags, in step with the catalogue. Nothing is decoded again."""

import asyncio
import logging
import time
from collections import Counter
from functools import partial

from ...models.catalog import Tagged
from ...models.numerics.bounded import drop_oldest
from ...models.schema.videos import Analysis
from .. import problems
from ..channels.catalog import CatalogFeed, version_now
from ..runtime.lifecycle import until_available
from .encoder_runner import EncoderRunner

log = logging.getLogger(__name__)

# When to fit again. A few changes wait for a minute. Many wait until an import has paused. A flood does not
# wait, so that a long import gets tags on its way.
_FEW_CHANGES_WAIT_S, _QUIET_S = 60, 1
_MANY_SHARE, _FLOOD_SHARE, _FLOOD_AT_LEAST = 0.05, 0.5, 20  # shares of the videos in the last fit
_TIMES_THE_FIT = 20  # the rest after a fit, so that fitting takes about a twentieth of the time at most
_FIT_S_A_VIDEO = 0.002  # caps a fit's measured cost: the first also encodes words, which later ones need not
_BATCH = 1000

_Example = tuple[Analysis, tuple[str, ...]]


class Retagger:
    def __init__(self, feed: CatalogFeed, runner: EncoderRunner) -> None:
        self._feed, self._catalog, self._runner = feed, feed.catalog, runner
        self._examples: dict[str, _Example] = {}
        self._others: dict[str, tuple[str, ...]] = {}  # the tags of videos without a usable analysis
        self._other_tags: Counter[str] = Counter()
        self._changes, self._new_words, self._changed_at = 0, False, 0.0
        self._publishing = False

    def allow_publishing(self, allowed: bool) -> None:
        """Every analyzer fits, but one publishes, or their slightly different tags would take turns."""
        if allowed and not self._publishing:
            self._changes += len(self._examples)
        self._publishing = allowed

    async def run(self) -> None:
        self._catalog.video_listeners.append(self._note)
        for video_id in self._catalog.facts:
            self._note(video_id)
        fitted, fitted_at, cost_s = 0, time.monotonic(), 0.0
        while True:
            now = time.monotonic()
            settled = (
                self._new_words or self._changes > fitted * _MANY_SHARE
            ) and now - self._changed_at > _QUIET_S
            wait_s = max(_TIMES_THE_FIT * cost_s, 0 if settled else _FEW_CHANGES_WAIT_S)
            due = now - fitted_at > wait_s or self._changes > max(fitted * _FLOOD_SHARE, _FLOOD_AT_LEAST)
            if due and (self._changes or self._new_words):
                fitted = len(self._examples)
                try:
                    await self._refit()
                    problems.clear("tagging_failed")
                except Exception as error:  # analyses go on with the last fit
                    log.exception("The tagger could not be fitted.")
                    problems.report(
                        "tagging_failed",
                        "Automatic tags stay as they are, because the tagger cannot be fitted "
                        f"({type(error).__name__}: {error!s:.300}). It is tried again every minute. "
                        "The analyzer's log has the traceback.",
                    )
                    self._changes += 1
                    await asyncio.sleep(_FEW_CHANGES_WAIT_S)
                fitted_at, cost_s = time.monotonic(), min(time.monotonic() - now, fitted * _FIT_S_A_VIDEO)
            await asyncio.sleep(0.25)

    def _note(self, video_id: str) -> None:
        video, analysis = self._catalog.video(video_id), self._catalog.analysis(video_id)
        held = self._examples.pop(video_id, None)
        if video and analysis and not analysis.error and analysis.encoder == self._runner.name:
            self._examples[video_id] = analysis, video.tags
        self._note_words(video_id, video.tags if video and video_id not in self._examples else ())
        # Beyond the catalogue's bound, the videos that changed longest ago keep the tags that they have.
        drop_oldest(self._examples, self._catalog.bound)
        for tags in drop_oldest(self._others, self._catalog.bound):
            self._other_tags.subtract(tags)
        if held != self._examples.get(video_id):
            self._changes += 1
            self._changed_at = time.monotonic()

    def _note_words(self, video_id: str, tags: tuple[str, ...]) -> None:
        if any(tag not in self._other_tags for tag in tags):
            self._new_words, self._changed_at = True, time.monotonic()
        self._other_tags.subtract(self._others.pop(video_id, ()))
        if tags:
            self._others[video_id] = tags
            self._other_tags.update(tags)

    async def _refit(self) -> None:
        self._changes, self._new_words, self._other_tags = 0, False, +self._other_tags
        # In order, so that the same catalogue gives the same fit on every analyzer.
        video_ids = sorted(self._examples)
        other_tags = sorted(self._other_tags, key=lambda tag: (-self._other_tags[tag], tag))
        examples = [self._examples[video_id] for video_id in video_ids]
        analyses, given = [analysis for analysis, _ in examples], [tags for _, tags in examples]
        results = list(
            zip(video_ids, analyses, await self._runner.refit(analyses, given, other_tags), strict=True)
        )
        for start in range(0, len(results) if self._publishing else 0, _BATCH):
            entries = [
                Tagged(video_id, version_now(), analysis.uri, tuple(tags))
                for video_id, analysis, tags in results[start : start + _BATCH]
                if self._catalog.analysis(video_id) == analysis
                and tuple(tags) != self._catalog.visual_tags(video_id)
            ]
            await until_available(partial(self._feed.publish, entries))
            await asyncio.sleep(0)
