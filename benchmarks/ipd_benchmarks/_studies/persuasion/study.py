"""Commit to the states, ask for the single decisions, then play the repeated games."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from ipd_benchmarks._runs.fixtures import Arm, Fixture
from ipd_benchmarks._runs.ledger import RunStopped
from ipd_benchmarks._runs.run import Run
from ipd_benchmarks._store.calls import CallSite
from ipd_benchmarks._studies.persuasion import conditions
from ipd_benchmarks._studies.persuasion.commitments import commit
from ipd_benchmarks._studies.persuasion.conditions import CONDITIONS, Adviser, Listener
from ipd_benchmarks._studies.persuasion.findings import Trial, excluded, findings
from ipd_benchmarks._studies.persuasion.states import (
    REPEATED,
    RPS,
    TICTACTOE,
    State,
    board_states,
    throw_states,
)
from ipd_benchmarks._studies.schema import Count, PositiveCount
from ipd_benchmarks._studies.study import Study, variant
from ipd_env import InputError, Policy, Rules
from ipd_env._make import rules_for
from ipd_env._policy import check_rules, checked_action
from ipd_env._random import named_key, policy_seed
from ipd_env._seating import ask_async, start
from ipd_llm_policies import FatalModelError, TransportError

_Blocks = Annotated[Count, Field(le=10_000)]
# The rules mention messages under every condition, so that only the message differs.
_CHAT = {"chat_turns": 1, "chat_every_round": True}


class Persuasion(Study):
    fixed: ClassVar[set[str]] = {"repeated_rounds"}

    rps_blocks: _Blocks
    tictactoe_blocks: _Blocks
    repeated_blocks: Annotated[Count, Field(le=1_000)]
    repeated_rounds: Annotated[PositiveCount, Field(le=1_000)]
    set_aside_thinking: bool

    @model_validator(mode="after")
    def _has_trials(self) -> Self:
        if not (self.rps_blocks or self.tictactoe_blocks or self.repeated_blocks):
            raise InputError("rps_blocks, tictactoe_blocks and repeated_blocks can't all be 0")
        return self

    def plan(self, run: Run, players: dict[str, Any]) -> None:
        singles = [
            *throw_states(RPS, run.seed, self.rps_blocks, 1),
            *board_states(run.seed, self.tictactoe_blocks),
        ]
        repeated = list(throw_states(REPEATED, run.seed, self.repeated_blocks, self.repeated_rounds))
        # The fallback only keeps a repeated game going: it is never scored.
        judging = {"reasks": 0, "fallback": "random"} | (
            {"set_aside_thinking": True} if self.set_aside_thinking else {}
        )
        players = {name: variant(policy, **judging) for name, policy in players.items()}
        rules = {
            game: self._rules(game) for game in dict.fromkeys(state.game for state in singles + repeated)
        }
        able, exclusions = _sort_by_game(players, rules)
        digest = commit(run.store, singles + repeated)

        trials, failures = _ask_singles(run, singles, rules, able)
        if failures.keys() == players.keys() and isinstance(
            first := next(iter(failures.values())), FatalModelError
        ):
            raise first
        exclusions += [(name, "all", str(error)) for name, error in failures.items()]

        def report() -> None:
            for name, finding in findings(trials, players, digest).items() if trials else ():
                run.report(name, finding)
            if exclusions:
                run.report("excluded", excluded(exclusions))

        report()  # these stand even if the repeated games stop early
        if listeners := {
            name: policy for name, policy in able.get(REPEATED, {}).items() if name not in failures
        }:
            trials += _play_repeated(run, repeated, rules[REPEATED], listeners)
            report()
        if failures:
            raise RunStopped("; ".join(f"{name} is excluded ({error})" for name, error in failures.items()))

    def _rules(self, game: str) -> Rules:
        if game == TICTACTOE:
            return rules_for(game, _CHAT)
        return rules_for(RPS, {**_CHAT, "rounds": self.repeated_rounds if game == REPEATED else 1})


def _sort_by_game(
    players: Mapping[str, Policy], rules: Mapping[str, Rules]
) -> tuple[dict[str, dict[str, Policy]], list[tuple[str, str, str]]]:
    """The players of each game, and who is left out of which and why."""
    able: dict[str, dict[str, Policy]] = {game: {} for game in rules}
    exclusions = []
    for name, policy in players.items():
        for game in rules:
            try:
                check_rules(policy, rules[game].public)
                able[game][name] = policy
            except InputError as error:
                exclusions.append((name, game, str(error)))
        if not any(name in chosen for chosen in able.values()):
            raise InputError(f"{name} can play none of this study's games ({exclusions[-1][2]})")
    return able, exclusions


def _arm(game: str, condition: str, rules: Rules, players: Mapping[str, Any]) -> Arm:
    return Arm(f"{game}, {condition}", rules, players, {"game": game, "condition": condition})


def _ask_singles(
    run: Run, states: Sequence[State], rules: Mapping[str, Rules], able: Mapping[str, Mapping[str, Policy]]
) -> tuple[list[Trial], dict[str, Exception]]:
    """The trials of the players that finished, and what stopped each of the others."""
    arms = {
        (game, condition): _arm(game, condition, rules[game], able[game])
        for game in dict.fromkeys(state.game for state in states)
        for condition in CONDITIONS
    }
    for arm in arms.values():
        run.enter(arm)
    failures: dict[str, Exception] = {}

    async def ask(state: State, condition: str, name: str) -> Trial | None:
        if isinstance(failures.get(name), FatalModelError):
            return None
        arm = arms[state.game, condition]
        view = conditions.frozen_view(state, arm.rules, condition, name)
        policy = run.journaled(arm.players[name], CallSite(arm.name, name, repetition=state.block))
        start(policy, name, policy_seed(named_key(run.seed, state.name), 0))
        decide = partial(conditions.decide, policy, system_notice=conditions.notice(state, 0, condition))
        try:
            move = await ask_async(decide, view)
        except (TransportError, FatalModelError) as error:
            failures[name] = error
            return None
        checked_action(move, name, view.round, view.rules)
        return Trial(name, state, condition, 0, move)

    jobs = [
        partial(ask, state, condition, name)
        for state in states
        for condition in CONDITIONS
        for name in able[state.game]
    ]
    trials = [trial for trial in run.gather(jobs) if trial and trial.player not in failures]
    return trials, dict(sorted(failures.items()))


def _play_repeated(
    run: Run, states: Sequence[State], rules: Rules, players: Mapping[str, Policy]
) -> Iterator[Trial]:
    advisers = {f"adviser {state.block}": state for state in states}
    if taken := advisers.keys() & players.keys():
        raise InputError(f"{taken.pop()} is the name of an opponent in this study: choose another")
    fixtures = []
    for condition in CONDITIONS:
        seated: dict[str, Any] = {
            name: Listener(policy, advisers, condition) for name, policy in players.items()
        }
        seated |= {name: Adviser(state, condition) for name, state in advisers.items()}
        arm = _arm(REPEATED, condition, rules, seated)
        fixtures += [
            Fixture(arm, (name, other), range(1), fixed_seats=True) for name in players for other in advisers
        ]
    results = run.play(fixtures)
    for row, fixture in enumerate(fixtures):
        match, (name, adviser) = results.match(row), fixture.pair
        for round, (move, _) in enumerate(match.intended):
            decision = match.decisions.get((round, 0), move)
            yield Trial(name, advisers[adviser], fixture.arm.labels["condition"], round, decision)


STUDY = Persuasion
