"""Settings come from flags, then MEMESIFT_* variables, then `memesift.toml` in the home."""

import base64
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    Field,
    HttpUrl,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, TomlConfigSettingsSource

from memesift.schema import limits
from memesift.schema.card import Precision
from memesift.schema.early_exit import Shortcut
from memesift.schema.errors import BadInputError, explain
from memesift.schema.meme import ReadText

FILE_NAME = "memesift.toml"
_FORMAT = 1
_SECRET_HINT = "such as this prints: echo whsec_$(openssl rand -base64 32)"
_HOW_TO_APPEAL = "If you think that this is a mistake, you can appeal, and a moderator will review your post."

Score = Annotated[float, Field(ge=0, le=1)]


def _default_home() -> Path:
    return Path(os.environ.get("MEMESIFT_HOME") or user_data_path("memesift")).expanduser()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEMESIFT_", env_ignore_empty=True, frozen=True)

    format: PositiveInt = _FORMAT
    home: Path = Field(default_factory=_default_home)
    database_url: SecretStr | None = None
    storage_url: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto"] | Precision = "auto"
    early_exit: bool | Shortcut = True
    allow_pickle: bool = False
    allow_moved_scores: bool = False
    starter: str = "shipped"
    """`shipped`, `none`, or the path of a folder that holds a starter."""

    base_rate: float | None = Field(None, gt=0, lt=1)
    review_threshold: Score | None = None
    block_threshold: Score | Literal["never"] | None = None
    reviews_per_day: NonNegativeInt | None = None
    memes_per_day: PositiveInt | None = None
    review_no_text: bool = False
    read_text: ReadText = "missing"

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    grpc_port: int = Field(50051, ge=0, le=65535)
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    log_format: Literal["auto", "json", "text"] = "auto"
    body_timeout: PositiveInt = 60
    workers: PositiveInt = 1
    threads: PositiveInt | None = None
    batch_size: int = Field(16, ge=1, le=limits.BATCH_ITEMS)
    queue_size: int = Field(256, ge=limits.BATCH_ITEMS)
    load_timeout: PositiveInt = 300
    batch_timeout: PositiveInt = 600

    candidate_high: float = Field(0.995, ge=0.5, le=1)
    candidate_low: float = Field(0.005, ge=0, le=0.5)
    max_candidates: NonNegativeInt = 20_000
    max_flagged: NonNegativeInt = 20_000
    max_sampled: NonNegativeInt = 5_000
    sample_rate: float = Field(0.1, ge=0, le=1)
    second_opinion_share: float = Field(0, ge=0, le=1)
    keep_days: float = Field(7, gt=0, le=3650)
    retention_days: float = Field(30, gt=0, le=36500)
    blocked_retention_days: float = Field(180, gt=0, le=36500)
    max_disk_gb: float = Field(50, gt=0)

    held_back_share: float = Field(0.25, gt=0, le=0.5)
    gate_least: int = Field(12, ge=2)
    harmless_sentences: Path | None = None
    require_approval: bool = False

    policy: Path | None = None
    how_to_appeal: str = Field(_HOW_TO_APPEAL, min_length=1, max_length=limits.NOTE_CHARACTERS)
    webhook_url: HttpUrl | None = None
    webhook_secret: SecretStr | None = None

    judge_url: str | None = None
    judge_model: str | None = None
    judge_key: SecretStr | None = None
    judge_per_day: NonNegativeInt = 1000

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Reads the settings, and raises `BadInputError` if one is invalid. A flag that is None is ignored."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            raise BadInputError(f"Check the MEMESIFT_* variables and {FILE_NAME}: {explain(error)}") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise BadInputError(f"{_default_home() / FILE_NAME} is not valid TOML: {error}") from None

    def as_environment(self) -> dict[str, str]:
        """Returns the environment variables that give another process these settings."""
        return {
            f"MEMESIFT_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            for name, value in self
            if value is not None
        }

    def embedded_in(self, folder: Path) -> Self:
        """Returns these settings for a home whose database and files are all in `folder`."""
        return self.model_copy(update={"home": folder, "database_url": None, "storage_url": None})

    @field_validator("format")
    @classmethod
    def _check_format(cls, version: int) -> int:
        if version > _FORMAT:
            raise ValueError("these settings are for a newer memesift. Upgrade memesift to read them")
        return version

    @field_validator("home", "harmless_sentences", "policy", "tls_certificate", "tls_key")
    @classmethod
    def _resolve_path(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("starter")
    @classmethod
    def _resolve_starter(cls, starter: str) -> str:
        return starter.lower() if starter.lower() in ("shipped", "none") else str(Path(starter).expanduser().resolve())

    @field_validator("database_url")
    @classmethod
    def _normalise_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        if not (found := re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?://(.*)", url.get_secret_value().strip(), re.I)):
            raise ValueError("it must be like postgresql://USER:PASSWORD@HOST/DATABASE. For SQLite, leave it unset")
        return SecretStr(f"postgresql://{found[1]}")

    @field_validator("storage_url")
    @classmethod
    def _normalise_storage_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not (found := re.fullmatch(r"s3://([\w.-]+(?:/[^/]+)*)/*", url.strip(), re.I)):
            raise ValueError("it must be like s3://BUCKET/PREFIX. A server other than AWS goes in AWS_ENDPOINT_URL")
        return f"s3://{found[1]}"

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret_length(cls, secret: SecretStr | None) -> SecretStr | None:
        digits = secret.get_secret_value().removeprefix("whsec_").rstrip("=") if secret else ""
        with suppress(ValueError):
            if secret is None or len(base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)) >= 24:
                return secret
        raise ValueError(f"it must be 24 or more bytes in base64, {_SECRET_HINT}")

    @field_validator("judge_url")
    @classmethod
    def _normalise_judge_url(cls, url: str | None) -> str | None:
        if not (url := url and url.strip()):
            return None
        try:
            parts = HttpUrl(url)
        except ValidationError:
            raise ValueError("it must be an OpenAI-compatible base URL, like http://localhost:11434/v1") from None
        if parts.username or parts.password or parts.query is not None or parts.fragment is not None:
            raise ValueError("it must have no user, password, query or fragment. A key goes in judge_key")
        return str(parts).rstrip("/").removesuffix("/chat/completions")

    @field_validator("judge_model")
    @classmethod
    def _strip_judge_model(cls, model: str | None) -> str | None:
        return (model or "").strip() or None

    @field_validator("judge_key")
    @classmethod
    def _check_judge_key(cls, secret: SecretStr | None) -> SecretStr | None:
        key = secret.get_secret_value().strip() if secret else ""
        if not re.fullmatch(r"[!-~]*", key):
            raise ValueError("it must be the key alone, in ASCII and with no spaces")
        return SecretStr(key) if key else None

    @model_validator(mode="after")
    def _judge_needs_model(self) -> Self:
        if self.judge_url and not self.judge_model:
            raise ValueError("judge_url needs judge_model, the name that the server has for a vision-language model")
        return self

    @model_validator(mode="after")
    def _storage_needs_database(self) -> Self:
        if self.storage_url and not self.database_url:
            raise ValueError("storage_url needs database_url, as replicas must share the rows that name the files")
        return self

    @model_validator(mode="after")
    def _webhook_needs_secret(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise ValueError(f"webhook_url needs webhook_secret, {_SECRET_HINT}")
        return self

    @model_validator(mode="after")
    def _thresholds_agree(self) -> Self:
        if self.reviews_per_day is not None and self.memes_per_day is None:
            raise ValueError("reviews_per_day needs memes_per_day, your traffic, to make a threshold of")
        if self.reviews_per_day is not None and self.review_threshold is not None:
            raise ValueError("reviews_per_day and review_threshold both set the review threshold; keep one")
        if isinstance(self.block_threshold, float) and (self.review_threshold or 0) > self.block_threshold:
            raise ValueError("review_threshold must not be above block_threshold")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        home = Path(init_settings().get("home") or _default_home())
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls, home / FILE_NAME)
