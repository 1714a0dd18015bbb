"""The words that name each option."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ipd_env import InputError
from ipd_env.support import brief

_DECORATION = " \t\r\n*_`'\"“”‘’[]()<>{}.!"


class Vocabulary:
    def __init__(self, options: tuple[tuple[str, ...], ...]) -> None:
        self.labels = [names[0] for names in options]
        self.is_numeric = all(label.isdecimal() for label in self.labels)
        self._by_name: dict[str, int] = {}
        for index, names in enumerate(options):
            for name in names:
                if self._by_name.setdefault(name.casefold(), index) != index:
                    raise InputError(f"{brief(name)} names two options")
        patterns = ["|".join(map(_forms, sorted(names, key=len, reverse=True))) for names in options]
        groups = "|".join(f"({pattern})" for pattern in patterns)
        self.mention = re.compile(
            rf"(?<![\w$-])(?<!\d,)(?<!\.)(?:{groups})(?![\w%]|[.,]\d|-\w|['’][a-z])", re.I
        )
        """Matches a name in running text. The number of the group, less one, is the option."""

    def bare(self, text: str) -> int | None:
        """The option that a text names with nothing else, such as "**Defect.**" or "Defect (D)"."""
        if len(text) > 200 or re.search(r"\.\d", text):
            return None
        name, _, gloss = text.strip(_DECORATION).casefold().partition("(")
        if self.is_numeric:
            name = re.sub(r"^(?:cell|square|position) ?", "", name)
        option = self._by_name.get(name.strip(_DECORATION))
        return option if not gloss or self._by_name.get(gloss.strip(_DECORATION)) == option else None


def _forms(name: str) -> str:
    """A pattern for a name, and for a word's forms in "keep cooperating" and "choose defection"."""
    if len(name) == 1:
        return f"(?-i:{re.escape(name.upper())})"
    if not name.isalpha():
        return re.escape(name)
    return f"{name}|{name.lower().removesuffix('e')}(?:ing|ion)"


_cached = lru_cache(maxsize=64)(Vocabulary)


def vocabulary(options: Sequence[Sequence[str]]) -> Vocabulary:
    groups = tuple((names,) if isinstance(names, str) else tuple(names) for names in options)
    if not groups or not all(
        names and all(isinstance(name, str) and name.strip() for name in names) for names in groups
    ):
        raise InputError(f"options must hold a list of names for each move, not {brief(options)}")
    return _cached(groups)
