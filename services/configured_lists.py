"""The lists as the settings and the editors define them."""

from ..models.lists import BadScenario, Lists, Rulebook
from ..models.lists.scenarios import Scenarios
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
    rulebook.on_read = _report_faults
    return Lists(backend.engine, rulebook)


def _report_faults(scenarios: Scenarios) -> None:
    """Each was checked when it was published, but the settings that it builds on may have changed since."""
    faults = "; ".join(scenarios.faults.values())
    message = f"Published rules are left out: {faults}. Mend them in the console, or in the settings."
    problems.report_if(faults, "rules_left_out", message)
