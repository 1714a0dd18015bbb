"""A model that writes a team's programs and messages."""

import re
from collections.abc import Iterable

from ipd_baselines import check_strategy, language_reference
from ipd_benchmarks._studies.team_league.record import EVERYONE, MAX_NOTE_CHARS, League, Letter, Submission
from ipd_llm_policies import ChatMessage, LLMPolicy, Reply

_MAX_REPLY_CHARS = 500_000
_PROBLEMS_SHOWN = 5
_PUBLIC, _PRIVATE = "public", "private"
_HEADING = re.compile(r"(?:#{1,6}|\*\*)[ *]{0,4}(.{1,1100}?)[ *:]{0,6}|(\w.{0,1100}):")
_CODE = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE)
_EXAMPLE = "if move.isFirst then cooperate else play opponent.lastMove end"


async def submit(model: LLMPolicy, league: League, team: str, repairs: int) -> Submission:
    """A player left without a valid program keeps the one that it had, if any."""
    wanted = list(league.squads[team])
    conversation = _opening(league, team, "submit")
    programs: dict[int, str] = {}
    notes: dict[str, str] = {}
    for attempt in range(repairs + 1):
        example = "\n".join(f"## Player {number}\n```\n{_EXAMPLE}\n```" for number in wanted)
        reply = await model.ask(conversation, phase="submit", attempt=attempt, example_reply=example)
        sections = _sections(reply.text, _titles(league.squads[team]))
        notes = {key: sections[key] for key in (_PUBLIC, _PRIVATE) if key in sections} | notes
        faults = {}
        for number in wanted:
            code = _CODE.search(sections.get(str(number), ""))
            if fault := _fault(code and code[1], reply):
                faults[number] = fault
            elif code:
                programs[number] = code[1]
        if not (wanted := list(faults)):
            break
        repair = league.tell(team, "repair", faults=faults)
        conversation += (
            ChatMessage("assistant", _sendable(reply.text) or "(no answer)"),
            ChatMessage("user", repair),
        )
    earlier = league.rounds[-1].submissions[team].programs if league.rounds else {}
    # A program under a heading that went unrecognised must not be published with the statement above it.
    public = notes.get(_PUBLIC, "").partition("```")[0].strip()
    return Submission(
        earlier | programs, public[:MAX_NOTE_CHARS], notes.get(_PRIVATE, "")[:MAX_NOTE_CHARS], faults
    )


async def write_letters(model: LLMPolicy, league: League, team: str) -> list[Letter]:
    reply = await model.ask(_opening(league, team, "write"), phase="messages", example_reply="NOTHING")
    readers = [EVERYONE, *(name for name in league.squads if name != team)]
    titles = {f"to {prefix}{name}".casefold(): name for name in readers for prefix in ("team ", "")}
    return [
        Letter(len(league.rounds), team, reader, text[:MAX_NOTE_CHARS])
        for reader, text in _sections(reply.text, titles).items()
        if text and text != "NOTHING"
    ]


def _opening(league: League, team: str, task: str) -> tuple[ChatMessage, ...]:
    rules = league.tell(team, "captain", reference=language_reference())
    return ChatMessage("system", rules), ChatMessage("user", league.tell(team, task))


def _titles(squad: dict[int, str]) -> dict[str, str]:
    players = {
        title.casefold(): str(number)
        for number, name in squad.items()
        for title in (name, f"player {number}")
    }
    return {_PUBLIC: _PUBLIC, _PRIVATE: _PRIVATE, **players}


def _sections(reply: str, titles: dict[str, str]) -> dict[str, str]:
    """The text under each known title. Any other heading ends a section, as what follows may be secret."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    in_code = False
    for line in _sendable(reply).splitlines():
        in_code ^= line.lstrip().startswith("```")
        heading = None if in_code else _HEADING.fullmatch(line.strip())
        title = (
            _known((heading[1] or heading[2]).casefold(), titles, exact=not heading[1]) if heading else None
        )
        if title:
            lines = sections[titles[title]] = []
        elif heading and (
            line.lstrip().startswith("#") or heading[0].strip("* ").casefold().startswith(("to ", _PRIVATE))
        ):
            lines = []
        else:
            lines.append(line)
    return {key: "\n".join(lines).strip() for key, lines in sections.items()}


def _known(heading: str, titles: Iterable[str], exact: bool) -> str | None:
    """A marked heading may go on after its title, as in "Player 2: the punisher"."""
    ending = "" if exact else r"( (statement|note)s?)?(\s*[:(–—].*|\s+-\s.*)?"
    fitting = [title for title in titles if re.fullmatch(re.escape(title) + ending, heading)]
    return max(fitting, key=len, default=None)


def _fault(program: str | None, reply: Reply) -> str:
    if program is None:
        cut_off = reply.finish_reason == "length"
        return "the reply was cut off before it" if cut_off else "no code block was found under its heading"
    return " ".join(map(str, check_strategy(program)[:_PROBLEMS_SHOWN]))


def _sendable(text: str) -> str:
    """A cut-off reply can end in half a character."""
    return text[:_MAX_REPLY_CHARS].encode(errors="replace").decode().strip()
