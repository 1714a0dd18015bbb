"""Reading text files as people save them."""

import codecs
import math
import os

from ipd_env._support.errors import InputError
from ipd_env._support.paths import user_path

# In order of preference: nearly any bytes are valid Windows-1252. UTF-16 and UTF-32 need their marks.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text_file(path: str | os.PathLike[str], *, max_bytes: int) -> str:
    """A user's text file, however it was saved, with its line ends made plain newlines.

    It may be UTF-8, marked UTF-16 or UTF-32, or else Windows-1252. A file over `max_bytes` is refused.
    """
    from charset_normalizer import from_bytes  # slow to import

    try:
        with user_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror or error}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    # Programs and tables don't look like prose, so no reading is ruled out or preferred for how it looks.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    reading = min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if reading is None or "\0" in str(reading) or (data.startswith(_MARKS) and not reading.bom):
        raise InputError(f"{path} is not a text file, or is damaged: save it as UTF-8")
    return str(reading).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
