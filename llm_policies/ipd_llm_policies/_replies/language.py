"""Whether a text is English, the one language whose words the reader understands."""

import re

from ipd_llm_policies._replies.prose import any_of

# Common words that are not also common in other languages, as "was", "he", "a" and "no" are.
_COMMON = re.compile(
    any_of(
        """the and but or if because since than then that this these those there what which while when it its
        is are were be been being has have had does did not never would could should might can to of at for
        with from by as against after before again both all any more most only always last next my you your we
        our us they them their other opponent player round turn move choice played choose chose (?-i:I)
        reasoning mutual gives gets pays dominates payoffs? best better risk risky yields loses leaves
        choosing playing expected values? scores?"""
    ),
    re.IGNORECASE,
)


def is_english(text: str) -> bool:
    """It is taken to be if a fifth of its words are common English ones."""
    words = re.findall(r"[^\W\d_]{2,}|\bI\b", text)
    return 0 < len(words) <= 5 * len(_COMMON.findall(text))
