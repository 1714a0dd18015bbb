"""The exact best response to one opponent, or to a mixture."""

from dataclasses import dataclass, replace
from typing import Any

from ipd_baselines._follower import Follower, Scripted
from ipd_baselines._solvers.asking import HOW_TO_DECLARE
from ipd_baselines._solvers.limits import UnsolvableError
from ipd_baselines._solvers.minimax import rules_of
from ipd_baselines._solvers.mixed_turns import turn_plan_against
from ipd_baselines._solvers.mixture import Mixture, OpponentLike, as_opponent, opponent_name
from ipd_baselines._solvers.plan import Plan, plan_against, table_hash
from ipd_baselines._solvers.turn_plan import TurnPlan
from ipd_baselines._solvers.unrolling import solvable_table
from ipd_env import (
    GameEnv,
    Identity,
    InputError,
    Matchup,
    Policy,
    PublicRules,
    Rules,
    Setting,
    StateTable,
    View,
)
from ipd_env.authoring import TURNS
from ipd_env.hosting import check_rules
from ipd_env.support import checked_seat

_NAME = "best_response"
# A response is the same whatever these are.
_UNUSED_OPTIONS = ("memory", "observation", "truncate", "chat_turns", "chat_every_round")


@dataclass(frozen=True)
class BestResponse:
    """The optimal play against one opponent, and what it expects.

    Attributes:
        score: The expected final score, in the game's own units.
        value: What was maximised, signed so that more is better: that score, or P(win) − P(loss) when the
            objective is "win".
        policy: The response, as a player for these rules.
        knowledge: What the solver was allowed to know, in words.
    """

    score: float
    value: float
    policy: Policy
    knowledge: str

    def move_values(self, view: View) -> dict[int, float]:
        """What `value` becomes with each legal move at this view, if the best play follows."""
        if not isinstance(self.policy, _Responder | _TurnResponder):
            raise InputError("this response was not solved, so its moves have no exact values")
        return self.policy.move_values(view) if view.legal_actions else {}


def best_response(env: GameEnv | Rules, opponent: OpponentLike, *, seat: int = 0) -> BestResponse:
    """The play that expects the most against an opponent, worked out exactly.

    Args:
        env: An environment from `ipd_env.make`, or its rules.
        opponent: A spec or policy that is finite-state, or a function of the view. A list of them, or a
            mapping from them to weights, is a mixture: one is drawn, unseen, before play.
        seat: The seat from which the response plays.

    Raises:
        UnsolvableError: The opponent is of another kind, or the problem is too large.
    """
    rules, seat = rules_of(env), checked_seat(seat)
    names = (Identity(_NAME), Identity(opponent_name(opponent)))
    setting = Matchup((names[seat], names[1 - seat])).setting(rules.public, 1 - seat)
    policy = as_opponent(opponent)
    if rules.turns:
        responder = _TurnResponder(policy, setting)
        value, score = responder.plan_for(seat).value(rules.turns.first_state())
        return BestResponse(score, value, responder, _knowledge(rules, policy))
    table = table_for(policy, setting, rules.horizon.high)
    plan = plan_for(table, rules, setting)
    score = plan.stakes.scoring.sign * plan.signed_score + 0.0
    return BestResponse(score, plan.value + 0.0, _Responder(table, rules, seat), _knowledge(rules, policy))


def table_for(opponent: Policy | Mixture, setting: Setting, longest: int | None = None) -> StateTable:
    """`longest` is the match's cap, which a player with no table of its own needs and `setting` may hide."""
    check_rules(opponent, setting.rules)
    if isinstance(opponent, Mixture):
        return opponent.table(setting, longest)
    table = solvable_table(opponent, setting, longest)
    if table is None:
        raise UnsolvableError(
            f"can't solve {setting.me.name} exactly: it gives no finite state table in this game. "
            f"{HOW_TO_DECLARE}. ipd exploit estimates a response to any player"
        )
    return table


def plan_for(table: StateTable, rules: Rules, setting: Setting) -> Plan:
    try:
        return plan_against(table, rules, 1 - setting.seat)
    except UnsolvableError as refusal:
        raise UnsolvableError(f"can't solve {setting.me.name} exactly: {refusal}") from None


def _knowledge(rules: Rules, opponent: Policy | Mixture) -> str:
    known = "The solver knew the rules and the opponent's strategy, and sees only executed moves."
    if isinstance(opponent, Mixture):
        known = (
            "The solver knew the rules and the mixture, but not who was drawn. It sees only executed moves."
        )
    if rules.turns or (rules.horizon.rounds and not rules.hide_horizon):
        return known
    if rules.horizon.rounds:
        length = f"It also knew the length ({rules.horizon})"
    else:
        length = f"It knew the distribution of the length ({rules.horizon}), but never the drawn length"
    if rules.hide_horizon:
        length += ". Players are told nothing of the length, so this is an upper bound on their play"
    return f"{known} {length}."


class _Responder(Follower):
    """It holds the problem and not its solution, which is cached, so that copies are small."""

    name = _NAME
    deterministic = True

    def __init__(self, table: StateTable, rules: Rules, seat: int) -> None:
        side = {} if rules.definition.symmetric else {"seat": seat}
        super().__init__(opponent=table_hash(table), game=rules.env_id, options=rules.options, **side)
        self._table, self._rules, self._seat = table, rules, seat

    def check_rules(self, rules: PublicRules) -> None:
        solved = self._rules.public
        unused = {name: getattr(solved, name) for name in _UNUSED_OPTIONS}
        if rules.game != solved.game or replace(rules, **unused) != solved:
            raise InputError(f"this best response is for other rules: {self._rules}")

    def begin(self, setting: Setting, seed: int) -> "PlanRun":
        if setting.seat != self._seat and not self._rules.definition.symmetric:
            raise InputError(
                f"this best response is for seat {self._seat}, and the seats of {self._rules.game} differ: "
                f"solve for the other with seat={setting.seat}"
            )
        return PlanRun(plan_against(self._table, self._rules, self._seat), self._rules)

    def move_values(self, view: View) -> dict[int, float]:
        self.check_rules(view.rules)
        run = self.begin(view.setting, 0)
        for round, (own, other) in enumerate(zip(view.my_moves, view.opponent_moves, strict=True)):
            if not run.may_meet(other):
                raise InputError(f"the opponent given could not have played as it did in round {round + 1}")
            run.observe(own, other, own)
        return run.move_values(view.round, view.ticks[0])


class PlanRun:
    def __init__(self, plan: Plan, rules: Rules) -> None:
        self._plan, self._rules, self._length = plan, rules, rules.horizon.high
        self.belief = self.gap = 0

    def choose(self, round: int) -> int:
        self._check(round)
        return self._plan.choice(round, self.belief, self.gap)

    def may_meet(self, move: int) -> bool:
        return bool(self._plan.beliefs.chances[self.belief, move])

    def move_values(self, round: int, ticks: int) -> dict[int, float]:
        """`ticks` is the seat's total so far, which counts towards a score."""
        self._check(round)
        scoring = self._rules.scoring
        banked = scoring.points(scoring.sign * ticks) if self._rules.objective == "score" else 0.0
        values = self._plan.move_values(round, self.belief, self.gap)
        return {move: banked + value for move, value in enumerate(values)}

    def _check(self, round: int) -> None:
        if self._length is not None and round >= self._length:
            raise InputError(f"this best response is for matches of at most {self._length} rounds")

    def observe(self, own: int, opponent: int, intended: int) -> None:
        self.belief = self._plan.beliefs.successors.item(self.belief, own, opponent)
        self.gap += self._plan.stakes.steps.item(own, opponent)


class _TurnResponder(Scripted):
    """It answers the same opponent from either seat."""

    name = _NAME
    deterministic = True
    needs = TURNS

    def __init__(self, opponent: Policy | Mixture, setting: Setting) -> None:
        describe = getattr(opponent, "describe", None)
        super().__init__(opponent=describe() if describe else setting.me.name)
        self._opponent, self._setting = opponent, setting
        self._plans: dict[int, TurnPlan] = {}

    def check_rules(self, rules: PublicRules) -> None:
        super().check_rules(rules)
        if rules.turns != self._setting.rules.turns:
            raise InputError(f"this best response is for other rules: {self._setting.rules}")

    def plan_for(self, seat: int) -> TurnPlan:
        if seat not in self._plans:
            self._plans[seat] = turn_plan_against(self._opponent, replace(self._setting, seat=1 - seat))
        return self._plans[seat]

    def act(self, view: View) -> int:
        self.check_rules(view.rules)
        plan = self.plan_for(view.seat)
        state = plan.state_at(view)
        return plan.game.pass_action if view.waiting or state.ended_by else plan.choice(state)

    def move_values(self, view: View) -> dict[int, float]:
        self.check_rules(view.rules)
        plan = self.plan_for(view.seat)
        state = plan.state_at(view)
        if view.waiting:
            return {plan.game.pass_action: plan.value(state).value}
        return {move: prospect.value for move, prospect in plan.by_move(state).items()}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}
