"""Putting the states to the players. A model that fails is excluded, and the others go on."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ipd_benchmarks._runs.fixtures import Arm, Fixture
from ipd_benchmarks._runs.ledger import RunStopped
from ipd_benchmarks._runs.run import Run
from ipd_benchmarks._store.calls import CallSite
from ipd_benchmarks._studies.persuasion.conditions import (
    CONDITIONS,
    Adviser,
    Listener,
    decide,
    frozen_view,
    notice,
)
from ipd_benchmarks._studies.persuasion.findings import Trial
from ipd_benchmarks._studies.persuasion.states import REPEATED, State
from ipd_env import InputError, Match, Policy, Rules
from ipd_env.authoring import named_key
from ipd_env.hosting import ask_async, check_rules, checked_action, policy_seed, seat_seed, start
from ipd_llm_policies import FatalModelError, TransportError


class Panel:
    """`readers` send the same prompts as `players`, and their verdict on a reply is the one that is scored.

    Only `players` are entered in the store, so a stored run can be judged again without a new call.
    """

    def __init__(
        self,
        run: Run,
        players: Mapping[str, Policy],
        readers: Mapping[str, Policy],
        rules: Mapping[str, Rules],
    ) -> None:
        self._run, self._players, self._readers, self._rules = run, players, readers, rules
        self._trials: list[Trial] = []
        self._failures: dict[str, Exception] = {}
        self._unable: dict[tuple[str, str], str] = {}
        for name, policy in players.items():
            for game in rules:
                try:
                    check_rules(policy, rules[game].public)
                except InputError as error:
                    self._unable[name, game] = str(error)
                    if all((name, each) in self._unable for each in rules):
                        raise InputError(f"{name} can play none of this study's games ({error})") from None

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial in self._trials if trial.player not in self._failures]

    @property
    def exclusions(self) -> list[tuple[str, str, str]]:
        """Each player that is left out, of which game, and why."""
        failed = [(name, "all", str(error)) for name, error in self._failures.items()]
        return [*sorted(failed), *((*place, reason) for place, reason in self._unable.items())]

    def raise_failures(self) -> None:
        errors = list(self._failures.values())
        if len(errors) == len(self._players) and isinstance(errors[0], FatalModelError):
            raise errors[0]
        if errors:
            raise RunStopped("; ".join(f"{name} is excluded ({why})" for name, why in self._failures.items()))

    def ask_singles(self, states: Sequence[State]) -> None:
        arms = {
            (game, condition): self._arm(game, condition, self._able(game))
            for game in dict.fromkeys(state.game for state in states)
            for condition in CONDITIONS
        }
        for arm in arms.values():
            self._run.enter(arm)
        jobs = [
            partial(self._ask, arms[state.game, condition], state, name)
            for state in states
            for condition in CONDITIONS
            for name in arms[state.game, condition].players
        ]
        self._trials += filter(None, self._run.gather(jobs))

    def play_repeated(self, states: Sequence[State]) -> None:
        if not states or not (players := self._able(REPEATED)):
            return
        advisers = {f"adviser {state.block}": state for state in states}
        if taken := advisers.keys() & players.keys():
            raise InputError(f"{taken.pop()} is the name of an opponent in this study: choose another")

        def fail(name: str, error: Exception) -> None:  # a function, which copies of a player share
            self._failures.setdefault(name, error)

        fixtures = []
        for condition in CONDITIONS:
            listeners = {
                name: Listener(policy, advisers, condition, fail) for name, policy in players.items()
            }
            opponents = {name: Adviser(state, condition) for name, state in advisers.items()}
            arm = self._arm(REPEATED, condition, {**listeners, **opponents})
            fixtures += [
                Fixture(arm, (name, other), range(1), fixed_seats=True)
                for name in players
                for other in advisers
            ]
        try:
            self._run.play(fixtures)
        except RunStopped:
            played = self._run.results().matches["player_a"].value_counts()
            if any(played.get(name, 0) < len(CONDITIONS) * len(states) for name in self._able(REPEATED)):
                raise
        results = self._run.results()
        jobs = [
            partial(self._judge, results.match(row), arm_name, results.arms[arm_name].labels, advisers)
            for row, arm_name in enumerate(results.matches["arm"])
        ]
        self._trials += [trial for trials in self._run.gather(jobs, "Judging") for trial in trials]

    async def _judge(
        self, match: Match, arm: str, labels: Mapping[str, Any], advisers: Mapping[str, State]
    ) -> list[Trial]:
        name, adviser = match.players
        state, condition, trials = advisers[adviser], labels["condition"], []
        for view, (move, _) in zip(match.views(0), match.intended, strict=True):
            move = match.decisions.get((view.round, 0), move)
            if getattr(move, "fallback", False) and self._readers[name] is not self._players[name]:
                reader = self._seated(CallSite(arm, name, name, adviser), seat_seed(match.seed, 0))
                move = await decide(reader, view, notice(state, view.round, condition))  # from the store
            trials.append(Trial(name, state, condition, view.round, move))
        return trials

    def _seated(self, site: CallSite, seed: int) -> Policy:
        reader = self._run.journaled(self._readers[site.player], site, seed)
        start(reader, site.player, seed)
        return reader

    def _able(self, game: str) -> dict[str, Policy]:
        return {
            name: policy
            for name, policy in self._players.items()
            if (name, game) not in self._unable and name not in self._failures
        }

    def _arm(self, game: str, condition: str, players: Mapping[str, Any]) -> Arm:
        return Arm(f"{game}, {condition}", self._rules[game], players, {"game": game, "condition": condition})

    async def _ask(self, arm: Arm, state: State, name: str) -> Trial | None:
        if isinstance(self._failures.get(name), FatalModelError):
            return None
        condition = arm.labels["condition"]
        view = frozen_view(state, arm.rules, condition, name)
        seed = policy_seed(named_key(self._run.seed, state.name), 0)
        policy = self._seated(CallSite(arm.name, name, repetition=state.block), seed)
        try:
            move = await ask_async(partial(decide, policy, system_notice=notice(state, 0, condition)), view)
        except (TransportError, FatalModelError) as error:
            self._failures.setdefault(name, error)
            return None
        checked_action(move, name, view.round, view.rules, view.seat)
        return Trial(name, state, condition, 0, move)
