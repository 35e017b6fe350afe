"""Patterns are written in Python's syntax, and respelled for engines that differ."""

import re
from collections.abc import Mapping

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\{,(?=\d)|.", re.DOTALL)
_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")


def respell(pattern: str, spellings: Mapping[str, str]) -> tuple[str, str]:
    """The pattern's leading flags, and the rest with pieces such as `.` or `\\b` replaced."""
    leading = _FLAGS.match(pattern)
    flags, body = (leading[1], pattern[leading.end() :]) if leading else ("", pattern)
    spellings = {"{,": "{0,", **spellings}
    if "s" in flags:
        spellings["."] = r"(?:.|\n)"

    def piece(found: re.Match[str]) -> str:
        return "(" if found[0].startswith("(?P<") else spellings.get(found[0], found[0])

    return re.sub("[as]", "", flags), _PIECE.sub(piece, body)
