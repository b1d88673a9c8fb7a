"""Loads the certificate and key that both HTTP and gRPC use."""

import ssl
from typing import NamedTuple, NoReturn

import grpc

from memesift.schema.errors import BadInputError
from memesift.schema.settings import Settings


class Tls(NamedTuple):
    http: ssl.SSLContext
    grpc: grpc.ServerCredentials


def load_tls(settings: Settings) -> Tls | None:
    certificate, key = settings.tls_certificate, settings.tls_key
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise BadInputError("TLS needs both tls_certificate and tls_key. They may name the same file.")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
        context.load_cert_chain(certificate, key, password=_refuse_password)
    except ssl.SSLError:
        raise BadInputError(f"{certificate} and {key} are not a PEM certificate and its private key.") from None
    except OSError as error:
        raise BadInputError(f"{error.filename} cannot be read: {error.strerror}. Check the TLS settings.") from None
    return Tls(context, credentials)


def _refuse_password() -> NoReturn:
    raise BadInputError("tls_key is encrypted. Give one that needs no password.")
