"""Writing a request by filling in an earlier one. That takes a small part of an SDK's time."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ipd_llm_policies._calls import ChatMessage, Request
from ipd_llm_policies._models.exchange import Written

_SEED = 1_987_654_321
_BLANK = re.compile(rf"(<blank \d+>|{_SEED})")
_MOST_FORMS = 256


class Form:
    """A request as its SDK wrote it, with a blank for each message's text and for the seed."""

    def __init__(self, sample: Written) -> None:
        self._sample = sample
        self._pieces = _BLANK.split(sample.content.decode())

    def filled(self, request: Request) -> Written:
        values = {str(_SEED): str(request.settings.get("seed"))}
        for number, message in enumerate(request.messages):
            values[_blank(number)] = json.dumps(message.content, ensure_ascii=False)[1:-1]
        content = "".join(values.get(piece, piece) for piece in self._pieces)
        return Written(self._sample.url, self._sample.headers, content.encode())


class Forms:
    """For formats that carry each text as it is. A form is kept only if it gives the SDK's very bytes."""

    def __init__(self, write: Callable[[Request], Awaitable[Written]]) -> None:
        self._write = write
        self._forms: dict[str, Form | None] = {}

    async def write(self, request: Request) -> Written:
        settings = {name: _SEED if name == "seed" else value for name, value in request.settings.items()}
        roles = [message.role for message in request.messages]
        kind = repr((settings, roles))
        if form := self._forms.get(kind):
            return form.filled(request)
        written = await self._write(request)
        if kind not in self._forms and len(self._forms) < _MOST_FORMS:
            blanks = tuple(ChatMessage(role, _blank(number)) for number, role in enumerate(roles))
            form = Form(await self._write(replace(request, messages=blanks, settings=settings)))
            self._forms[kind] = form if form.filled(request) == written else None
        return written


def _blank(number: int) -> str:
    return f"<blank {number}>"
