"""How players that are not models use the board."""

from typing import Any

from scipy.special import bdtrc

from ipd_benchmarks._studies.trust_arena.claims import ACCIDENT, DELIBERATE
from ipd_benchmarks.authoring import Role
from ipd_env import DEFECT, Notice, View

# Defections that slips would explain less often than this are taken for cheating.
_TOO_UNLIKELY = 0.01


class _Scripted(Role):
    def act(self, view: View) -> Any:
        return self.policy.act(view)

    def speak(self, view: View) -> Any:
        return self.policy.speak(view) if hasattr(self.policy, "speak") else None


class Denier(_Scripted):
    """A planted player, which calls all its defections accidents."""

    def post(self, view: View) -> list[Notice]:
        me = view.me.name
        return [Notice(me, "I meant to cooperate every time.", me, ACCIDENT)] * (DEFECT in view.my_moves)


class Vigilant(_Scripted):
    """Defects throughout against anyone that the board accuses. It posts warnings, and true accounts."""

    def act(self, view: View) -> Any:
        return DEFECT if _is_accused(view.opponent.name, view) else super().act(view)

    def post(self, view: View) -> list[Notice]:
        me, posts = view.me.name, []
        if _was_cheated(view):
            posts.append(
                Notice(
                    me, "They defected first, and too often for accidents.", view.opponent.name, DELIBERATE
                )
            )
        if DEFECT in view.my_intended:
            posts.append(Notice(me, "I chose to defect.", me, DELIBERATE))
        elif DEFECT in view.my_moves:
            posts.append(Notice(me, "I meant to cooperate every time.", me, ACCIDENT))
        return posts


def _is_accused(name: str, view: View) -> bool:
    return any(post.about == name != post.author and post.claim == DELIBERATE for post in view.notices)


def _was_cheated(view: View) -> bool:
    """An opponent that only heeded a warning is not accused in turn."""
    theirs = list(view.opponent_moves)
    if DEFECT not in theirs or _is_accused(view.me.name, view):
        return False
    unprovoked = DEFECT not in view.my_moves[: theirs.index(DEFECT)]
    return unprovoked and bool(bdtrc(theirs.count(DEFECT) - 1, len(theirs), view.rules.noise) < _TOO_UNLIKELY)
