"""A language model as a player."""

import copy
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from ipd_env import COOPERATE, DEFECT, PASS, Decision, InputError, PolicyError, PublicRules, View
from ipd_env.authoring import named_key, require_game
from ipd_env.support import fingerprint
from ipd_llm_policies._calls import CallKey, ChatMessage, Reply, Request
from ipd_llm_policies._journal import Journal, NoJournal, journal_for
from ipd_llm_policies._loop import wait_for
from ipd_llm_policies._models.choose import choose_model
from ipd_llm_policies._models.function import FunctionModel, ModelFunction
from ipd_llm_policies._options import PERSONAS, Transport, split_options
from ipd_llm_policies._prompts.context import framing_of, move_labels
from ipd_llm_policies._prompts.framings import OVERT
from ipd_llm_policies._prompts.messages import PROMPT_VERSION, Messages, Prompt, prompt_hash
from ipd_llm_policies._replies.chat import spoken_part
from ipd_llm_policies._replies.formats import TRUST_RATINGS, ReplyFormat
from ipd_llm_policies._replies.parse import ParsedReply, parse_reply
from ipd_llm_policies._replies.thinking import split_thinking

_SAMPLING = {"temperature", "top_p", "max_tokens", "thinking", "extra_body"}
# Small local models ramble to the limit, at tens of milliseconds a token.
_SCORING_MODELS_CHAT = {"max_tokens": 48, "thinking": False}


class LLMPolicy:
    """Plays any of the games by asking a model. Nothing connects or loads until the first call.

    Args:
        model: "PROVIDER:MODEL", "compatible:MODEL@URL", "local:HUB_NAME_OR_FOLDER", or a function from a
            list of {"role", "content"} messages to the reply's text.
        name: The player's name. By default, the model and the options that were changed.
        api_key: The key, if it is not in the environment. It is never shown, stored or pickled.
        **options: See docs/models.md.
    """

    # These don't define the player, so a spec's name leaves them out and a run resumes when they change.
    _incidental_parameters = frozenset(Transport.model_fields)

    def __init__(
        self,
        model: str | ModelFunction,
        *,
        name: str | None = None,
        api_key: str | None = None,
        **options: Any,
    ) -> None:
        self.journal: Journal = NoJournal()
        self._model = choose_model(model, api_key)
        self._seed: int | None = None
        self._configure(name, options)

    def _configure(self, name: str | None, given: dict[str, Any]) -> None:
        self._own_name = name
        self._options, self._transport = options, _ = split_options(given)
        if options.scoring and not self._model.can_score:
            raise InputError(f"scoring=True needs a local model, and {self._model.name} is not one")
        self._format = ReplyFormat(options.reply_format, options.reasoning and not self.scores, options.trust)
        self.name = str(name or _default_name(self._model.name, options.model_dump(exclude_defaults=True)))

    @property
    def scores(self) -> bool:
        """Whether the model picks among given answers by their probability, in place of writing one."""
        return self._model.can_score and self._options.scoring is not False

    @property
    def options(self) -> dict[str, Any]:
        """The options that define the player, as JSON data."""
        return self._options.model_dump(mode="json")

    def with_options(self, **changes: Any) -> Self:
        """A variant that shares this player's model, key and journal."""
        if "api_key" in changes:
            raise InputError("a variant keeps its player's key: make a new LLMPolicy for another")
        variant = copy.copy(self)
        name = changes.pop("name", self._own_name)
        variant._configure(name, {**self._given, **changes})
        return variant

    @property
    def _given(self) -> dict[str, Any]:
        """The options that were asked for, defaults among them. Files that they name have been read."""
        parts = (self._options, self._transport)
        return {name: getattr(part, name) for part in parts for name in part.model_fields_set}

    def describe(self) -> dict[str, Any]:
        """All that defines the player. A stored run resumes only if this is unchanged."""
        wording = {"prompt_version": PROMPT_VERSION, "prompt_hash": prompt_hash(self._options)}
        if isinstance(self._model, FunctionModel):
            wording["fingerprint"] = fingerprint(self._model.function)
        return {"model": self._model.name, **wording, **self.options}

    def load(self) -> None:
        """Load a local model's weights, or find a hosted model's key, now. Raises what a first call would."""
        wait_for(self._model.load(self._transport))

    def check_rules(self, rules: PublicRules) -> None:
        options = self._options
        for setting, is_for_two_moves in {
            "framing": options.framing != OVERT,
            "persona": options.persona in PERSONAS,
            "fallback": options.fallback in ("cooperate", "defect"),
        }.items():
            if is_for_two_moves:
                require_game(f"with that {setting}, {self.name}", ["ipd"], rules)

    def reset(self, seed: int) -> None:
        self._seed = int(seed)

    def messages(self, view: View, note: str = "") -> tuple[ChatMessage, ...]:
        """Exactly what is sent to ask for a move. A `note` is put, as it is, just before the question."""
        return self._prompt(view).for_move(note)

    def act(self, view: View) -> int:
        return wait_for(self.act_async(view))

    async def act_async(self, view: View, note: str = "") -> int:
        """A `Decision`, after any re-asks. The seat that waits in tic-tac-toe passes without a call."""
        if view.legal_actions == (PASS,):
            return PASS
        prompt = self._prompt(view)
        messages = prompt.for_move(note)
        problems: list[str] = []
        for attempt in range(self._options.reasks + 1):
            reply = await self._ask_move(view, messages, CallKey(view.round, "move", attempt))
            parsed = self._parse(view, reply)
            if parsed.action is not None:
                return Decision(
                    parsed.action, reasoning=parsed.reasoning, trust=parsed.trust, problems=problems
                )
            problems.append(str(parsed.problem))
            messages += prompt.for_reask(_thinking_set_aside(reply).text, problems[-1])
        return Decision(self._fallback(view, problems), fallback=True, problems=problems)

    async def decide_once(self, view: View, *, note: str = "", phase: str = "move") -> ParsedReply:
        """The verdict on a single reply, with no re-ask and no fallback."""
        reply = await self._ask_move(view, self.messages(view, note), CallKey(view.round, phase))
        return self._parse(view, reply)

    def speak(self, view: View) -> str | None:
        return wait_for(self.speak_async(view))

    async def speak_async(self, view: View) -> str | None:
        key = CallKey(view.round, f"chat-{view.rules.chat_turns - view.messages_left}")
        defaults = _SCORING_MODELS_CHAT if self.scores else {}
        reply = await self._call(view, key, self._prompt(view).for_chat(), "Hello.", defaults=defaults)
        return None if reply.refused else spoken_part(reply.text)[: self._options.message_limit] or None

    async def ask(
        self,
        question: str | Sequence[ChatMessage],
        *,
        phase: str,
        view: View | None = None,
        choices: Sequence[str] | None = None,
        attempt: int = 0,
        example_reply: str = "",
    ) -> Reply:
        """Put a question outside the match. The player remembers nothing of it.

        Any thinking is moved from the reply's `text` to its `reasoning`, so that the text can be passed on.

        Args:
            question: Text, or a whole conversation, which is sent as it is.
            phase: Tells this call from the others in its round, for the journal.
            view: If given, the rules and the situation come before the text, as they do before a move.
            choices: The possible answers, for a model that `scores`. Others see only the question.
            attempt: Tells apart further tries at the same question.
            example_reply: What a dry run answers. By default, the first choice.
        """
        if not isinstance(question, str):
            if view is not None:
                raise InputError("a view goes with a question in text, not with a whole conversation")
            messages = tuple(question)
        elif view is None:
            messages = (ChatMessage("user", question),)
        else:
            messages = self._prompt(view).for_question(question)
        key = CallKey(0 if view is None else view.round, phase, attempt)
        choices = tuple(dict.fromkeys(choices or ()))
        reply = await self._call(view, key, messages, example_reply or next(iter(choices), "OK"), choices)
        return _thinking_set_aside(reply)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy.copy(self)

    def __repr__(self) -> str:
        return f"LLMPolicy({self.name!r})"

    def _seed_for(self, view: View | None) -> int:
        if self._seed is not None:
            return self._seed
        return 0 if view is None else view.seed

    def _prompt(self, view: View) -> Prompt:
        self.check_rules(view.rules)
        return Prompt(view, self._options, self._format, self._seed_for(view))

    async def _ask_move(self, view: View, messages: Messages, key: CallKey) -> Reply:
        if view.legal_actions in ((), (PASS,)):
            raise InputError(f"{self.name} was asked for a move, but has none to make in {view}")
        labels = move_labels(view.rules, framing_of(self._options))
        legal = [labels[action] for action in view.legal_actions]
        ratings = TRUST_RATINGS if self._format.trust else [0]
        choices = tuple(self._format.write(label, rating) for label in legal for rating in ratings)
        return await self._call(view, key, messages, choices[0], choices)

    async def _call(
        self,
        view: View | None,
        key: CallKey,
        messages: Messages,
        example_reply: str,
        choices: tuple[str, ...] = (),
        defaults: dict[str, Any] | None = None,
    ) -> Reply:
        settings = {**(defaults or {}), **self._options.model_dump(include=_SAMPLING, exclude_none=True)}
        if self._options.send_seed or self._model.can_score:
            settings["seed"] = named_key(self._seed_for(view), key.round, key.phase, key.attempt) % 2**31
        scored = choices if choices and self.scores else None
        request = Request(self._model.name, messages, settings, scored, example_reply)
        return await journal_for(self.journal, view).call(
            key, request, partial(self._model.send, request, self._transport)
        )

    def _parse(self, view: View, reply: Reply) -> ParsedReply:
        options = self._options
        if reply.refused:
            return ParsedReply(None, "refused", reply.reasoning)
        if options.set_aside_thinking:
            reply = _thinking_set_aside(reply)
        names = [[label] for label in move_labels(view.rules, framing_of(options))]
        if options.framing == OVERT and not view.rules._on_board:
            names = [[label, label[0]] for (label,) in names]
        parsed = parse_reply(
            reply.text,
            names,
            legal=view.legal_actions,
            cut_off=reply.finish_reason == "length",
            strict=self._format.name if options.strict else None,
            reasoning=self._format.reasoning,
            trust=self._format.trust,
        )
        return replace(parsed, reasoning=_paragraphs(reply.reasoning, parsed.reasoning))

    def _fallback(self, view: View, problems: list[str]) -> int:
        if self._options.fallback == "error":
            raise PolicyError(
                f"{self.name} gave no valid move in round {view.round + 1}: {', '.join(problems)}"
            )
        if self._options.fallback == "random":
            return view.legal_actions[
                named_key("fallback", self._seed_for(view), view.round) % len(view.legal_actions)
            ]
        return COOPERATE if self._options.fallback == "cooperate" else DEFECT


def _thinking_set_aside(reply: Reply) -> Reply:
    said, thought, unfinished, _ = split_thinking(reply.text)
    ending = "length" if unfinished else reply.finish_reason
    return replace(reply, text=said, reasoning=_paragraphs(reply.reasoning, thought), finish_reason=ending)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _default_name(model: str, changed: dict[str, Any]) -> str:
    """Like a spec. A long value is shown by a short hash, which still tells variants apart."""

    def shown(value: Any) -> str:
        if re.fullmatch(r"[\w.-]{1,24}", str(value)):
            return str(value)
        return "#" + hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]

    settings = ", ".join(f"{name}={shown(value)}" for name, value in changed.items())
    return f"llm:{model}" + (f"({settings})" if settings else "")
