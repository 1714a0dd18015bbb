"""Posting a request. aiohttp takes a third of the processor time of the SDKs' own client."""

import asyncio
import atexit
import os
import urllib.request
from contextlib import suppress
from functools import cached_property

import aiohttp
import httpx2
from yarl import URL

from ipd_llm_policies._models.exchange import Received, Written, own_headers

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 5
_LONGEST_HEADER = 2**16


class ConnectionFailed(Exception):
    """The server was not reached, or its answer broke off."""


class Connections:
    """One client's open connections. An attempt sets its own deadline, and the gate limits their number."""

    def __init__(self) -> None:
        # The SDKs' client knows every kind of proxy, and which hosts are exempt from it.
        self._has_proxy = bool(urllib.request.getproxies().keys() & {"http", "https", "all"})

    async def post(self, written: Written, received: Received) -> None:
        """Fills `received` as the answer comes, since a stream that breaks off has reported some usage."""
        try:
            await (self._post_by_proxy if self._has_proxy else self._post_directly)(written, received)
        except (aiohttp.ClientError, httpx2.RequestError) as error:
            raise ConnectionFailed(str(error) or type(error).__name__) from None

    async def _post_directly(self, written: Written, received: Received) -> None:
        url = URL(written.url, encoded=True)  # a signature covers the path as it was written
        async with self._session.post(
            url, headers=written.headers, data=written.content, allow_redirects=False
        ) as response:
            received.status, received.headers = response.status, own_headers(response.headers)
            async for chunk in response.content.iter_any():
                received.content += chunk

    async def _post_by_proxy(self, written: Written, received: Received) -> None:
        async with self._proxy_client.stream(
            "POST", written.url, headers=written.headers, content=written.content
        ) as response:
            received.status, received.headers = response.status_code, own_headers(response.headers)
            async for chunk in response.aiter_bytes():
                received.content += chunk

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=httpx2.create_ssl_context()
            ),
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
        )
        atexit.register(_close, session, asyncio.get_running_loop(), os.getpid())
        return session

    @cached_property
    def _proxy_client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        )


def _close(session: aiohttp.ClientSession, loop: asyncio.AbstractEventLoop, process: int) -> None:
    """aiohttp complains of a session that is left open."""
    if process == os.getpid() and loop.is_running():
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(session.close(), loop).result(timeout=1)
