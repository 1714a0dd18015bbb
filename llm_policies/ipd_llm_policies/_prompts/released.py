"""Where the first release's wording holds. Stored runs resume only if its prompts stay byte for byte."""

from ipd_env import PublicRules
from ipd_llm_policies._options import Options
from ipd_llm_policies._prompts.framings import Framing
from ipd_llm_policies._prompts.sources import NAMES

# Its templates were written for these games, whose titles it put in a sentence like this.
_GAMES = frozenset({"ipd-v0", "rps-v0", "tictactoe-v0"})
TITLES = {
    "Iterated prisoner's dilemma": "the iterated prisoner's dilemma",
    "Repeated rock-paper-scissors": "repeated rock-paper-scissors",
    "Tic-tac-toe": "tic-tac-toe",
}


def later_templates(rules: PublicRules, options: Options, framing: Framing) -> tuple[str, ...]:
    """The templates whose released wording can't say what these rules and options need."""
    has_new_noise = rules.noise and rules.action_counts != (2, 2)
    has_new_words = framing.phrases or framing.labels_of(0) != framing.labels_of(1)
    if rules.definition.id not in _GAMES or has_new_noise or has_new_words:
        return NAMES
    is_needed = {"chat": options.chat_format == "tagged", "move": options.predict}
    return tuple(name for name in is_needed if is_needed[name])
