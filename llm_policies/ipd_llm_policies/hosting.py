"""What a program needs to host other people's model players: to see, price and limit all their calls."""

import lazy_loader

# The names are listed in hosting.pyi and load on first use, so that a run with no model loads no prompts.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub("ipd_llm_policies", __file__)
