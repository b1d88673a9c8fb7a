"""The image's health check: exits with 0 if the service in this container can score now."""

import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from memesift.schema.settings import Settings

_PATIENCE = 5  # seconds


def connect(settings: Settings) -> HTTPConnection:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    if not settings.tls_certificate:
        return HTTPConnection(host, settings.port, timeout=_PATIENCE)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # it is for another name, and no secret is sent
    return HTTPSConnection(host, settings.port, timeout=_PATIENCE, context=context)


def main() -> int:
    connection = connect(Settings.load())
    try:
        connection.request("GET", "/readyz")
        response = connection.getresponse()
        print(response.read().decode())  # `docker inspect` shows it
    except (OSError, HTTPException) as error:
        print(f"The service does not answer: {error}")
        return 1
    return 0 if response.status == 200 else 1


if __name__ == "__main__":
    sys.exit(main())
