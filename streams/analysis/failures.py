"""Tells `status` when every file fails, which is more likely a wrong setting than bad files."""

import asyncio

from ...models.catalog import Catalog
from ...models.numerics.bounded import drop_oldest
from ...models.vision.errors import ROOTS_SETTING, may_pass_later
from .. import problems

# Fewer may be one person's bad uploads. A system that has never analysed a file is named sooner.
_FAILURES_IN_A_ROW, _FAILURES_FROM_THE_START = 5, 3


class FailureMonitor:
    """It follows the catalogue, so all analyzers agree and a restart forgets nothing."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._succeeded: dict[str, bool] = {}  # of the latest videos that have an analysis
        self._any_succeeded = False
        self._recent_errors: dict[str, str] = {}  # since the last success

    async def run(self) -> None:
        self._catalog.video_listeners.append(self._note)
        for video_id in self._catalog.facts:
            self._note(video_id)
        try:
            while True:
                self._report()
                await asyncio.sleep(1)
        finally:
            problems.clear("analyses_failing")

    def _note(self, video_id: str) -> None:
        analysis, before = self._catalog.analysis(video_id), self._succeeded.pop(video_id, None)
        error = analysis and analysis.error
        # An outage has a problem of its own, and an old fault of ours is about to be analysed again.
        if analysis is None or (error and may_pass_later(error) and ROOTS_SETTING not in error):
            self._recent_errors.pop(video_id, None)
            return
        self._succeeded[video_id] = not analysis.error
        drop_oldest(self._succeeded, self._catalog.bound)
        if analysis.error and (before is not False or video_id in self._recent_errors):
            self._recent_errors[video_id] = analysis.error
        elif not analysis.error and not before:
            self._any_succeeded = True
            self._recent_errors.clear()

    def _report(self) -> None:
        count = len(self._recent_errors)
        video_id, reason = next(reversed(self._recent_errors.items()), ("", ""))
        never_worked = not self._any_succeeded and (
            count >= _FAILURES_FROM_THE_START or ROOTS_SETTING in reason
        )
        remedy = (
            "Correct the setting and restart the analyzers, or leave `uri` out of uploads."
            if ROOTS_SETTING in reason
            else "`nextreel dead-letters` gives each reason, and sends them again once they are mended."
        )
        problems.report_if(
            never_worked or count >= _FAILURES_IN_A_ROW,
            "analyses_failing",
            f"Every recent analysis has failed, {count:,} in all. The file of the video "
            f"{video_id!r:.80} cannot be analysed: {reason:.300}. {remedy}",
        )
