"""Every route of the API. A new one is a function with `@Route(...)` in one of these modules."""

from ..http.route import Route
from . import (
    campaigns,
    cards,
    console,
    files,
    lists,
    operations,
    preview,
    records,
    reports,
    rules,
    search,
    uploads,
    videos,
    viewers,
)

_MODULES = (
    lists,
    search,
    records,
    videos,
    viewers,
    operations,
    cards,
    files,
    uploads,
    console,
    rules,
    preview,
    reports,
    campaigns,
)

ROUTES = [*lists.VIEWERS_LISTS]  # first, because the router tries the routes under /v1/users in turn
ROUTES += rules.SECTION_ROUTES
ROUTES += [each for module in _MODULES for each in vars(module).values() if isinstance(each, Route)]
