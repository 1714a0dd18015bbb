"""Finding the settings that would have no effect, by comparing the requests that would really go out."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ipd_llm_policies._calls import FatalModelError
from ipd_llm_policies._models.fields import at

Rehearse = Callable[[Mapping[str, Any]], Awaitable[dict[str, Any]]]
"""From a player's settings to the fields of the request that they give."""

_THINKING_LEVELS = (False, "minimal", "low", "medium", "high", "xhigh", "max")
_ADVICE = "If the server has a field for it, put that in extra_body"
_THINKING_FIELDS = (
    ', such as {"reasoning_effort": "low"} or {"chat_template_kwargs": {"enable_thinking": false}}'
)


async def dropped_settings(
    name: str, settings: Mapping[str, Any], rehearse: Rehearse, always_thinks: bool
) -> list[str]:
    """A warning for each setting that gives the same request as another value of it would."""
    sent = await rehearse(settings)
    _refuse_budget_over_limit(name, sent)
    found = []
    for setting, value in settings.items():
        if setting == "thinking":
            alike = [
                level
                for level in _THINKING_LEVELS
                if level != value and await rehearse({**settings, setting: level}) == sent
            ]
            if trouble := _thinking_trouble(value, alike, sent, always_thinks):
                found.append(f"{name}: {trouble}{_deployment_advice(name)}")
        elif value != {} and await rehearse({**settings, setting: _another(value)}) == sent:
            shown = {"seed": "the seed", "extra_body": "extra_body"}.get(setting, f"{setting}={value}")
            advice = "" if setting == "extra_body" else f". {_ADVICE}"
            found.append(f"{name}: {shown} is not sent, and has no effect{advice}")
    return found


def _deployment_advice(name: str) -> str:
    """A name that an account chose doesn't say which settings the model takes."""
    if re.fullmatch(r"azure:[^/@]+(@.*)?", name):
        return ". If the deployment is not named after its model, write azure:MODEL/DEPLOYMENT"
    if re.match(r"bedrock:arn:[^/]+:application-inference-profile/", name):
        return ". To say which model the profile is for, write bedrock:MODEL/ARN"
    return ""


def _another(value: Any) -> Any:
    if isinstance(value, dict):
        return {**value, "another_field": True}
    if isinstance(value, int):
        return value + 1
    return value / 2 or 0.5


def _thinking_trouble(
    asked: bool | str, alike: list[bool | str], sent: dict[str, Any], always_thinks: bool
) -> str | None:
    shown = f"thinking={str(asked).lower()}"
    if asked is False and always_thinks:
        return f"{shown} doesn't turn thinking off, since this model always thinks"
    if {*alike, asked} >= set(_THINKING_LEVELS):
        return f"{shown} is not sent, and has no effect. {_ADVICE}{_THINKING_FIELDS}"
    named = [level for level in (asked, *alike) if level and f'"{level}"' in json.dumps(sent).lower()]
    if asked is True or not alike or asked in named:
        return None
    return f"{shown} sends the same request as thinking={str((named or alike)[0]).lower()}"


def _refuse_budget_over_limit(name: str, sent: dict[str, Any]) -> None:
    budget = at(sent.get("additionalModelRequestFields", sent), "thinking", "budget_tokens")
    limit = sent.get("max_tokens", sent.get("maxTokens"))
    if isinstance(budget, int) and isinstance(limit, int) and limit <= budget:
        raise FatalModelError(
            f"{name}: max_tokens={limit} leaves no room for an answer after a thinking budget of {budget} "
            "tokens: raise max_tokens above that, or lower thinking"
        )
