"""The lists as the settings and the editors define them."""

import asyncio

from ..models.lists import BadScenario, Lists, Rulebook
from ..streams import problems
from ..streams.config.settings import Settings
from ..streams.errors import OperatorError
from ..streams.roles.backend import Backend


def configured_lists(settings: Settings, backend: Backend) -> Lists:
    """The editors' rules are there once the backend has been entered."""
    try:
        rulebook = Rulebook(settings.lists, settings.scenarios, settings.experiments, backend.catalog)
    except BadScenario as error:
        raise OperatorError(f"A setting is wrong. {error}. See docs/lists.md.") from None
    return Lists(backend.engine, rulebook)


async def report_rule_faults(lists: Lists) -> None:
    """Rules are checked when they are published, but the settings that they build on may change later."""
    while True:
        faults = "; ".join(lists.scenarios.faults.values())
        message = f"Published rules are left out: {faults}. Mend them in the console, or in the settings."
        problems.report_if(faults, "rules_left_out", message)
        await asyncio.sleep(1)
