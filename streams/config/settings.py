"""Settings: `NEXTREEL_*` environment variables, over the TOML file that `NEXTREEL_CONFIG` names."""

import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from ...models.schema.ratings import Scale
from ...models.schema.videos import ACTIVE_VIDEOS
from ..errors import OperatorError


def _items(value: Any) -> Any:
    """Splits text at its commas. Items that hold a comma themselves come as a JSON list."""
    if type(value) is not str:
        return value
    if value.startswith('["'):
        return json.loads(value)
    return [part.strip() for part in value.split(",") if part.strip()]


_AT_COMMAS = BeforeValidator(_items)
CommaList = Annotated[list[str], NoDecode, _AT_COMMAS]
Keys = Annotated[list[SecretStr], NoDecode, _AT_COMMAS]
Table = dict[str, Any]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NEXTREEL_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    kafka_brokers: CommaList = []
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    kafka_sasl_mechanism: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN", "OAUTHBEARER"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_oauth_token_url: str | None = None  # `kafka_username` and `kafka_password` are the client's
    kafka_oauth_token_file: Path | None = None
    kafka_oauth_scope: str | None = None
    kafka_oauth_extensions: dict[str, str] = {}
    kafka_compression: Literal["snappy", "gzip", "lz4", "zstd", "none"] = "snappy"
    kafka_replication_factor: int | None = Field(None, ge=1)
    schema_registry_url: str | None = None
    schema_registry_username: str | None = None
    schema_registry_password: SecretStr | None = None
    schema_registry_ca_file: Path | None = None
    redis_url: SecretStr | None = None
    namespace: str = Field("nextreel", pattern=r"^[A-Za-z0-9_.-]{1,200}$")
    partitions: int = Field(12, ge=1, le=1024)
    topics: dict[str, str] = {}  # other names, such as {"playback": "player-events"}
    data_dir: Path = platformdirs.user_data_path("nextreel")
    storage_url: str | None = None  # snapshots and previews; a folder in `data_dir` when unset

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    health_port: int | None = Field(None, ge=1, le=65535)  # probes and metrics of the other roles
    api_key: SecretStr | None = None
    admin_keys: Keys = []  # more of them, for changing `api_key` without a gap
    read_keys: Keys = []
    write_keys: Keys = []
    token_keys: Keys = []  # these may only mint viewers' tokens
    editor_keys: Keys = []  # these may only change scenarios and experiments

    cache_s: float = Field(300, ge=0, le=1800)  # how long a list is repeated; 0 turns the response cache off
    cache_mb: int = Field(256, ge=0)  # the most that one replica's cached lists take in Redis

    web_viewers: CommaList = []  # the web app offers these first, and opens on the first

    log_format: Literal["text", "json"] = "text"

    media_roots: CommaList = []
    upload_folder: str | None = None  # for files sent to the API: a folder or s3 URL under `media_roots`
    encoder: str = "siglip"
    cut_rule: Literal["adaptive", "histogram"] = "adaptive"
    decode_time_limit_s: float = Field(180, gt=0)
    storage_patience_s: float = Field(90, ge=0)  # how long an analysis stays pending while storage is down

    rating_scale: Scale = "linear"
    active_videos: int = Field(ACTIVE_VIDEOS, ge=10)  # the most that a process holds in memory
    viewer_retention_days: float = Field(730, gt=0)
    snapshot_every_s: float = Field(60, gt=0)
    backup_every_s: float = Field(86400, gt=0)

    # Each table is checked by the part that reads it.
    ranking: Table = {}
    lists: Table = {}
    scenarios: dict[str, Table] = {}
    experiments: dict[str, Table] = {}
    inputs: list[Table] = []

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _settings_file())


def _settings_file() -> Table:
    if not (path := os.environ.get("NEXTREEL_CONFIG")):
        return {}
    if not Path(path).is_file():
        raise OperatorError(f"NEXTREEL_CONFIG names {path}, which is not a file.")
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))  # Windows editors add a byte-order mark
    except UnicodeDecodeError:
        raise OperatorError(f"The settings file {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise OperatorError(f"The settings file {path} cannot be read as TOML: {error}") from None


def load_settings(**overrides: Any) -> Settings:
    """The settings, with the command line's options (those that are not None) on top."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        # Values are left out, because one may be a secret.
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise OperatorError(f"A setting is wrong. {'; '.join(faults)}. See docs/settings.md.") from None
    except ValueError as error:
        raise OperatorError(f"The settings cannot be read: {error}") from None
