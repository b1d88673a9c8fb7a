"""Keeps other sites' pages out. A browser can reach loopback, and sends cookies unasked."""

import hmac
import ipaddress
import re

from starlette.requests import Request

from memesift.schema.errors import ForbiddenError
from memesift.store.keys import digest

_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d*)?")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_host(request: Request, own_name: str) -> None:
    """A site can point its name at 127.0.0.1. Its pages then count as ours, and only `Host` gives them away."""
    if (header := request.headers.get("host")) is None:  # a browser always sends it
        return
    parts = _HOST.fullmatch(header.lower())
    host = parts["ipv6"] or parts["name"] if parts else ""
    if not (is_loopback(host) or host in (own_name.lower(), request.scope["server"][0])):
        raise ForbiddenError(
            "While there is no key, the `Host` header must be localhost or a loopback address. "
            "To use another name, make a key with: memesift keys create NAME"
        )


def check_origin(request: Request) -> None:
    """`Sec-Fetch-Site` comes first, as it stays true behind a proxy that rewrites `Host`."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        ours = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not ours:
        raise ForbiddenError("Another site's page may not use this service.")


def follows_a_link(request: Request) -> bool:
    return request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"


def cookie_name(request: Request) -> str:
    """A host's cookies go to all its ports, and two homes may serve side by side."""
    return f"memesift_session_{request.scope['server'][1]}"


def csrf_token(session: str) -> str:
    return digest(f"csrf:{session}")


def check_csrf_token(request: Request, session: str) -> None:
    sent = request.headers.get("x-csrf-token", "")
    if request.method != "GET" and not hmac.compare_digest(sent.encode(), csrf_token(session).encode()):
        raise ForbiddenError("The request lacks this session's CSRF token. Load the page again.")
