"""Bounds on what comes before and between HTTP requests, for which uvicorn would wait and buffer without end."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from memesift.schema import limits


def bounded_connection(seconds: float) -> type[asyncio.Protocol]:
    """A connection is cut if it goes `seconds` with no request in hand, or if its headers do not end."""

    class Connection(HttpToolsProtocol):
        _deadline: asyncio.TimerHandle
        _heading = 0  # bytes since the last of a body, or the end of any headers

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._deadline = self.loop.call_later(seconds, transport.abort)

        def connection_lost(self, exc: Exception | None) -> None:
            self._deadline.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            self._heading += len(data)
            super().data_received(data)
            if self._heading > limits.HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response(f"The headers are larger than {limits.HEADER_BYTES // 1024} KB.")

        def on_headers_complete(self) -> None:
            self._heading = 0
            self._deadline.cancel()
            super().on_headers_complete()

        def on_body(self, body: bytes) -> None:
            self._heading = 0
            super().on_body(body)

        def on_response_complete(self) -> None:
            """The time also covers reading the reply, and the rest of a refused body, which is thrown away."""
            if not self.pipeline:
                self._deadline = self.loop.call_later(seconds, self.transport.abort)
            super().on_response_complete()

    return Connection
