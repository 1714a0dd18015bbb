"""Tournaments, stored runs, studies, analysis and reports."""

import lazy_loader

# The interface is listed in __init__.pyi, and each name loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
