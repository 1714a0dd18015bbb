"""Step 9: each arm's matches as records."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ipd_benchmarks._importing.cells import codes_of, earlier_alike, numbered, row_error
from ipd_benchmarks._importing.log import Log
from ipd_benchmarks._importing.rows import UNNAMED_PARTNER
from ipd_benchmarks._importing.rules import Given, rules_shown
from ipd_benchmarks._importing.scores import check_words, moves_of, scored
from ipd_benchmarks._importing.turns import replayed
from ipd_benchmarks._importing.words import Vocabulary
from ipd_benchmarks._records.info import ArmInfo
from ipd_benchmarks._records.records import Catalog, Records
from ipd_benchmarks._runs.fixtures import ONLY_ARM
from ipd_env import InputError, Rules
from ipd_env.support import unknown_name

MAX_ARMS = 100


def by_arm(log: Log, with_options: Collection[str]) -> dict[str, Log]:
    if "arm" not in log.matches:
        if with_options:
            raise InputError("options for single arms need a column of arms: --column arm=NAME")
        return {ONLY_ARM: log}
    names, codes = list(log.matches["arm"].cat.categories), codes_of(log.matches["arm"])
    if len(names) > MAX_ARMS:
        raise InputError(f"a run can't have more than {MAX_ARMS} arms, and this log has {len(names):,}")
    if unknown := set(with_options) - set(names):
        raise unknown_name("arm", min(unknown), names)
    return {name: log.take(np.flatnonzero(codes == code)) for code, name in enumerate(names)}


@dataclass
class ImportedArms:
    """`seated` is False where only the order of rows says who had which seat."""

    vocabulary: Vocabulary
    missing_as: str | None
    seated: bool
    arms: dict[str, ArmInfo] = field(default_factory=dict)
    _catalog: Catalog = field(default_factory=Catalog)
    _parts: list[Records] = field(default_factory=list)

    def add(self, name: str, log: Log, given: Given, labels: dict[str, Any]) -> None:
        rules, catalog = self._rules(log, given), self._catalog
        names = log.matches["player_a"].cat.categories
        seats = np.stack([codes_of(log.matches[role]) for role in ("player_a", "player_b")])
        players = list(names[pd.unique(seats.T.ravel())])
        self.arms[name] = ArmInfo(rules, labels, {player: _described(player) for player in players})
        catalog.enter(name, players)
        records, done = Records.unplayed(catalog, len(log.matches)), 0
        records.arm[:] = catalog.arms[name]
        records.player[:] = np.array([catalog.players.get(player, 0) for player in names], np.int16)[seats]
        pair = np.sort(records.player, axis=0)
        records.repetition[:] = earlier_alike(numbered(*pair))
        for part in log.parts():
            played = (replayed if rules.turns else scored)(rules, part, self.vocabulary, self.missing_as)
            records.fill(done + np.arange(len(part.matches)), played)
            done += len(part.matches)
        # In the order in which a stored run is read, so that a match keeps its number.
        self._parts.append(records.take(np.lexsort((records.repetition, pair[1], pair[0]))))

    def records(self) -> Records:
        return Records.joined(self._catalog, self._parts)

    def _rules(self, log: Log, given: Given) -> Rules:
        self._check_seats(given.rules, log)
        check_words(log, self.vocabulary)
        if given.rules.turns:
            return given.rules
        rules = rules_shown(given, log, moves_of(log, self.vocabulary, self.missing_as))
        self._check_seats(rules, log)
        return rules

    def _check_seats(self, rules: Rules, log: Log) -> None:
        alike = rules.definition.symmetric and self.vocabulary.moves[0] == self.vocabulary.moves[1]
        if not (self.seated or alike or rules.turns):
            raise row_error(
                log.row(0, 0),
                "the seats differ in this game, and the log doesn't say who had which. Name the column that "
                "does: --column seat=NAME. If a match's first row is always its first seat's: --column seat=",
            )


def _described(player: str) -> dict[str, Any]:
    return {"imported": True, "unnamed": True} if player == UNNAMED_PARTNER else {"imported": True}
