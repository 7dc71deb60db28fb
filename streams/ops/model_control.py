"""What an operator can do to the ranker. It travels through `catalog`, so every replica obeys at once."""

from ...models.catalog import Catalog, Model, Setting, Version
from ..channels.catalog import CatalogFeed, version_now
from ..errors import OperatorError

RANKER = "ranker"
PREVIOUS_RANKER = "previous-ranker"
_FROZEN = "frozen"


def is_frozen(catalog: Catalog) -> bool:
    return _FROZEN in catalog.settings and bool(catalog.settings[_FROZEN].value)


def ranker_state(catalog: Catalog) -> dict[str, bool | float | None]:
    ranker = catalog.models.get(RANKER)
    learned = ranker is not None and bool(ranker.blob)
    return {"learned": learned, "since": ranker and ranker.version[0], "frozen": is_frozen(catalog)}


def operators_choice(catalog: Catalog) -> tuple[Version | None, Version | None]:
    """It changes when an operator freezes, unfreezes or rolls back, and not when the learner publishes."""
    frozen, ranker = catalog.settings.get(_FROZEN), catalog.models.get(RANKER)
    return frozen and frozen.version, ranker.version if ranker and is_frozen(catalog) else None


async def set_frozen(feed: CatalogFeed, frozen: bool) -> None:
    await feed.publish([Setting(_FROZEN, version_now(), b"1" if frozen else b"")])


async def roll_back(feed: CatalogFeed) -> None:
    """Serve the ranker before this one, and freeze it. Before that comes the fixed blend."""
    models = feed.catalog.models
    if RANKER not in models or not models[RANKER].blob:
        raise OperatorError("The fixed blend is serving, so there is no ranker to roll back.")
    await set_frozen(feed, True)
    previous = models[PREVIOUS_RANKER].blob if PREVIOUS_RANKER in models else b""
    await feed.publish([Model(RANKER, version_now(), previous), Model(PREVIOUS_RANKER, version_now(), b"")])
