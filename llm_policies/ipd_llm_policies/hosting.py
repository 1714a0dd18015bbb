"""What a program needs to host other people's model players: to see, price and limit all their calls."""

from ipd_llm_policies._journal import Send, pin_journal, refusing_strays, using_journal, watching_attempts
from ipd_llm_policies._loop import in_background, serve
from ipd_llm_policies._models.choose import check_settings
from ipd_llm_policies._models.local import DEMO_MODEL
from ipd_llm_policies._options import Options, split_options
from ipd_llm_policies._prices import price
from ipd_llm_policies._prompts.briefing import Briefing

__all__ = [
    "DEMO_MODEL",
    "Briefing",
    "Options",
    "Send",
    "check_settings",
    "in_background",
    "pin_journal",
    "price",
    "refusing_strays",
    "serve",
    "split_options",
    "using_journal",
    "watching_attempts",
]
