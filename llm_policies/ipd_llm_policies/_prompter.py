"""From a view to messages, and from a reply to a move. Nothing here calls a model or keeps any state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ipd_env import COOPERATE, DEFECT, PublicRules, View
from ipd_env.authoring import named_key, require_game
from ipd_llm_policies._calls import ChatMessage, Reply
from ipd_llm_policies._options import PERSONAS, Options
from ipd_llm_policies._prompts.context import framing_of, move_labels
from ipd_llm_policies._prompts.framings import OVERT
from ipd_llm_policies._prompts.messages import Messages, Prompt
from ipd_llm_policies._replies.chat import spoken_part, tagged_message
from ipd_llm_policies._replies.formats import TRUST_RATINGS, ReplyFormat
from ipd_llm_policies._replies.own_parser import read_with
from ipd_llm_policies._replies.parse import MAX_REPLY_CHARS, ParsedReply, parse_reply
from ipd_llm_policies._replies.thinking import split_thinking


@dataclass(frozen=True)
class Prompter:
    options: Options
    scores: bool = False
    """Whether the model picks among given answers, and so writes neither reasoning nor thinking."""

    @cached_property
    def _format(self) -> ReplyFormat:
        options = self.options
        return ReplyFormat(options.reply_format, options.reasoning and not self.scores, options.trust)

    def check_rules(self, rules: PublicRules, player: str) -> None:
        for setting, is_for_two_moves in {
            "framing": self.options.framing != OVERT,
            "persona": self.options.persona in PERSONAS,
            "fallback": self.options.fallback in ("cooperate", "defect"),
        }.items():
            if is_for_two_moves:
                require_game(f"with that {setting}, {player}", ["ipd"], rules)

    def labels(self, rules: PublicRules, seat: int) -> list[str]:
        return move_labels(rules, framing_of(self.options))

    def prompt(self, view: View, seed: int) -> Prompt:
        return Prompt(view, self.options, self._format, seed)

    def for_the_model(self, messages: Sequence[ChatMessage]) -> Messages:
        """If the model has no system role, the first user message starts with what that would hold."""
        if self.options.system_role:
            return tuple(messages)
        rules = [message.content for message in messages if message.role == "system"]
        turns = [message for message in messages if message.role != "system"]
        opening = turns.pop(0).content if turns and turns[0].role == "user" else ""
        return ChatMessage("user", _paragraphs(*rules, opening)), *turns

    def valid_replies(self, view: View) -> tuple[str, ...]:
        labels = self.labels(view.rules, view.seat)
        ratings = TRUST_RATINGS if self._format.trust else [0]
        return tuple(
            self._format.write(labels[action], rating) for action in view.legal_actions for rating in ratings
        )

    @property
    def valid_chat_reply(self) -> str:
        return "<message>Hello.</message>" if self.options.chat_format == "tagged" else "Hello."

    def read_move(self, view: View, reply: Reply) -> ParsedReply:
        options = self.options
        if reply.refused:
            return ParsedReply(None, "refused", reply.reasoning)
        if options.set_aside_thinking or options.parser:
            reply = thinking_set_aside(reply)
        labels, cut_off = self.labels(view.rules, view.seat), reply.finish_reason == "length"
        if options.parser is None:
            has_initials = options.framing == OVERT and not view.rules._on_board
            parsed = parse_reply(
                reply.text,
                [[label, label[0]] if has_initials else [label] for label in labels],
                legal=view.legal_actions,
                cut_off=cut_off,
                strict=self._format.name if options.strict else None,
                reasoning=self._format.reasoning,
                trust=self._format.trust,
            )
        elif cut_off or not reply.text:
            parsed = ParsedReply(None, "cut_off" if cut_off else "empty", reply.text)
        elif len(reply.text) > MAX_REPLY_CHARS:
            parsed = ParsedReply(None, "malformed")
        else:
            parsed = read_with(options.parser, reply.text, labels, view.legal_actions)
        return replace(parsed, reasoning=_paragraphs(reply.reasoning, parsed.reasoning))

    def read_message(self, reply: Reply) -> str | None:
        if reply.refused:
            return None
        if self.options.chat_format == "tagged":
            message = tagged_message(reply.text)
        else:
            message = spoken_part(reply.text, may_be_thinking=self._may_be_thinking(reply))
        return message[: self.options.message_limit] or None

    def read_answer(self, reply: Reply) -> Reply:
        """The reply to a question outside the match, with all that is or may be thinking out of its text."""
        answer = thinking_set_aside(reply)
        return replace(answer, text="", reasoning=answer.text) if self._may_be_thinking(reply) else answer

    def fallback(self, view: View, seed: int) -> int | None:
        """The move that stands in for a valid reply, or None if the match is to fail."""
        if self.options.fallback == "random":
            return view.legal_actions[named_key("fallback", seed, view.round) % len(view.legal_actions)]
        return {"cooperate": COOPERATE, "defect": DEFECT}.get(self.options.fallback)

    def _may_be_thinking(self, reply: Reply) -> bool:
        """A chat template may open the thinking itself. Cut off before its end, it then bears no mark."""
        if reply.finish_reason != "length" or (self.scores and not self.options.thinking):
            return False
        return not (reply.reasoning or split_thinking(reply.text[:MAX_REPLY_CHARS]).is_marked)


def thinking_set_aside(reply: Reply) -> Reply:
    said, thought, unfinished, _ = split_thinking(reply.text)
    ending = "length" if unfinished else reply.finish_reason
    return replace(reply, text=said, reasoning=_paragraphs(reply.reasoning, thought), finish_reason=ending)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
