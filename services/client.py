"""How the commands call a running system's API."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Self
from urllib.parse import quote

import httpx

from ..streams.config.settings import Settings
from ..streams.errors import OperatorError
from .local.roles import local_url

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_RETRIED = (408, 429, 502, 503, 504)
_EXPLAIN_AFTER_S = 20
_ASK_EVERY_S = 0.05  # about a mark; each answer takes several calls to Kafka

Say = Callable[[str], object]


class Backoff:
    """Sleeps between tries, says after a while what it is waiting for, and gives up at `limit_s`."""

    def __init__(self, limit_s: float, say: Say) -> None:
        self._limit_s, self._say = limit_s, say
        self._since, self._explained = time.monotonic(), False

    def wait(self, why: str | Callable[[], str], at_least_s: float = 0) -> None:
        """A reason that is costly to find may be a function, which is called only if it is shown."""
        reason = why if callable(why) else lambda: why
        waited = time.monotonic() - self._since
        if not self._limit_s:
            raise OperatorError(reason())
        if waited + at_least_s >= self._limit_s:
            raise OperatorError(f"Gave up after {waited:.0f} s (--patience). {reason()} Then import again.")
        if waited + at_least_s >= _EXPLAIN_AFTER_S and not self._explained:
            self._explained = True
            self._say(f"Still waiting. {reason()}")
        time.sleep(max(at_least_s, min(waited / 8, 1), 0.02))


class ApiClient:
    """Calls `url`, or else this machine's API, with the settings' key. Waits `patience_s` for a busy one."""

    def __init__(
        self, settings: Settings, url: str | None = None, patience_s: float = 0, say: Say = print
    ) -> None:
        url = url or local_url(settings.host, settings.port)
        key = next(filter(None, (settings.api_key, *settings.admin_keys)), None)
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.patience_s, self._say = patience_s, say
        self._has_answered = False
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {key.get_secret_value().strip()}"} if key else {},
                timeout=httpx.Timeout(60, connect=5),
                trust_env=httpx.URL(self.url).host not in _LOOPBACK,  # no proxy could reach this machine
            )
        except httpx.InvalidURL as error:
            raise OperatorError(f"--url is {url!r}, which is no URL: {error}") from None
        except UnicodeEncodeError:
            raise OperatorError("NEXTREEL_API_KEY may hold only ASCII characters.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def backoff(self) -> Backoff:
        return Backoff(self.patience_s, self._say)

    def status(self) -> dict[str, Any]:
        status = self.call("GET", "/v1/status", allowed=(404,))
        if "mark" not in status:
            raise self._is_not_nextreel()
        return status

    def progress(self, mark: str, *, passive: bool = True) -> tuple[str | None, str]:
        """The stage that has yet to pass the mark, if any, and the mark to ask with next.

        Unless it is `passive`, the call also outdates the replica's cached lists.
        """
        answer = self.call("GET", "/v1/status", params={"mark": mark, "passive": passive})
        return answer["awaits"], answer["mark"]

    def wait_for(self, mark: str, *, only_intake: bool = False) -> None:
        """Wait until lookups reflect every record before the mark, or only until intake has read them."""
        backoff = self.backoff()
        while True:
            awaited, mark = self.progress(mark, passive=only_intake)
            if awaited is None or (only_intake and awaited != "intake"):
                return
            backoff.wait("Lookups lack rows that Kafka has. Check the processors.", _ASK_EVERY_S)

    def post(self, path: str, records: Sequence[bytes]) -> list[tuple[int, str]]:
        """Send the records. Returns the index of each one that was refused, with the reason."""
        body, headers = b"[%b]" % b",".join(records), {"Content-Type": "application/json"}
        answer = self.call("POST", path, allowed=(400, 413), content=body, headers=headers)
        if "rejected" in answer:
            return [(each["index"], each["reason"]) for each in answer["rejected"]]
        if len(records) == 1:
            return [(0, f"the server answered: {answer.get('detail')}")]
        if answer["status_code"] != 413:
            raise OperatorError(f"{self.url}{path} refused a whole batch: {answer.get('detail')}")
        half = len(records) // 2  # a proxy may take less than the API does
        return self.post(path, records[:half]) + [
            (half + index, reason) for index, reason in self.post(path, records[half:])
        ]

    def durations(self, video_ids: Sequence[str]) -> dict[str, float | None]:
        """The lengths of those of the videos that are in the catalogue."""
        return self.call("POST", "/v1/durations", json={"video_ids": video_ids})

    def video(self, video_id: str) -> dict[str, Any] | None:
        return self._found("videos", video_id)

    def viewer(self, user_id: str) -> dict[str, Any] | None:
        return self._found("users", user_id)

    def _found(self, kind: str, name: str) -> dict[str, Any] | None:
        # An id of dots alone would be taken for a step in the path.
        answer = self.call("GET", f"/v1/{kind}/{quote(name, safe='').replace('.', '%2E')}", allowed=(404,))
        return None if answer.get("status_code") == 404 else answer

    def call(self, method: str, path: str, allowed: Sequence[int] = (), **options: Any) -> Any:
        """Retries while the system is down or busy. Records carry their times, so a repeat is harmless."""
        backoff = self.backoff()
        while True:
            try:
                response = self._http.request(method, path, **options)
            except httpx.RequestError as error:
                why = f"{self.url} does not answer ({type(error).__name__})."
                if not self._has_answered:
                    raise OperatorError(
                        f"{why} Start `nextreel up`, or give its address with --url."
                    ) from None
                backoff.wait(f"{why} Check that the API runs.")
                continue
            self._has_answered = True
            code = response.status_code
            try:
                answer: Any = response.json()
                answer = answer if response.is_success and type(answer) is list else dict(answer)
            except (ValueError, TypeError):
                if code < 400:
                    raise self._is_not_nextreel() from None
                answer = {"detail": response.reason_phrase}
            if response.is_success:
                return answer
            if code in allowed:
                return answer | {"status_code": code}
            why = f"{self.url}{path} answered {code}: {answer.get('detail')}"
            if code in (401, 403):
                raise OperatorError(f"{why} Set NEXTREEL_API_KEY to a key that has this right.")
            if code not in _RETRIED:
                raise OperatorError(why)
            retry_after = response.headers.get("Retry-After", "")
            backoff.wait(why, float(retry_after) if retry_after.isdecimal() else 0)

    def _is_not_nextreel(self) -> OperatorError:
        return OperatorError(f"{self.url} answers, but not as nextreel's API does. Check --url.")
