"""Limits idle time and header size on HTTP connections, both of which uvicorn leaves unbounded."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from memesift.schema import limits

_TOO_LARGE = f"The headers are larger than {limits.HEADER_BYTES // 1024} KB."


def connection_class(seconds: float) -> type[asyncio.Protocol]:
    """Returns a protocol that closes a connection after `seconds` without a request, or if its headers are too big."""

    class Connection(HttpToolsProtocol):
        _deadline: asyncio.TimerHandle
        _header_bytes = 0  # received since the last body chunk or the last complete headers
        _is_too_large = False

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._deadline = self.loop.call_later(seconds, transport.abort)

        def connection_lost(self, exc: Exception | None) -> None:
            self._deadline.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            self._header_bytes += len(data)
            super().data_received(data)
            if self._header_bytes > limits.HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response(_TOO_LARGE)

        def send_400_response(self, msg: str) -> None:
            super().send_400_response(_TOO_LARGE if self._is_too_large else msg)

        def on_headers_complete(self) -> None:
            """Measures the parsed headers, because the bytes received so far may include some of the body."""
            size = len(self.url) + sum(len(name) + len(value) + len(": \r\n") for name, value in self.headers)
            if size > limits.HEADER_BYTES:
                self._is_too_large = True
                raise ValueError(_TOO_LARGE)  # this stops the parser, and uvicorn then answers 400
            self._header_bytes = 0
            self._deadline.cancel()
            super().on_headers_complete()

        def on_body(self, body: bytes) -> None:
            self._header_bytes = 0
            super().on_body(body)

        def on_response_complete(self) -> None:
            """Restarts the deadline, which also covers reading the reply and discarding the rest of a refused body."""
            if not self.pipeline:
                self._deadline = self.loop.call_later(seconds, self.transport.abort)
            super().on_response_complete()

    return Connection
