"""The match loop. It is written once, as a generator of questions, and driven with or without asyncio."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from ipd_env._envs.base import GameEnv, Infos
from ipd_env._games import tictactoe
from ipd_env._match.decision import Decision
from ipd_env._match.record import Match, Round, winner_of
from ipd_env._match.setting import AGENTS, Identity, Matchup, Message
from ipd_env._match.view import View
from ipd_env._players.policy import check_rules, faster_form
from ipd_env._players.seating import ask, ask_async, copy_of, start
from ipd_env._players.specs import PolicyLike, make_policy, name_of
from ipd_env._support.errors import InputError, brief
from ipd_env._support.random import checked_seed, seat_seed

Result = TypeVar("Result")
Watcher: TypeAlias = Callable[[Round | Message], None]


class _Question(NamedTuple):
    policy: Any
    method: str
    view: View


_Script: TypeAlias = Generator[list[_Question], list[Any], Result]


def play(
    env: GameEnv,
    first: PolicyLike,
    second: PolicyLike,
    seed: int | None = None,
    *,
    matchup: Matchup | None = None,
    watch: Watcher | None = None,
) -> Match:
    """Play one match between specs or policies. `watch` is told of each message and round."""
    return _run(match_script(env, (first, second), seed, matchup, watch))


async def play_async(
    env: GameEnv,
    first: PolicyLike,
    second: PolicyLike,
    seed: int | None = None,
    *,
    matchup: Matchup | None = None,
    watch: Watcher | None = None,
) -> Match:
    """As `play`, awaiting the players that can be awaited. Overlapping matches need their own objects."""
    return await run_async(match_script(env, (first, second), seed, matchup, watch), lambda error: None)


async def run_async(script: _Script[Match], on_error: Callable[[Exception], None]) -> Match:
    """`on_error` hears of a seat's failure at once, while the other seat may still be waited for."""
    try:
        questions = next(script)
        while True:
            questions = script.send(await _answer_together(questions, on_error))
    except StopIteration as end:
        match: Match = end.value
        return match


def converse(env: GameEnv, players: Mapping[str, Any]) -> Infos:
    """In a loop of your own, let the players take any chat turns due before the next step.

    Returns infos whose views hold what was said.
    """
    game = _game_of(env)
    _run(_talk(game, [players[agent] for agent in AGENTS], None))
    return game._infos()


def _run(script: _Script[Result]) -> Result:
    try:
        questions = next(script)
        while True:
            questions = script.send([_answer(question) for question in questions])
    except StopIteration as end:
        result: Result = end.value
        return result


def _answer(question: _Question) -> Any:
    if not hasattr(question.policy, question.method):
        raise InputError(f"{question.view.me.name} has only {question.method}_async: use play_async")
    return ask(getattr(question.policy, question.method), question.view)


async def _answer_together(questions: list[_Question], on_error: Callable[[Exception], None]) -> list[Any]:
    import asyncio  # slow to import, and most programs never get here

    async def answer(question: _Question) -> Any:
        method = faster_form(question.policy, f"{question.method}_async", question.method)
        try:
            return await ask_async(method, question.view) if method else _answer(question)
        except Exception as error:
            on_error(error)
            raise

    # When one seat fails, the other's reply is still waited for: it is being paid for.
    answers = await asyncio.gather(*map(answer, questions), return_exceptions=True)
    for result in answers:
        if isinstance(result, BaseException):
            raise result
    return answers


def _game_of(env: Any) -> GameEnv:
    game = getattr(env, "unwrapped", None)
    if not isinstance(game, GameEnv):
        raise InputError(f"expected an environment from ipd_env.make, not {brief(env)}")
    return game


def match_script(
    env: GameEnv,
    players: Sequence[PolicyLike],
    seed: int | None,
    matchup: Matchup | None,
    watch: Watcher | None,
) -> _Script[Match]:
    env, seed = _game_of(env), checked_seed(seed)
    matchup = matchup or Matchup((Identity(name_of(players[0])), Identity(name_of(players[1]))))
    policies = [make_policy(player) for player in players]
    if policies[0] is policies[1]:
        policies[1] = copy_of(policies[0], matchup.players[0].name)
    _, infos = env.reset(seed, {"matchup": matchup})
    for seat, policy in enumerate(policies):
        check_rules(policy, env.rules.public)
        start(policy, matchup.players[seat].name, seat_seed(seed, seat))

    decisions: dict[tuple[int, int], Decision] = {}
    log, other_log = env._logs
    while env.agents:
        round = len(log.own)
        if env.rules.chat_turns:
            yield from _talk(env, policies, watch)
        movers = (round % 2,) if env.rules._on_board else (0, 1)
        answers = yield [_Question(policies[seat], "act", env._logs[seat].view()) for seat in movers]
        chosen = [tictactoe.PASS, tictactoe.PASS]
        for seat, answer in zip(movers, answers, strict=True):
            chosen[seat] = answer
            if isinstance(answer, Decision):
                decisions[round, seat] = answer
        infos = env.step({AGENTS[0]: chosen[0], AGENTS[1]: chosen[1]})[4]
        if watch:
            view = infos[AGENTS[0]]["view"]
            scores = (view.my_score, view.opponent_score)
            watch(Round(round, (log.own[-1], log.other[-1]), (chosen[0], chosen[1]), scores))

    first, second = (infos[agent] for agent in AGENTS)
    return Match(
        rules=env.rules,
        matchup=matchup,
        seed=seed,
        actions=list(zip(log.own, log.other, strict=True)),
        intended=list(zip(log.intended, other_log.intended, strict=True)),
        raw_scores=(first["raw_score"], second["raw_score"]),
        scores=(first["score"], second["score"]),
        winner=winner_of(first["outcome"]),
        messages=list(first["view"].messages),
        decisions=decisions,
    )


def _talk(env: GameEnv, policies: Sequence[Any], watch: Watcher | None) -> _Script[None]:
    for _ in range(env.rules.chat_turns):
        for agent, policy in zip(AGENTS, policies, strict=True):
            view = env.view(agent)
            if view.messages_left and (hasattr(policy, "speak") or hasattr(policy, "speak_async")):
                (text,) = yield [_Question(policy, "speak", view)]
                env.say(agent, text)
                if watch and text:
                    watch(Message(view.round, view.seat, text))
