"""An engine that starts from the learner's snapshot and follows Kafka from there."""

import asyncio

import msgspec

from ..models.binding import bind
from ..models.ranking import warm_up
from ..models.ranking.engine import Engine
from ..models.ranking.options import RankingOptions
from .catalog_feed import CatalogFeed
from .errors import OperatorError
from .settings import Settings
from .snapshots import COUNTS, load_snapshot
from .storage import Storage
from .watch_log import Place


def new_engine(settings: Settings) -> Engine:
    try:
        return Engine(msgspec.convert(settings.ranking, RankingOptions, strict=False))
    except msgspec.ValidationError as error:
        raise OperatorError(f"The settings table `ranking` is wrong: {error}") from None


async def load_engine(engine: Engine, feed: CatalogFeed, storage: Storage) -> Place:
    """Fill a new engine from the catalogue and the snapshot. Returns where to read `watches` from."""
    await asyncio.to_thread(warm_up)
    snapshot = await asyncio.to_thread(load_snapshot, storage, COUNTS, await feed.cluster.identity())
    await feed.catch_up()
    bind(feed.catalog, engine)
    if snapshot is None:
        return Place()
    engine.restore(snapshot.arrays)
    return snapshot.place
