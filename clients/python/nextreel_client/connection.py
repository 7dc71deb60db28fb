"""What every call has in common: the address, the key, and how ids and parameters are written."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Self
from urllib.parse import quote

import httpx


class ApiError(Exception):
    """A refusal. Where the API cannot be reached, httpx's own errors are raised instead."""

    def __init__(self, response: httpx.Response) -> None:
        try:
            refusal = dict(response.json())
        except (ValueError, TypeError):  # a proxy's page
            refusal = {}
        self.status: int = response.status_code
        self.detail: str = refusal.get("detail", response.reason_phrase)
        self.rejected: list[dict[str, Any]] = refusal.get("rejected", [])
        wait = response.headers.get("Retry-After", "")
        self.retry_after_s: int = int(wait) if wait.isdecimal() else 0
        super().__init__(f"{self.status}: {self.detail}")


class Connection:
    """`key` is a key or a token, or a function that gives the current one. `options` go to `httpx.Client`."""

    def __init__(self, url: str, key: str | Callable[[], str] | None = None, **options: Any) -> None:
        self._key = key
        options.setdefault("timeout", 30)
        self._http = httpx.Client(base_url=url, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _call(
        self, method: str, path: str, *ids: str | int, query: Mapping[str, Any] | None = None,
        body: object = None, if_match: int | None = None,
    ) -> Any:  # fmt: skip
        headers = {} if if_match is None else {"If-Match": f'"{if_match}"'}
        if key := self._key() if callable(self._key) else self._key:
            headers["Authorization"] = f"Bearer {key.strip()}"
        # An id of dots alone would be taken for a step in the path.
        path = path.format(*(quote(str(each), safe="").replace(".", "%2E") for each in ids))
        parameters = {
            name: json.dumps(value) if isinstance(value, Mapping) else value
            for name, value in (query or {}).items()
            if value is not None
        }
        response = self._http.request(method, path, params=parameters, json=body, headers=headers)
        if not response.is_success:
            raise ApiError(response)
        return response.json()
