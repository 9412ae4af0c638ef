"""What a request must pass before it is routed: the token, its origin, and bounds on memory."""

import asyncio
import hmac
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any, ClassVar

from starlette.requests import ClientDisconnect, Request
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from garbf_jobs.service.refusal import RefusedError

MAX_CONNECTIONS = 1_000
_MAX_HEAD_BYTES = 2**16
_BODY_SECONDS = 60
_BODIES_IN_FLIGHT = 4
_LEAST_ROOM = 2**24


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def authorise(request: Request, token: str | None) -> None:
    """Demand the token. With none, keep out the pages of other sites that a local browser has open."""
    headers = request.headers
    if token:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), token.encode()):
            raise RefusedError("Send the token as `Authorization: Bearer TOKEN`.", HTTPStatus.UNAUTHORIZED)
        return
    host = headers.get("host", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name) or headers.get("origin", f"http://{host}") != f"http://{host}":
        raise RefusedError("Requests for or from another site need a server token.", HTTPStatus.FORBIDDEN)


class Intake:
    """Reads bodies, within a limit for each and a limit for all that are being worked on."""

    def __init__(self, max_body_bytes: int) -> None:
        self._largest = max_body_bytes
        self._most = self._room = max(_BODIES_IN_FLIGHT * max_body_bytes, _LEAST_ROOM)

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        self._check(int(request.headers.get("content-length", 0)))
        if BoundedHttp.unread_bytes() > self._most:
            raise RefusedError("Too many answers wait to be read: retry.", HTTPStatus.SERVICE_UNAVAILABLE)
        chunks, size = [], 0
        try:
            try:
                async with asyncio.timeout(_BODY_SECONDS):
                    async for chunk in request.stream():
                        chunks.append(chunk)
                        size += len(chunk)
                        self._room -= len(chunk)
                        self._check(size)
            except (TimeoutError, ClientDisconnect):
                raise RefusedError("The body did not arrive in time.", HTTPStatus.REQUEST_TIMEOUT) from None
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self._room += size

    def _check(self, size: int) -> None:
        if size > self._largest:
            message = f"The body is over max_body_bytes, {self._largest:,}: split the batch."
            raise RefusedError(message, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        if self._room < 0:
            raise RefusedError("Too many bodies are being read: retry.", HTTPStatus.SERVICE_UNAVAILABLE)


class BoundedHttp(HttpToolsProtocol):
    """uvicorn's fast parser, which alone would keep headers and unread answers without limit."""

    _head_bytes = 0
    _unread: ClassVar[dict[asyncio.Transport, asyncio.TimerHandle]] = {}

    @classmethod
    def unread_bytes(cls) -> int:
        return sum(transport.get_write_buffer_size() for transport in cls._unread)

    def pause_writing(self) -> None:
        self._unread[self.transport] = self.loop.call_later(_BODY_SECONDS, self.transport.abort)
        super().pause_writing()

    def resume_writing(self) -> None:
        self._stop_timer()
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: Any) -> None:  # which buffer types depends on the version of uvicorn
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def _stop_timer(self) -> None:
        if timer := self._unread.pop(self.transport, None):
            timer.cancel()
