"""For commands that ask a running API."""

from typing import Annotated, Any

import typer

ApiUrl = Annotated[str | None, typer.Option(help="The API's address. [default: this machine]")]


def call_api(url: str | None, method: str, path: str, **options: Any) -> Any:
    from ...streams.config.settings import load_settings
    from ..client import ApiClient

    with ApiClient(load_settings(), url) as client:
        return client.call(method, path, **options)
