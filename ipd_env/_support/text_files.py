"""Reading text files as people save them."""

import codecs
import os

from ipd_env._support.errors import InputError
from ipd_env._support.paths import user_path

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_ENCODING_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text_file(path: str | os.PathLike[str], *, max_bytes: int) -> str:
    """The file's text with "\\n" line ends: UTF-8, marked UTF-16 or UTF-32, or else Windows-1252."""
    try:
        with user_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror or error}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    text = _decode(data)
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a text file: save it as UTF-8")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str | None:
    marked = [encoding for mark, encoding in _ENCODING_BY_MARK.items() if data.startswith(mark)]
    for encoding in marked[:1] or ["utf-8", "cp1252"]:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None
