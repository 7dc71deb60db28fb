"""The few calls that an import makes to a running system."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Self
from urllib.parse import quote

import httpx

from ...streams.errors import OperatorError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PASSING = (408, 429, 502, 503, 504)
_EXPLAIN_AFTER_S = 20


class Patience:
    """Sleeps between tries, says after a while what is awaited, and gives up in the end."""

    def __init__(self, limit_s: float, say: Callable[[str], object]) -> None:
        self._limit_s, self._say = limit_s, say
        self._since, self._explained = time.monotonic(), False

    def wait(self, why: str) -> None:
        waited = time.monotonic() - self._since
        if waited >= self._limit_s:
            raise OperatorError(f"Gave up after {waited:.0f} s (--patience). {why} Then import again.")
        if waited >= _EXPLAIN_AFTER_S and not self._explained:
            self._explained = True
            self._say(f"Still waiting. {why}")
        time.sleep(min(max(waited / 8, 0.02), 1))


class Client:
    def __init__(self, url: str, api_key: str | None, patience: Callable[[], Patience]) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.patience = patience
        self._has_answered = False
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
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

    def status(self) -> dict[str, Any]:
        status = self.call("GET", "/v1/status", allowed=(404,))
        if "mark" not in status:
            raise self._is_not_nextreel()
        return status

    def wait_for(self, mark: str) -> None:
        """Until lookups reflect all that was sent before the mark, whatever has been sent since."""
        patience = self.patience()
        while not (answer := self.call("GET", "/v1/status", params={"mark": mark}))["reached"]:
            mark = answer["mark"]
            patience.wait("Lookups lack rows that Kafka has. Check the processors.")

    def post(self, path: str, records: Sequence[bytes]) -> list[tuple[int, str]]:
        """The index of each record that was refused, and the reason."""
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
        """Of those videos that are in the catalogue."""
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
        """Tries again while the system is down. A repeat is harmless, because every record has its time."""
        patience = self.patience()
        while True:
            try:
                response = self._http.request(method, path, **options)
            except httpx.RequestError as error:
                why = f"{self.url} does not answer ({type(error).__name__})."
                if not self._has_answered:
                    raise OperatorError(
                        f"{why} Start `nextreel up`, or give its address with --url."
                    ) from None
                patience.wait(f"{why} Check that the API runs.")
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
            if code not in _PASSING:
                raise OperatorError(why)
            patience.wait(why)

    def _is_not_nextreel(self) -> OperatorError:
        return OperatorError(f"{self.url} answers, but not as nextreel's API does. Check --url.")
