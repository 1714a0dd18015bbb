"""The HTTP client under the SDKs' batch calls. It labels new jobs, and keeps files of results readable."""

import json
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2

LABEL = "ipd_env_job"
_CONNECT_SECONDS = 10
_MOST_REDIRECTS = 5
_CREATING = ("/batches", ":batchGenerateContent")
_DOWNLOADING = ("/content", "/results", ":download")


@dataclass
class Creation:
    token: str
    may_have_arrived: bool = False
    """Whether the request that creates the job went out. Uploading its file costs nothing."""


current_creation: ContextVar[Creation] = ContextVar("current_creation")


class BatchHttp(httpx2.AsyncClient):
    def __init__(self) -> None:
        super().__init__(timeout=httpx2.Timeout(24 * 3600, connect=_CONNECT_SECONDS))  # callers set deadlines

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "POST" and request.url.path.endswith(_CREATING):
            return await self._create(request, current_creation.get(), options)
        if request.method == "GET" and request.url.path.endswith(_DOWNLOADING):
            return await self._download(request, {**options, "stream": False, "follow_redirects": False})
        return await super().send(request, **options)

    async def _download(self, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        """Google redirects every download, and wants the key again. Another server must not see it."""
        response = await super().send(request, **options)
        for _ in range(_MOST_REDIRECTS):
            if not (onward := response.next_request):
                break
            if (onward.url.scheme, onward.url.netloc) != (request.url.scheme, request.url.netloc):
                onward = httpx2.Request("GET", onward.url, extensions=request.extensions)
            response = await super().send(onward, **options)
        if not response.is_success:
            return response
        return httpx2.Response(200, content=_plain_lines(response.content), request=request)

    async def _create(
        self, request: httpx2.Request, creation: Creation, options: dict[str, Any]
    ) -> httpx2.Response:
        creation.may_have_arrived = True
        try:
            response = await super().send(_labelled(request, creation.token), **options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            creation.may_have_arrived = False
            raise
        if response.is_client_error and response.status_code != httpx2.codes.REQUEST_TIMEOUT:
            creation.may_have_arrived = False
        return response


def _labelled(request: httpx2.Request, token: str) -> httpx2.Request:
    """pydantic-ai has no option for a job's label, by which we find one whose id never reached us."""
    if request.url.path.endswith("/messages/batches"):  # Anthropic's jobs have none
        return request
    body = json.loads(request.content)
    if "batch" in body:
        body["batch"]["displayName"] = f"{LABEL}-{token}"
    else:
        body["metadata"] = {LABEL: token}
    headers = [(name, value) for name, value in request.headers.multi_items() if name != "content-length"]
    return httpx2.Request("POST", request.url, headers=headers, json=body, extensions=request.extensions)


def _plain_lines(content: bytes) -> bytes:
    """JSON lines in ASCII. For one blank line, line separator or half emoji, pydantic-ai refuses all."""
    lines = []
    for line in filter(bytes.strip, content.split(b"\n")):
        text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        lines.append(json.dumps(json.loads(whole)).encode() + b"\n")
    return b"".join(lines)
