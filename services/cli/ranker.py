"""`nextreel ranker`."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from .calling import ApiUrl, call_api


class Action(StrEnum):
    show = "show"
    freeze = "freeze"
    unfreeze = "unfreeze"
    rollback = "rollback"


_DONE = {
    Action.freeze: "Frozen: the learner will publish no other ranker.",
    Action.unfreeze: "The learner may publish rankers again.",
    Action.rollback: "The ranker before serves again, and is frozen.",
}


def ranker(action: Annotated[Action, typer.Argument()] = Action.show, url: ApiUrl = None) -> None:
    """Show, freeze, unfreeze or roll back the learned ranker of a running system."""
    if action is not Action.show:
        call_api(url, "POST", f"/v1/ranker/{action}")
        return print(_DONE[action])
    state = call_api(url, "GET", "/v1/ranker")
    if state["learned"]:
        print(f"A learned ranker has served since {datetime.fromtimestamp(state['since'], UTC):%F %T} UTC.")
    else:
        print("The fixed blend is serving.")
    print("It is frozen." if state["frozen"] else "The learner may replace it.")
