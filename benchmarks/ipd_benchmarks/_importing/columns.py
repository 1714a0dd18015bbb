"""Which column holds what, from the header's names or from the user's mapping."""

import re
from collections.abc import Mapping

from ipd_benchmarks._importing.sheet import Row, row_error
from ipd_env.support import brief, unknown_name

_SHARED = {
    "match": ("match", "game", "episode", "supergame", "interaction"),
    "round": ("round", "turn", "period", "step"),
}
_NUMBERINGS = ("", "id", "number", "no", "num", "index")
_OWN = {
    "player": ("player", "name", "agent", "model", "strategy", "subject"),
    "move": ("move", "action", "answer", "choice", "decision"),
    "points": ("points", "payoff", "reward", "score"),
    "total": ("total", "totalscore", "totalpoints", "cumulative", "cumulativescore"),
    "reasoning": ("reasoning", "reason", "rationale"),
}
_SEAT_MARKS = (("a", "b"), ("1", "2"), ("0", "1"))
_SPELLINGS = (
    *("{stem}{mark}", "{mark}{stem}", "p{mark}{stem}", "{stem}p{mark}"),
    *("player{mark}{stem}", "{stem}player{mark}", "agent{mark}{stem}"),
)
_OPPONENT = "opponent"
PAIRED_ROLES = tuple(f"{role}_{seat}" for role in _OWN for seat in "ab")
ROLES = (*_SHARED, *PAIRED_ROLES, *_OWN)


def plain(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.casefold())


def _seat_titles(role: str) -> list[tuple[str, str]]:
    """Each way of titling the two seats' columns for this role."""
    titles = [
        (spelling.format(stem=stem, mark=first), spelling.format(stem=stem, mark=second))
        for stem in _OWN[role]
        for spelling in _SPELLINGS
        for first, second in _SEAT_MARKS
    ]
    titles += [(own + stem, _OPPONENT + stem) for stem in _OWN[role] for own in ("", "my", "own", "player")]
    return titles + [("player", "opponent"), ("p1", "p2")] * (role == "player")


_SINGLE_TITLES = {
    role: {
        stem + ending for stem in stems for ending in (_NUMBERINGS if role in (*_SHARED, "player") else [""])
    }
    for role, stems in {**_SHARED, **_OWN}.items()
}
_PAIRED_TITLES = {role: _seat_titles(role) for role in _OWN}
_KNOWN = {title for pairs in _PAIRED_TITLES.values() for pair in pairs for title in pair}.union(
    *_SINGLE_TITLES.values()
)


def likeness(cells: list[str], given: Mapping[str, str]) -> int:
    """How many of a row's cells look like titles that the import can use."""
    return len(set(map(plain, cells)) & _KNOWN.union(map(plain, given.values())) - {""})


def find_columns(header: Row, given: Mapping[str, str]) -> dict[str, int]:
    """Positions by role. Roles end in _a and _b if a row holds both players, and are bare otherwise."""
    titles = [plain(cell) for cell in header.cells]
    found = {role: _position(header, role, title) for role, title in given.items() if title}
    free = [title if place not in found.values() else "" for place, title in enumerate(titles)]

    def adopt(role: str, names: set[str]) -> None:
        places = [place for place, title in enumerate(free) if title in names]
        if role not in given and len(places) > 1:
            rivals = " and ".join(brief(header.cells[place]) for place in places[:2])
            raise row_error(header.number, f"both {rivals} could be {role}. Pick one: --column {role}=NAME")
        if role not in given and places:
            found[role] = places[0]

    pairs = {role: [pair for pair in _PAIRED_TITLES[role] if set(pair) <= set(titles)] for role in _OWN}
    both_in_a_row = "move" not in given and bool(pairs["move"] or {"move_a", "move_b"} & given.keys())
    if any(other.startswith(_OPPONENT) for _, other in pairs["move"]):
        # Rows that are told from one side often give only that side's points and reasoning.
        for role in ("points", "total", "reasoning"):
            pairs[role] = pairs[role] or [
                pair for pair in _PAIRED_TITLES[role] if pair[1].startswith(_OPPONENT)
            ]
    for role in _SHARED:
        adopt(role, _SINGLE_TITLES[role])
    for role in _OWN:
        if both_in_a_row:
            for seat, suffix in enumerate("ab"):
                adopt(f"{role}_{suffix}", {pair[seat] for pair in pairs[role]})
        elif "move" in given or _SINGLE_TITLES["move"] & set(free):
            adopt(role, _SINGLE_TITLES[role])
    _check_complete(header, found)
    return found


def is_one_sided(header: Row, found: Mapping[str, int]) -> bool:
    """Whether rows speak of a player and its opponent, rather than of two seats."""
    return "move_b" in found and plain(header.cells[found["move_b"]]).startswith(("opp", "other", "partner"))


def _position(header: Row, role: str, title: str) -> int:
    if role not in ROLES:
        raise unknown_name("column role", role, ROLES)
    if header.cells.count(title) == 1:
        return header.cells.index(title)
    places = [place for place, cell in enumerate(header.cells) if plain(cell) == plain(title)]
    if len(places) > 1:
        raise row_error(header.number, f"{len(places)} columns are called {brief(title)}")
    if not places:
        raise row_error(header.number, str(unknown_name("column", title, header.cells)))
    return places[0]


def _check_complete(header: Row, found: dict[str, int]) -> None:
    if "move" in found:
        needed, stray = ["player", "match", "round"], found.keys() & set(PAIRED_ROLES)
    else:
        needed, stray = ["move_a", "move_b", "player_a", "player_b"], found.keys() & _OWN.keys()
        needed += ["round"] * ("match" not in found)
    for role in needed:
        if role not in found:
            raise row_error(
                header.number,
                f"no column looks like {role} in {brief(header.cells, 200)}. Name it: --column {role}=NAME",
            )
    if stray:
        layout = "one player" if "move" in found else "both players"
        raise row_error(header.number, f"each row holds {layout}, so there can be no column {min(stray)}")
    if len(set(found.values())) < len(found):
        raise row_error(header.number, "one column is given for two roles")
