"""Who is calling: a key's holder, a viewer with a token or, where no key is set, anyone on this machine."""

import base64
import hashlib
import hmac
import math
import secrets
import time
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal, get_args

import jwt
import msgspec
from msgspec import Meta, Struct
from pydantic import SecretStr

from ....models.lists import Clauses, Filter, clauses_of
from ....models.lists.query import Territory, TextId
from ....models.lists.scenarios import ScenarioName
from ....streams.config.settings import Settings
from ....streams.errors import OperatorError
from .responses import Refused

Right = Literal["read", "write", "mint tokens", "edit rules", "admin"]

MAX_TOKEN_LENGTH = 6000  # proxies commonly refuse a header over 8 kB
VIEWER_BUDGET, VIEWER_WINDOW_S = 1000, 10  # the cost that one viewer's tokens may spend, and in what time
_SIGNATURE_PERIOD_S = 3600


class Grant(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What a token allows: to act as this viewer, under this filter, scenario and territory."""

    user_id: TextId | int
    filter: Filter | None = None
    scenario: ScenarioName | None = None
    territory: Territory | None = None
    ttl_s: Annotated[int, Meta(ge=1, le=86400)] = 900


class Caller(Struct, frozen=True):
    client: bytes | str = b""  # who shares the API with the others: a key's digest, or a token's viewer
    rights: frozenset[Right] = frozenset()
    # The rest is a token's scope.
    user_id: str | None = None
    bounds: Clauses = ()
    scenario: str | None = None
    territory: str | None = None
    expires: float = math.inf


_ALL_RIGHTS: frozenset[Right] = frozenset(get_args(Right))
_LOCAL_CALLER = Caller(b"", _ALL_RIGHTS)


class Access:
    def __init__(self, settings: Settings) -> None:
        holders: dict[Right, list[bytes]] = {
            "admin": _key_bytes([settings.api_key, *settings.admin_keys]),
            "read": _key_bytes(settings.read_keys),
            "write": _key_bytes(settings.write_keys),
            "mint tokens": _key_bytes(settings.token_keys),
            "edit rules": _key_bytes(settings.editor_keys),
        }
        keys = [key for held in holders.values() for key in held]
        self.keyed = bool(keys)
        # Found by digest, so that the time taken says nothing of a key.
        self._callers: dict[bytes, Caller] = {}
        for key in keys:
            rights: frozenset[Right] = frozenset(right for right, held in holders.items() if key in held)
            self._callers[_digest(key)] = Caller(_digest(key), _ALL_RIGHTS if "admin" in rights else rights)
        self._token_keys = [_signing_key(key) for key in holders["admin"] or holders["mint tokens"]]
        self._url_secret = hmac.digest(
            keys[0] if keys else secrets.token_bytes(), b"nextreel previews", "sha256"
        )
        self._token_holder = lru_cache(maxsize=4096)(self._read_token)
        self._window, self._spent = 0, Counter[str]()

    def caller(self, authorization: str | None) -> Caller:
        if not self.keyed:
            return _LOCAL_CALLER
        scheme, _, credential = (authorization or "").encode(errors="surrogateescape").partition(b" ")
        if scheme.lower() != b"bearer":
            raise Refused(401, "Send a key or a token as `Authorization: Bearer ...`.")
        credential = credential.strip()
        if holder := self._callers.get(_digest(credential)):
            return holder
        holder = self._token_holder(credential)
        if time.time() >= holder.expires:
            raise Refused(401, "The token has expired.")
        return holder

    def charge(self, caller: Caller, cost: int) -> None:
        """Takes the cost from the budget of a token's viewer. Keys have no budget."""
        if caller.user_id is None:
            return
        window, elapsed_s = divmod(time.time(), VIEWER_WINDOW_S)
        if window != self._window:
            self._window, self._spent = window, Counter()
        if self._spent[caller.user_id] + cost > VIEWER_BUDGET:
            raise Refused(
                429,
                f"One viewer's calls may cost {VIEWER_BUDGET:,} units in {VIEWER_WINDOW_S} seconds.",
                retry_after_s=math.ceil(VIEWER_WINDOW_S - elapsed_s),
            )
        self._spent[caller.user_id] += cost

    def issue(self, grant: Grant) -> tuple[str, int]:
        """A token, and when it expires."""
        if not self._token_keys:
            raise Refused(409, "Tokens are signed with the admin key. Set NEXTREEL_API_KEY.")
        expires = math.ceil(time.time() + grant.ttl_s)
        token = jwt.encode(
            {"exp": expires, "grant": msgspec.to_builtins(grant)}, self._token_keys[0], "HS256"
        )
        if len(token) > MAX_TOKEN_LENGTH:
            raise Refused(400, "`filter` is too long for a token. Put it in a scenario, and name that.")
        return token, expires

    def signed_query(self, subject: str) -> str:
        """An <img> or a <video> cannot send a key, so its URL is signed instead, for one to two hours."""
        return f"?signature={self.signature(subject)}" if self.keyed else ""

    def require_signature(
        self, subject: str, signature: str, authorization: str | None, right: Right
    ) -> None:
        """A key with this right will also do."""
        if not self.is_signed(subject, signature) and right not in self.caller(authorization).rights:
            raise Refused(403, f"This needs its signed URL, or a key with the right to {right}.")

    def is_signed(self, subject: str, signature: str) -> bool:
        return any(
            hmac.compare_digest(signature.encode(), self.signature(subject, ago).encode())
            for ago in (0, 1, -1)  # -1: another replica's clock may be ahead
        )

    def signature(self, subject: str, periods_ago: int = 0) -> str:
        """Where no key is set, it holds only in this process."""
        period = int(time.time() / _SIGNATURE_PERIOD_S) - periods_ago
        return hmac.digest(self._url_secret, f"{period}/{subject}".encode(), "sha256")[:16].hex()

    def _read_token(self, token: bytes) -> Caller:
        for key in self._token_keys if len(token) <= MAX_TOKEN_LENGTH else ():
            try:
                # Expiry is checked on each call, because this answer is cached.
                claims = jwt.decode(token, key, ["HS256"], options={"verify_exp": False})
            except jwt.InvalidTokenError:
                continue
            grant = msgspec.convert(claims["grant"], Grant)
            territory = grant.territory and grant.territory.upper()
            bounds = clauses_of(grant.filter)
            user_id = str(grant.user_id)
            return Caller(user_id, frozenset(), user_id, bounds, grant.scenario, territory, claims["exp"])
        raise Refused(401, "The key or token is not valid.")


def _key_bytes(keys: Iterable[SecretStr | None]) -> list[bytes]:
    # A secret read from a file often ends in a newline.
    texts = [key.get_secret_value().strip() for key in keys if key is not None]
    if not all(texts):
        raise OperatorError("An API key is blank. Set it to a long random text, or remove the setting.")
    return [text.encode() for text in texts]


def _signing_key(key: bytes) -> jwt.PyJWK:
    secret = hmac.digest(key, b"nextreel tokens", "sha256")
    return jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(secret).decode().rstrip("=")}, "HS256")


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
