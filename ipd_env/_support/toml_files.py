"""Reading TOML files as people type them."""

import os
import re
from typing import Any

from ipd_env._support.errors import InputError
from ipd_env._support.text_files import read_text_file

MAX_DEPTH = 16
MAX_ENTRIES = 50_000
MAX_WORD_LENGTH = 1_000
# A string that is left open runs to the end, so no character is scanned twice.
_TOKENS = r"""(?sx)
    "{3} (?: [^"\\]++ | \\. | "(?!"") )*+ "{0,5}  |  '{3} (?: [^']++ | '(?!'') )*+ '{0,5}
  | " (?: [^"\\\n]++ | \\. )*+ "?  |  ' [^'\n]*+ '?  |  \# [^\n]*+
  | (?P<word> [\w-]++ )  |  (?P<mark> [][{}=,.\n] )
"""
_SYNTAX_HINTS = {
    "[“”‘’]": "Use straight quotes",
    "\xa0": "The line holds a no-break space: type it again",
    r"=\s*-?\d+,\d": "Write a decimal with a point, and a list in [brackets]",
    r"^\s*\"?\w+\"?\s*:": "Write key = value",
    "^```": "Remove the ``` lines around the settings",
    r'"[^"]*\\': "Write a path with / or in single quotes",
    r"\[\s*\(": "Write a pair in [brackets]",
    r"=\s*\[?\s*[A-Za-z]": 'Text needs "quotes", and true and false are in lower case',
}


def read_toml_file(path: str | os.PathLike[str], *, max_bytes: int) -> dict[str, Any]:
    """The file's table. A fault is an `InputError` that names the file, the line and the likely cure."""
    import tomllib

    text = read_text_file(path, max_bytes=max_bytes)
    if excess := _excess(text):
        raise InputError(f"{path} can't be read: {excess}")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        fault, _, place = str(error).rpartition(" (at ")
        raise InputError(f"{path} is not valid TOML: {fault[:200]} (at {place}{_hint(text, place)}") from None


def _excess(text: str) -> str | None:
    """The parser takes memory in the square of a key's depth, and a kilobyte for each table."""
    depth = dots = entries = 0
    for token in re.finditer(_TOKENS, text):
        mark = token["mark"]
        if mark:
            dots = dots + 1 if mark == "." else 0
            depth += (mark in "[{") - (mark in "]}")
            entries += mark in "[{=."
        if entries > MAX_ENTRIES:
            return f"it has more than {MAX_ENTRIES:,} keys, lists and decimals"
        if dots >= MAX_DEPTH or depth > MAX_DEPTH:
            return f"{_line(text, token)} is nested more than {MAX_DEPTH} deep"
        if len(token["word"] or "") > MAX_WORD_LENGTH:
            return f"{_line(text, token)} has a key or number of more than {MAX_WORD_LENGTH:,} characters"
    return None


def _line(text: str, token: re.Match[str]) -> str:
    lines_before = text.count("\n", 0, token.start())
    return f"line {lines_before + 1}"


def _hint(text: str, place: str) -> str:
    number = re.match(r"line (\d+)", place)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    return next((f". {hint}" for sign, hint in _SYNTAX_HINTS.items() if re.search(sign, line[:500])), "")
