"""A Python function as a model."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ipd_env._errors import brief
from ipd_llm_policies._calls import FatalModelError, Reply, Request
from ipd_llm_policies._options import Transport

ModelFunction = Callable[[list[dict[str, str]]], str | Reply | Awaitable[str | Reply]]


@dataclass(frozen=True)
class FunctionModel:
    function: ModelFunction
    can_score = False

    @property
    def name(self) -> str:
        return f"function:{getattr(self.function, '__name__', type(self.function).__name__)}"

    async def load(self, transport: Transport) -> None:
        pass

    async def send(self, request: Request, transport: Transport) -> Reply:
        started = time.perf_counter()
        # In a thread, so that a function that blocks holds up no other match.
        answer: object = await asyncio.to_thread(self._call, request)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, str):
            return Reply(answer, seconds=time.perf_counter() - started)
        if not isinstance(answer, Reply):
            raise FatalModelError(f"{self.name} returned {brief(answer)}, which is neither text nor a Reply")
        return answer

    def _call(self, request: Request) -> object:
        try:
            return self.function(request.to_dict()["messages"])
        except StopIteration as error:  # a future can't carry this one, and its waiter would hang
            raise FatalModelError(f"{self.name} ran out of replies") from error
