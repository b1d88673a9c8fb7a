"""Connects to S3. Credentials, region and endpoint come from the usual AWS_* variables and files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from memesift.schema.errors import BadInputError, MemesiftError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

AT_ONCE = 16
"""How many requests one process may have under way."""

# botocore's defaults would hold a verdict for minutes when the server is away.
_CONNECTION = {
    "connect_timeout": 3,
    "read_timeout": 15,
    "retries": {"mode": "standard", "total_max_attempts": 2},
    "max_pool_connections": AT_ONCE,
}


def filesystem(url: str) -> tuple["AbstractFileSystem", str]:
    """Returns the file system and the URL's path in it. Listings are not cached, as other machines write too."""
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise BadInputError("An s3:// URL needs the extra `s3`. In a clone: pip install '.[s3]'") from None
    files = S3FileSystem(use_listings_cache=False, config_kwargs=_CONNECTION)
    files.retries = 2
    return files, url.partition("://")[2].rstrip("/")


@contextmanager
def translate_errors(url: str, kind: type[MemesiftError]) -> Iterator[None]:
    """Raises a `kind` for any failure of S3 but a missing file. `url` names the place in the message."""
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError, ConnectionError, HTTPClientError, NoCredentialsError
    from s3fs.core import S3_RETRYABLE_ERRORS

    try:
        yield
    except FileNotFoundError as error:
        if getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") != "NoSuchBucket":
            raise
        raise kind(f"{url} cannot be used: its bucket does not exist. Create it, or check its name.") from error
    except NoCredentialsError as error:
        raise kind(f"{url} needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.") from error
    except PermissionError as error:
        raise kind(f"{url} refuses these credentials: {str(error).rstrip('.')}.") from error
    except (ConnectionError, HTTPClientError, TimeoutError) as error:
        raise kind(f"{url} cannot be reached. Check the network, and AWS_ENDPOINT_URL.") from error
    except (BotoCoreError, OSError, ClientError, *S3_RETRYABLE_ERRORS) as error:  # a reply cut short is among these
        raise kind(f"{url} cannot be used: {error}") from error
