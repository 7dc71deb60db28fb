"""`nextreel status`."""

from typing import Annotated

import typer

from ...streams.errors import OperatorError


def status(
    url: Annotated[str | None, typer.Option(help="The API's address. [default: this machine]")] = None,
) -> None:
    """Say how a running system is doing, and name what is wrong. Exits with 1 if anything is."""
    import httpx

    from ...streams.settings import load_settings
    from ..local.roles import local_url

    settings = load_settings()
    url = url or local_url(settings.host, settings.port)
    headers = {"Authorization": f"Bearer {settings.api_key.get_secret_value()}"} if settings.api_key else {}
    try:
        with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
            answer = client.get("/v1/problems")
            if not answer.is_success:
                raise OperatorError(f"{url} answered {answer.status_code}: {answer.json().get('detail')}")
            problems, figures = answer.json(), client.get("/v1/status")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise OperatorError(
            f"The API does not answer at {url} ({error}). Start it, or give its address with --url."
        ) from None
    if figures.is_success:
        print("{videos:,} videos, lag {lag:,}, {rejected:,} records refused".format(**figures.json()))
    print("\n".join(f"PROBLEM: {problem}" for problem in problems) or "All is well.")
    raise typer.Exit(1 if problems else 0)
