"""Keeping a model's asides out of what other players read."""

import re

from ipd_llm_policies import spoken_part


def split_aside(line: str) -> tuple[str, str]:
    """A line's words for others, and whatever follows them, such as "(Reasoning: …)".

    A line with no aside is kept to the letter, since later prompts quote it.
    """
    spoken = spoken_part(line)
    if spoken not in line:
        return spoken, line
    end = line.index(spoken) + len(spoken)
    return (line[:end], line[end:].strip()) if re.search(r"\w", line[end:]) else (line, "")
