"""Scripted stand-ins for models, and views to ask them about."""

import ipd_env
from ipd_env import Setting, View


class Script:
    """A model that gives these replies in turn, repeats the last, and keeps what it was sent."""

    def __init__(self, *replies):
        self.replies, self.sent = replies, []

    def __call__(self, messages):
        self.sent.append(messages)
        return self.replies[min(len(self.sent), len(self.replies)) - 1]

    @property
    def prompts(self):
        return ["\n".join(message["content"] for message in messages) for messages in self.sent]


class MemoryJournal:
    """Stores and replays as the journal of a run does."""

    def __init__(self):
        self.calls = {}

    async def call(self, key, request, send):
        if key not in self.calls:
            self.calls[key] = request, await send()
        stored_request, reply = self.calls[key]
        assert stored_request.digest == request.digest
        return reply

    @property
    def replies(self):
        return [reply for _, reply in self.calls.values()]


def view_of(game="ipd", mine=(), theirs=(), *, intended=None, messages=(), setting=None, **options):
    rules = ipd_env.make(game, **options).rules.public
    return View.from_history(
        Setting(rules, **setting or {}), mine, theirs, my_intended=intended, messages=messages
    )


def prompt_of(policy, view, **options):
    return "\n".join(message.content for message in policy.messages(view, **options))


def always(action):
    return lambda view: action


def first_legal(view):
    return view.legal_actions[0]
