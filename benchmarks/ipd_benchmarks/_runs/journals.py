"""Connecting the models in a policy, or inside it, to a run's ledger."""

from dataclasses import dataclass, replace
from itertools import islice
from types import ModuleType
from typing import Any

from ipd_benchmarks._runs.ledger import Ledger
from ipd_benchmarks._store.calls import CallSite
from ipd_llm_policies import CallKey, Reply, Request
from ipd_llm_policies._journal import Send

_DEPTH = 4
_ITEMS_LOOKED_AT = 50


@dataclass(frozen=True)
class _SiteJournal:
    ledger: Ledger
    site: CallSite
    # Tells apart the calls of several models inside one player.
    prefix: str

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply:
        return await self.ledger.call(self.site, replace(key, phase=self.prefix + key.phase), request, send)

    def __deepcopy__(self, memo: object) -> "_SiteJournal":
        return self


def models_in(policy: object) -> list[Any]:
    """The policy if it takes a journal, or else those among its attributes, and theirs, that do."""
    models, level, seen = [], [policy], set[int]()
    for _ in range(_DEPTH):
        fresh = {id(part): part for part in level if id(part) not in seen}
        seen.update(fresh)
        level = []
        for part in fresh.values():
            if isinstance(part, list | tuple | dict):
                level += islice(part.values() if isinstance(part, dict) else part, _ITEMS_LOOKED_AT)
            elif isinstance(part, type | ModuleType) or not hasattr(part, "__dict__"):
                continue
            elif hasattr(getattr(part, "journal", None), "call"):
                models.append(part)
            else:
                level += vars(part).values()
    return models


def connect(policy: object, ledger: Ledger, site: CallSite) -> None:
    for number, model in enumerate(models_in(policy)):
        model.journal = _SiteJournal(ledger, site, f"model-{number + 1}/" if number else "")
