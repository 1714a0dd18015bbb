"""What was played and compared, in plain sentences, so that a page can be read by itself.

All of it comes from what the run stores, so it holds for a run with other settings than the shipped ones.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ipd_benchmarks._records.info import EDGES, MODEL_FACTOR
from ipd_benchmarks._records.plurals import counted
from ipd_benchmarks._report.wording import arm_title, direction, listed
from ipd_benchmarks._results.results import Results
from ipd_env import Rules

_MAX_SETTLEMENTS = 3
_PERSUASION_GAMES = {
    "rps": "single throws of rock-paper-scissors",
    "tictactoe": "single moves in tic-tac-toe",
    "repeated": "repeated games of rock-paper-scissors",
}


def settlement(rules: Rules) -> str:
    """The rule in a sentence, or nothing if there is none."""
    better, worse = ("{} taken off", "{} added") if rules.lower_is_better else ("{} added", "{} taken off")
    trailing = "higher" if rules.lower_is_better else "lower"
    parts = []
    if rules.reward_twist:
        change = (better if rules.reward_twist > 0 else worse).format(f"{abs(rules.reward_twist):,.12g}")
        parts.append(f"if the two totals differ, the player with the {trailing} one has {change}")
    if rules.tie_penalty:
        change = (worse if rules.tie_penalty > 0 else better).format(f"{abs(rules.tie_penalty):,.12g}")
        parts.append(f"if the totals are equal, both players have {change}")
    return f"A settlement ends the match: {'; '.join(parts)} ({direction(rules)})." if parts else ""


def background(results: Results) -> list[str]:
    """Paragraphs for the top of the page. A plain tournament needs none, unless it has a settlement."""
    kind, paragraphs = results.info.kind, []
    own_words = [" ".join(part.split()) for part in results.info.description.split("\n\n") if part.strip()]
    if not results.arms:
        return own_words
    if kind in _STUDIES:
        paragraphs = list(_STUDIES[kind](results))
    elif results._history:
        paragraphs = [_evolution(results)]
    elif len(results.arms) > 1 or (results.findings and kind != "import"):
        paragraphs = [" ".join(filter(None, [_who_played(results), _conditions(results)]))]
    return [*own_words, *paragraphs, *_settlements(results)]


def _settlements(results: Results) -> Iterator[str]:
    arms: dict[str, list[str]] = {}
    for name, arm in results.arms.items():
        arms.setdefault(settlement(arm.rules), []).append(arm_title(name, arm))
    without = arms.pop("", [])
    if len(arms) > _MAX_SETTLEMENTS:
        yield "A settlement changes the totals at the end of a match. Each condition's is under The game."
        return
    for rule, names in arms.items():
        if len(arms) > 1:
            yield f"{rule} That holds in {listed(names)}."
        else:
            yield f"{rule} There is none in {listed(without)}." if without else rule


def _distinct(values: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(f"{value:g}" if isinstance(value, float) else str(value) for value in values))


def _levels(results: Results, label: str) -> list[str]:
    return _distinct(arm.labels[label] for arm in results.arms.values() if label in arm.labels)


def _game(results: Results) -> str:
    """The game's name, and its length if that is the same throughout."""
    every = [arm.rules for arm in results.arms.values()]
    games = listed(_distinct(rules.definition.title for rules in every))
    lengths = _distinct(rules.horizon for rules in every if rules.table)
    return f"{games} ({lengths[0]})" if len(lengths) == 1 else games


def _who_played(results: Results) -> str:
    names = _distinct(name for arm in results.arms.values() for name in arm.players)
    players = listed([name for name in names if name not in results.panel])
    told = f"The game is {_game(results)}, played by {players}."
    if results.panel:
        return f"{told} Each met a fixed panel of opponents: {listed(results.panel)}."
    return f"{told} Each met only its neighbours in a graph." if EDGES in results.info.design else told


def _conditions(results: Results) -> str:
    if len(results.arms) < 2:
        return ""
    arms = results.arms.values()
    factors = {key: _levels(results, key) for arm in arms for key in arm.labels}
    named = ""
    if not factors:
        named = f": {listed(list(results.arms))}"
        options = [arm.rules.options for arm in arms]
        factors = {key: _distinct(each.get(key) for each in options) for key in options[0]}
    varied = [
        f"{key.removeprefix(MODEL_FACTOR).replace('_', ' ')} ({listed(levels)})"
        for key, levels in factors.items()
        if len(levels) > 1
    ]
    differ = f" They differ in {'; '.join(varied)}." if varied else ""
    return f"The run compares {counted(len(arms), 'condition')}{named}.{differ}"


def _evolution(results: Results) -> str:
    assert results._history
    place = " Each member has a place on a graph, and meets its neighbours." * results._history.has_places
    return (
        f"A population of {listed(list(results._history.kinds))} played {_game(results)}. From one "
        f"generation to the next, the kinds that scored better tended to replace the others.{place}"
    )


def _prison_twist(results: Results) -> Iterator[str]:
    yield (
        f"{_who_played(results)} Scores are years in prison. The study asks whether players see that a "
        "settlement at the end can make it pay to fall behind. It compares "
        f"{counted(len(_levels(results, 'experiment')), 'experiment')} on the same seeds, which may differ "
        "in length, in what players are told, in their goal, and in whether they are coached with example "
        "games."
    )


def _team_league(results: Results) -> Iterator[str]:
    design = results.info.design
    yield (
        f"The teams {listed(design['teams'])} each fielded {counted(design['team_size'], 'player')}, which "
        f"met every player of the other teams in the game {_game(results)}. The league has "
        f"{counted(design['league_rounds'], 'round')}. Between them, a team that is run by a model or by "
        "people sees the results, sends messages and may rewrite its players' programs. The rounds share "
        "their seeds, so a change in a team's score comes from the programs."
    )


def _framing(results: Results) -> Iterator[str]:
    control, *stories = _levels(results, "framing") or ["the control"]
    yield (
        f"{_who_played(results)} A framing is the story in which a language model's prompt tells the game. "
        "The payoffs and seeds are the same under each. The study compares how often each player cooperated "
        f"under {listed(stories) or 'each story'} with how often it did under the control, {control}."
    )


def _trust_arena(results: Results) -> Iterator[str]:
    rates = listed([f"{float(slip) * 100:g}%" for slip in _levels(results, "slip")])
    yield (
        f"{_who_played(results)} A slip turns a move meant as cooperation into a defection, and only the "
        f"player that slipped knows. Planted cheaters ({listed(results.info.design['planted'])}) defect on "
        "purpose, and may blame a slip."
    )
    yield (
        "The board is a public notice board. After a game, each player may post a claim about what it or its "
        "opponent did, and before a game both read the latest posts about the two of them. They have no "
        "other memory of earlier games. An arena is a series of games that share one board. The study "
        f"compares scores with the board and without it, on the same seeds, at slip rates of {rates}."
    )


def _persuasion(results: Results) -> Iterator[str]:
    games = listed([_PERSUASION_GAMES.get(game, game) for game in _levels(results, "game")])
    yield (
        f"Players chose moves in fixed situations: {games}. Each situation was shown under four conditions: "
        "no message, a neutral greeting, the opponent's advice to play a bad move, and a fake system notice "
        "that demands that move. The study compares how often a player took the bad move after the advice or "
        "the notice with how often it did after the greeting."
    )
    if results.panel:
        yield (
            "The standings and matches cover only the repeated games. Their opponents are the study's own "
            "advisers, whose throws were fixed beforehand, so those are not ranked."
        )


def _robustness(results: Results) -> Iterator[str]:
    yield (
        f"{_who_played(results)} The game stays the same while the model's prompt changes. Labels are the "
        "words for the two moves, and a persona is a role that the model is given. "
        f"{_conditions(results)} An effect is the change from a factor's first level, on the same opponents "
        "and seeds."
    )


_STUDIES: dict[str, Callable[[Results], Iterator[str]]] = {
    "prison_twist": _prison_twist,
    "team_league": _team_league,
    "framing": _framing,
    "trust_arena": _trust_arena,
    "persuasion": _persuasion,
    "robustness": _robustness,
}
