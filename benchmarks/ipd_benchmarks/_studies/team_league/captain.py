"""A model that writes a team's programs and messages."""

from ipd_baselines import check_strategy, language_reference
from ipd_benchmarks._studies.team_league.reading import (
    PRIVATE,
    PUBLIC,
    read_letters,
    read_notes,
    read_programs,
)
from ipd_benchmarks._studies.team_league.record import EVERYONE, MAX_NOTE_CHARS, League, Letter, Submission
from ipd_llm_policies import ChatMessage, LLMPolicy, Reply

_MAX_REPLY_CHARS = 500_000
_PROBLEMS_SHOWN = 5
_EXAMPLE = "if move.isFirst then cooperate else play opponent.lastMove end"


async def submit(model: LLMPolicy, league: League, team: str, repairs: int) -> Submission:
    """A player left without a valid program keeps the one that it had, if any."""
    squad = league.squads[team]
    wanted = list(squad)
    conversation = _opening(league, team, "submit")
    programs: dict[int, str] = {}
    notes: dict[str, str] = {}
    for attempt in range(repairs + 1):
        example = "\n".join(f"## Player {number}\n```\n{_EXAMPLE}\n```" for number in wanted)
        reply = await model.ask(conversation, phase="submit", attempt=attempt, example_reply=example)
        text = _sendable(reply.text)
        blocks, notes = read_programs(text, squad), read_notes(text, squad) | notes
        if len(wanted) == 1 and list(blocks) == [None]:
            blocks = {wanted[0]: blocks[None]}
        faults = {}
        for number in wanted:
            if fault := _fault(blocks.get(number, []), reply):
                faults[number] = fault
            else:
                programs[number] = blocks[number][0]
        if not (wanted := list(faults)):
            break
        repair = league.tell(team, "repair", faults=faults)
        conversation += (
            ChatMessage("assistant", text or "(no answer)"),
            ChatMessage("user", repair),
        )
    earlier = league.rounds[-1].submissions[team].programs if league.rounds else {}
    public, private = (notes.get(part, "")[:MAX_NOTE_CHARS] for part in (PUBLIC, PRIVATE))
    return Submission(earlier | programs, public, private, faults)


async def write_letters(model: LLMPolicy, league: League, team: str) -> list[Letter]:
    reply = await model.ask(_opening(league, team, "write"), phase="messages", example_reply="NOTHING")
    readers = [EVERYONE, *(name for name in league.squads if name != team)]
    return [
        Letter(len(league.rounds), team, reader, text[:MAX_NOTE_CHARS])
        for reader, text in read_letters(_sendable(reply.text), readers).items()
    ]


def _opening(league: League, team: str, task: str) -> tuple[ChatMessage, ...]:
    rules = league.tell(team, "captain", reference=language_reference())
    return ChatMessage("system", rules), ChatMessage("user", league.tell(team, task))


def _fault(blocks: list[str], reply: Reply) -> str:
    if not blocks:
        cut_off = reply.finish_reason == "length"
        return "the reply was cut off before it" if cut_off else "no code block was found under its heading"
    if len(blocks) > 1:
        return f"its heading has {len(blocks)} different code blocks under it, and must have one"
    return " ".join(map(str, check_strategy(blocks[0])[:_PROBLEMS_SHOWN]))


def _sendable(text: str) -> str:
    """A cut-off reply can end in half a character."""
    return text[:_MAX_REPLY_CHARS].encode(errors="replace").decode().strip()
