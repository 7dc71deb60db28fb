"""The routes of analytics: what came of the lists that were served."""

import asyncio
import time
from datetime import date
from typing import Annotated, cast

from msgspec import Meta, Struct

from ....models.analytics.database import DAY_S, Retention
from ....models.analytics.join import split_of
from ....models.analytics.reports import (
    DIMENSIONS,
    EPOCH,
    AsOf,
    Dimension,
    Engagement,
    ExperimentReport,
    Grouping,
    experiment_report,
)
from ..http.request import RequestContext
from ..http.responses import Refused
from ..http.route import Route
from ..serving.state import Api

_DEFAULT_DAYS = 30
_MAX_DAYS = Retention().totals_days + 1
_DAYS_AT_ONCE = 7  # lookups get a turn in between
_MAX_GROUPS = 20_000


class EngagementQuery(Struct, forbid_unknown_fields=True):
    by: Annotated[str, Meta(description=f"What to group by, with commas: {', '.join(DIMENSIONS)}.")] = "day"
    since: Annotated[date | None, Meta(description="The first day, in UTC. By default there are 30.")] = None
    until: Annotated[date | None, Meta(description="The last day. By default today.")] = None
    list: Annotated[str | None, Meta(description="Only this kind of list, such as `home`.")] = None
    row: Annotated[str | None, Meta(description="Only this row, such as `for_you`.")] = None
    scenario: Annotated[str | None, Meta(description="Only this scenario.")] = None
    experiment: Annotated[str | None, Meta(description="Only lists that were served under this one.")] = None


class EngagementReport(Struct):
    since: date
    until: date
    total: Engagement
    groups: list[Engagement]
    as_of: AsOf


@Route("GET", "/v1/analytics", ["admin"], query=EngagementQuery)
async def engagement(api: Api, request: RequestContext[EngagementQuery]) -> EngagementReport:
    """Click-through, plays, completion and watch time, by day, row, variant or kind of list."""
    query = request.query
    by = [name.strip() for name in query.by.replace("variant", "scenario").split(",") if name.strip()]
    if unknown := [name for name in by if name not in DIMENSIONS]:
        raise Refused(400, f"`by` names `{unknown[0][:64]}`. It takes {', '.join(DIMENSIONS)}.")
    last = (query.until - EPOCH).days if query.until else int(time.time() // DAY_S)
    first = (query.since - EPOCH).days if query.since else last - _DEFAULT_DAYS + 1
    if not 0 <= last - first < _MAX_DAYS or first < 0:
        raise Refused(
            400, f"From `since` to `until` must be 1 to {_MAX_DAYS} days, none of them before 1970."
        )

    stamp = await api.backend.analytics_stamp()
    wanted = {name: label for name in DIMENSIONS[1:] if (label := getattr(query, name)) is not None}
    grouping = Grouping(cast(list[Dimension], by), cast(dict[Dimension, str], wanted))
    for start in range(first, last + 1, _DAYS_AT_ONCE):
        days = range(start, min(start + _DAYS_AT_ONCE, last + 1))
        for day, totals in zip(days, await api.backend.analytics.totals(days), strict=True):
            grouping.add(day, totals)
            await asyncio.sleep(0)
        if len(grouping) > _MAX_GROUPS:
            raise Refused(
                400, f"That makes over {_MAX_GROUPS:,} groups. Ask for fewer days, or group by less."
            )
    since, until = (date.fromordinal(EPOCH.toordinal() + day) for day in (first, last))
    return EngagementReport(since, until, grouping.overall(), grouping.groups(), stamp and stamp.time)


@Route("GET", "/v1/experiments/{name}/report", ["admin"])
async def report_experiment(api: Api, _: RequestContext, name: str) -> ExperimentReport:
    """Compares each scenario with the first, in watch time for each viewer. Look as often as you like."""
    if (shares := api.lists.scenarios.shares.get(name)) is None:
        raise Refused(404, f"There is no experiment {name!r}.")
    stamp = await api.backend.analytics_stamp()
    arms = await api.backend.analytics.arms(name, split_of(shares))
    return experiment_report(name, shares, arms, stamp and stamp.time)
