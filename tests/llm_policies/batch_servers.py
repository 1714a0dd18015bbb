"""A stand-in on 127.0.0.1 for the batch APIs of OpenAI, Anthropic and Google, in their documented formats.

It also answers direct calls, from the same script.
"""

import json
import re
import threading
import time
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes
from urllib.parse import parse_qs, urlsplit

from tests.llm_policies.servers import _FORMATS, MODELS, Call, FakeServer, Raw, Say, _Handler, error

PROVIDERS = ("openai", "anthropic", "google")
CREATING = ("/batches", ":batchGenerateContent")
DOWNLOADING = ("/content", "/results", ":download")
_PAGE = 2  # so that lists have several pages


def by_prompt(call):
    """A script whose answers don't depend on the order of the calls."""
    return ("COOPERATE", "DEFECT")[zlib.crc32(call.prompt.encode()) % 2]


@dataclass
class Fail:
    """An answer for one call in a job: "expired", "cancelled", "missing", or an HTTP status."""

    how: str | int
    message: str = "it failed"


@dataclass
class Job:
    id: str
    provider: str
    requests: dict
    """Bodies by the client's ids."""
    fields: dict
    headers: dict
    created: float = field(default_factory=time.time)
    ending: str = "completed"
    """Or, with no call run, "expired", "cancelled" or "failed"."""
    code: str = "server_error"
    held: bool = False
    looks: int = 0
    answers: dict | None = None


class BatchServer(FakeServer):
    """`on_job(job)` sees each new job before the client does. It may change it, or give a Raw to answer with.

    `intercept(method, path)` may give a Raw in place of any answer. Unless held, a job ends soon.
    """

    def __init__(self, script="COOPERATE", on_job=lambda job: None):
        super().__init__(script)
        self.on_job, self.intercept = on_job, lambda method, path: None
        self.jobs, self.batched, self.files = [], [], {}
        self._files_lock = threading.RLock()
        self._server.RequestHandlerClass, self._server.answer = _BatchHandler, self._route

    @property
    def sizes(self):
        return [len(job.requests) for job in self.jobs]

    def _route(self, target, headers, content):
        method = headers.get("method", "POST")
        path, query = urlsplit(target).path, parse_qs(urlsplit(target).query)
        if answer := self.intercept(method, path):
            return answer
        for (verb, pattern), name in _ROUTES.items():
            if verb == method and (found := re.fullmatch(pattern, path)):
                try:
                    answer = getattr(self, name)(
                        *found.groups(), headers=headers, content=content, query=query
                    )
                except KeyError:
                    return error(404, "not found")
                return answer if isinstance(answer, Raw) else Raw(200, json.dumps(answer))
        return self._answer(target, headers, content)

    def _add_file(self, text):
        with self._files_lock:
            self.files[name := f"file{len(self.files)}"] = text
        return name

    def _create(self, provider, requests, fields, headers):
        assert len(dict(requests)) == len(requests) and all(
            re.fullmatch(r"[\w-]{1,64}", n) for n, _ in requests
        )
        job = Job(f"job{time.time_ns()}", provider, dict(requests), fields, headers)
        self.jobs.append(job)
        return self.on_job(job) or self._described(job)

    def _job(self, name):
        return {job.id: job for job in self.jobs}[name]

    def _look(self, name, **_):
        job = self._job(name)
        with self._files_lock:
            job.looks += 1
            if job.answers is None and job.looks > 1 and not job.held:
                self._run(job)
        return self._described(job)

    def _run(self, job):
        answers = {}
        for name, body in reversed(job.requests.items()):  # results come in any order
            if job.ending != "completed":
                answers[name] = Fail(job.ending)
                continue
            self.batched.append(call := Call(len(self.batched), job.id, job.headers, body, time.monotonic()))
            answer = self.script(call) if callable(self.script) else self.script
            if isinstance(answer, list):
                answer = answer[min(call.number, len(answer) - 1)]
            answers[name] = Say(answer) if isinstance(answer, str) else answer
        write = {"openai": _openai_line, "anthropic": _anthropic_line, "google": _google_line}[job.provider]
        for suffix, is_failure in (("out", False), ("err", True)):
            self.files[f"{job.id}{suffix}"] = "".join(
                json.dumps(write(name, answer, job.requests[name]), ensure_ascii=False) + "\n"
                for name, answer in answers.items()
                if isinstance(answer, Fail) == is_failure and getattr(answer, "how", "") != "missing"
            )
        if job.provider != "openai":
            self.files[f"{job.id}out"] += self.files[f"{job.id}err"]
        job.answers = answers

    def _described(self, job):
        ended, size = job.answers is not None, len(job.requests)
        created = datetime.fromtimestamp(job.created, UTC).isoformat().replace("+00:00", "Z")
        if job.provider == "openai":
            has_files = ended and job.ending in ("completed", "expired")
            failure = {"object": "list", "data": [{"code": job.code, "message": "it failed", "line": None}]}
            return {
                **job.fields,
                "id": job.id,
                "object": "batch",
                "created_at": int(job.created),
                "status": job.ending if ended else "in_progress",
                "errors": failure if ended and job.ending == "failed" else None,
                "output_file_id": f"{job.id}out" if has_files and self.files[f"{job.id}out"] else None,
                "error_file_id": f"{job.id}err" if has_files and self.files[f"{job.id}err"] else None,
                "request_counts": {"total": size, "completed": 0, "failed": 0},
            }
        if job.provider == "anthropic":
            counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
            return {
                "id": job.id,
                "type": "message_batch",
                "processing_status": "ended" if ended else "in_progress",
                "request_counts": {**counts, "succeeded" if ended else "processing": size},
                "created_at": created,
                "expires_at": created,
                "results_url": f"{self.url}/v1/messages/batches/{job.id}/results" if ended else None,
            }
        state = job.ending.replace("completed", "succeeded") if ended else "running"
        metadata = {**job.fields, "createTime": created, "state": f"BATCH_STATE_{state.upper()}"}
        if state == "succeeded":
            metadata["output"] = {"responsesFile": f"files/{job.id}out"}
        return {"name": f"batches/{job.id}", "metadata": metadata, "done": ended}

    def _page(self, provider, after):
        jobs = [job for job in reversed(self.jobs) if job.provider == provider]
        start = [job.id for job in jobs].index(after[0]) + 1 if after else 0
        page = jobs[start : start + _PAGE]
        return list(map(self._described, page)), page[-1].id if page else None, start + _PAGE < len(jobs)

    def _download(self, name, **_):
        text = self.files[name].encode(errors="backslashreplace").decode()  # half an emoji as its escape
        return Raw(200, text, {"content-type": "application/octet-stream"})

    def _delete(self, name, **_):
        self.files[name] = None
        return {"id": name, "object": "file", "deleted": True}

    def _lines_of(self, name):
        return [json.loads(line) for line in self.files[name].split("\n") if line]

    def _openai_upload(self, headers, content, **_):
        form = message_from_bytes(f"content-type: {headers['content-type']}\n\n".encode() + content)
        parts = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        assert parts["purpose"].get_payload() == "batch"
        return {"id": self._add_file(parts["file"].get_payload(decode=True).decode()), "object": "file"}

    def _openai_create(self, headers, content, **_):
        fields = json.loads(content)
        lines = self._lines_of(fields["input_file_id"])
        assert {(line["method"], line["url"]) for line in lines} == {("POST", fields["endpoint"])}
        assert len({line["body"]["model"] for line in lines}) == 1
        return self._create("openai", [(line["custom_id"], line["body"]) for line in lines], fields, headers)

    def _openai_list(self, query, **_):
        data, last, more = self._page("openai", query.get("after"))
        return {"object": "list", "data": data, "last_id": last, "has_more": more}

    def _anthropic_create(self, headers, content, **_):
        requests = [(each["custom_id"], each["params"]) for each in json.loads(content)["requests"]]
        return self._create("anthropic", requests, {}, headers)

    def _anthropic_list(self, query, **_):
        data, last, more = self._page("anthropic", query.get("after_id"))
        return {"data": data, "first_id": data[0]["id"] if data else None, "last_id": last, "has_more": more}

    def _anthropic_results(self, name, **_):
        return self._download(f"{name}out")

    def _google_start_upload(self, **_):
        return Raw(200, "{}", {"x-goog-upload-url": f"{self.url}/upload/session"})

    def _google_upload(self, content, **_):
        file = {"file": {"name": f"files/{self._add_file(content.decode())}"}}
        return Raw(200, json.dumps(file), {"x-goog-upload-status": "final"})

    def _google_create(self, model, headers, content, **_):
        batch = json.loads(content)["batch"]
        lines = self._lines_of(batch["inputConfig"]["fileName"].removeprefix("files/"))
        fields = {"model": f"models/{model}", "displayName": batch["displayName"]}
        return self._create("google", [(line["key"], line["request"]) for line in lines], fields, headers)

    def _google_redirect(self, path, **_):
        return Raw(302, "", {"location": f"{self.url}/download{path}?alt=media"})

    def _google_download(self, name, headers, **_):
        return self._download(name) if "x-goog-api-key" in headers else error(403)

    def _google_list(self, query, **_):
        data, last, more = self._page("google", query.get("pageToken"))
        return {"operations": data, **({"nextPageToken": last} if more else {})}


_ROUTES = {
    ("POST", "/v1/files"): "_openai_upload",
    ("POST", "/v1/batches"): "_openai_create",
    ("GET", "/v1/batches"): "_openai_list",
    ("GET", r"/v1(?:/messages|beta)?/batches/(\w+)"): "_look",
    ("GET", r"/v1/files/(\w+)/content"): "_download",
    ("DELETE", r"/v1(?:beta)?/files/(\w+)"): "_delete",
    ("POST", "/v1/messages/batches"): "_anthropic_create",
    ("GET", "/v1/messages/batches"): "_anthropic_list",
    ("GET", r"/v1/messages/batches/(\w+)/results"): "_anthropic_results",
    ("POST", "/upload/v1beta/files"): "_google_start_upload",
    ("POST", "/upload/session"): "_google_upload",
    ("POST", r"/v1beta/models/(.+):batchGenerateContent"): "_google_create",
    ("GET", "/v1beta/batches"): "_google_list",
    ("GET", r"(/v1beta/files/\w+:download)"): "_google_redirect",
    ("GET", r"/download/v1beta/files/(\w+):download"): "_google_download",
}


class _BatchHandler(_Handler):
    def do_GET(self):
        self.headers["Content-Length"], self.headers["method"] = "0", self.command
        self.do_POST()

    do_DELETE = do_GET


def _written(path, say, request):
    return _FORMATS[path](say, request.get("model", MODELS["google"]))


def _openai_line(name, answer, request):
    line = {"id": "batch_req_1", "custom_id": name, "response": None, "error": None}
    if isinstance(answer, Say):
        return {**line, "response": {"status_code": 200, "body": _written("/responses", answer, request)}}
    if isinstance(answer.how, str):
        return {**line, "error": {"code": f"batch_{answer.how}", "message": answer.message}}
    body = {"error": {"message": answer.message, "type": "error", "param": None, "code": None}}
    return {**line, "response": {"status_code": answer.how, "body": body}}


def _anthropic_line(name, answer, request):
    if isinstance(answer, Say):
        result = {"type": "succeeded", "message": _written("/messages", answer, request)}
    elif answer.how in ("expired", "cancelled"):
        result = {"type": answer.how.replace("ll", "l")}
    else:
        kind = {400: "invalid_request_error", 429: "rate_limit_error"}.get(answer.how, "api_error")
        result = {
            "type": "errored",
            "error": {"type": "error", "error": {"type": kind, "message": answer.message}},
        }
    return {"custom_id": name, "result": result}


def _google_line(name, answer, request):
    if isinstance(answer, Say):
        return {"key": name, "response": _written(":generateContent", answer, request)}
    code = {"cancelled": 1, 400: 3, "expired": 4, 429: 8}.get(answer.how, 13)
    return {"key": name, "error": {"code": code, "message": answer.message}}
