"""For commands that ask a running API."""

from typing import Annotated, Any

import typer

from ...streams.errors import OperatorError

ApiUrl = Annotated[str | None, typer.Option(help="The API's address. [default: this machine]")]


def call_api(url: str | None, method: str, path: str) -> Any:
    import httpx

    from ...streams.settings import load_settings
    from ..local.roles import local_url

    settings = load_settings()
    url = url or local_url(settings.host, settings.port)
    url = url if "://" in url else f"http://{url}"
    key = settings.api_key and settings.api_key.get_secret_value().strip()
    try:
        with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"} if key else {}) as client:
            answer = client.request(method, path, timeout=60)
        body = answer.json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise OperatorError(
            f"The API does not answer at {url} ({error}). Start it, or give its address with --url."
        ) from None
    if not answer.is_success:
        raise OperatorError(f"{url} answered {answer.status_code}: {body.get('detail')}")
    return body
