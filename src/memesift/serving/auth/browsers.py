"""Refuses requests from other sites' pages. A browser can reach loopback, and sends cookies automatically."""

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
    """Guards against DNS rebinding, where a site points its name at 127.0.0.1. Only `Host` reveals that."""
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
    """Refuses a cross-site request. It prefers `Sec-Fetch-Site`, which is right even if a proxy rewrites `Host`."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_same_origin = site in ("same-origin", "none")
    else:
        is_same_origin = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not is_same_origin:
        raise ForbiddenError("Another site's page may not use this service.")


def is_page_navigation(request: Request) -> bool:
    return request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"


def cookie_name(request: Request) -> str:
    """Returns a name that includes the port, because services on one host would otherwise share the cookie."""
    return f"memesift_session_{request.scope['server'][1]}"


def csrf_token(session: str) -> str:
    return digest(f"csrf:{session}")


def check_csrf_token(request: Request, session: str) -> None:
    sent = request.headers.get("x-csrf-token", "")
    if request.method != "GET" and not hmac.compare_digest(sent.encode(), csrf_token(session).encode()):
        raise ForbiddenError("The request lacks this session's CSRF token. Load the page again.")
