"""A small lexer for users' SQL, which finds its quotes, comments and names.

Every run needs this much, and sqlglot would take 100 ms to import.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from dqcli.model.tables import fold_name

_TOKEN = re.compile(
    r"""(?P<string>(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'
          | (?<![\w$])\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
      | (?P<name>"(?:[^"]|"")*"|`[^`]*`)
      | (?P<comment>--[^\n]*|/\*.*?\*/)
      | (?P<unclosed>/\*.*|(?<![\w$])\$\w*\$.*)
      | (?P<word>\w+) | (?P<space>\s+) | (?P<mark>.)""",
    re.VERBOSE | re.DOTALL,
)
_TEXT_TEST = re.compile(
    r"""(?:\b\w+|"[^"]*")\s*
        (?: (?:=|<>|!=)\s*''
          | \b(?:not\s+)?(?:in\s*\(\s*''|i?like\b)
          | \bis\s+(?:not\s+)?null\b )""",
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE_ALL_COLUMNS = ("select", "distinct", "all", ",", ".")
_BEFORE_PARENTHESES = ("and", "or", "not", "in", "exists")


def tokens(sql: str) -> Iterator[tuple[str, str]]:
    """Yield each token's kind (string, name, comment, unclosed, word, space or mark) and text."""
    return ((found.lastgroup or "", found[0]) for found in _TOKEN.finditer(sql))


def unquoted(name: str) -> str:
    return name[1:-1].replace(name[0] * 2, name[0])


def validate_fragment(sql: str) -> str:
    """Strip comments and a final semicolon. Raise ValueError unless parentheses can enclose it."""
    kept = "".join(" " if kind == "comment" else text for kind, text in tokens(sql))
    kept = kept.strip().rstrip("; \n")
    depth = 0
    for mark in (text for kind, text in tokens(kept) if kind in ("mark", "unclosed")):
        if len(mark) > 1:
            raise ValueError("This SQL opens a comment or a $ quote and does not close it.")
        depth += (mark == "(") - (mark == ")")
        if mark in "'\"`":
            raise ValueError(f"This SQL opens a {mark} quote and does not close it.")
        if mark == ";":
            raise ValueError("This SQL has a ';' inside it. Write one expression or query.")
        if depth < 0:
            break
    if depth:
        raise ValueError("The parentheses in this SQL do not pair up.")
    if not kept:
        raise ValueError("This SQL is empty.")
    return kept


def calls_a_function(sql: str) -> bool:
    significant = (token for token in tokens(sql) if token[0] not in ("space", "comment"))
    return any(
        following == "(" and kind != "mark" and text.lower() not in _BEFORE_PARENTHESES
        for (kind, text), (_, following) in pairwise(significant)
    )


def without_text_tests(sql: str) -> str:
    """Blank out `*`, and the comparisons that are plainly on text, such as `code = 'A1'`."""
    parts = []
    for kind, text in tokens(sql):
        if kind == "string":
            text = "'0'" if re.match(r"'[ +.-]*[0-9]", text) else "''"
        parts.append(" " if kind == "comment" or text == "*" else text)
    return _TEXT_TEST.sub(" ", "".join(parts))


def mentioned_columns(sql: str, columns: Iterable[str]) -> list[str]:
    """List the columns that the SQL may read: those it names, or all after a `SELECT *`."""
    words, previous = set(), ["", ""]
    for kind, text in tokens(sql):
        if kind in ("space", "comment"):
            continue
        word = fold_name(unquoted(text) if kind == "name" else text)
        if text == "*" and (previous[-1] in _BEFORE_ALL_COLUMNS or previous == ["columns", "("]):
            return list(columns)
        if kind in ("name", "word"):
            words.add(word)
        previous = [previous[-1], word]
    return [name for name in columns if fold_name(name) in words]
