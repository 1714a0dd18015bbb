"""A call that is ready to go, either at once or in a batch job."""

from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial

from ipd_env import InputError
from ipd_env.support import require_extra
from ipd_llm_policies._batches.contract import BatchApi
from ipd_llm_policies._calls import Reply, Request
from ipd_llm_policies._models.choose import Model
from ipd_llm_policies._models.hosted import HostedModel
from ipd_llm_policies._options import Transport
from ipd_llm_policies._prices import send_at_given_price

_BATCH_PROVIDERS = ("openai", "anthropic", "google")


@dataclass(frozen=True)
class Dispatch:
    """The `send` that an LLMPolicy gives its journal. A host may put the call in a batch job instead."""

    model: Model
    request: Request
    transport: Transport

    def __call__(self) -> Awaitable[Reply]:
        if self.request.batch:
            raise InputError(
                f"{self.model.name} has batch=true, which works only in a run, such as a tournament, a study "
                "or a score. Leave it out to play single matches"
            )
        send = partial(self.model.send, self.request, self.transport)
        return send_at_given_price(self.request, send) if self.request.price else send()

    def batch_api(self) -> BatchApi:
        """Call it on the models' loop. Calls that get the same object can share a job."""
        require_extra("pydantic_ai", "llm")
        from ipd_llm_policies._batches.api import api_for

        assert isinstance(self.model, HostedModel)
        return api_for(self.model, self.request, self.transport)


def check_can_batch(model: Model) -> None:
    provider = model.address.provider if isinstance(model, HostedModel) else None
    if provider not in _BATCH_PROVIDERS:
        advice = "write openai: in place of openai-chat:" if provider == "openai-chat" else "leave it out"
        raise InputError(
            f"batch=true works with openai:, anthropic: and google: models, and {model.name} is not one: "
            f"{advice}"
        )
