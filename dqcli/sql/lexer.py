"""A small lexer for users' SQL, which finds its quotes, comments and names.

It needs no dialect, which is unknown while the YAML and the masks are read. sqlglot's tokenizer
does, and would add 100 ms to each run that has a rule or a condition.
"""

import re
from collections.abc import Iterable, Iterator

from dqcli.model.tables import fold_name

_TOKEN = re.compile(
    r"""(?P<string>(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'
          | (?<![\w$])\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
      | (?P<name>"(?:[^"]|"")*"|`(?:[^`]|``)*`)
      | (?P<comment>--[^\n]*|/\*.*?\*/)
      | (?P<unclosed>/\*.*|(?<![\w$])\$\w*\$.*)
      | (?P<word>\w+(?:\$\w+)*) | (?P<space>\s+) | (?P<mark>.)""",
    re.VERBOSE | re.DOTALL,
)
_TEXT_TEST = re.compile(
    r"""(?:\b\w+|"[^"]*")\s*
        (?: (?:=|<>|!=)\s*''
          | \b(?:not\s+)?(?:in\s*\(\s*''|i?like\b)
          | \bis\s+(?:not\s+)?null\b )""",
    re.VERBOSE | re.IGNORECASE,
)
# A name in SQLite and SQL Server. Elsewhere it is a list or a subscript, so its words count too.
_BRACKETED = re.compile(r"\[([^\[\]',]*)\]")

# These search an `_outline`.
_CALL = re.compile(r"\b(?!(?:and|or|not|in|exists) )\w+ \(")
_ALL_COLUMNS = re.compile(
    r"""(?:\bselect|\bdistinct|\ball|,|\.) \s \*  |  \* \s (?:,|from\b)
      | \bnatural \s (?:join|inner|left|right|full|semi|anti)\b
      | \btable \s t\b
      # DuckDB's COLUMNS(...), and its FROM without a SELECT.
      | \bcolumns \s \(
      | (?:^|(?:\(|\bunion|\bexcept|\bintersect|\ball)\s) from \s t\b (?!\sselect\b)""",
    re.VERBOSE,
)
_ALIAS_OF_T = re.compile(r"\b(?:from|join) t\b(?: (?:as )?(\w+))?")
_FROM_LIST = re.compile(
    r"(?<!distinct )\bfrom\b(.*?)(?= (?:select|from|where|group|having|order|window)\b|$)"
)
_FROM_IN_CALL = re.compile(r"\b(?:extract|substring|trim) \( [^()]*?\bfrom\b")
# A table, file or table function, its alias, and the start of new names for its columns.
_FROM_ITEM = re.compile(
    r"""(?:^|,|\bjoin) \s (?:\w+\s\.\s)* (\w+|'') (?:\s\([^()]*\))?
        (?: \s (?:as\s)? (?!(?:on|using|join)\b) (\w+) (\s\()? )?""",
    re.VERBOSE,
)
_LONE_NAME = re.compile(r"(?:\(|\bselect|\bdistinct) (\w+)(?= (?:[),:]|as\b|from\b))")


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
            raise ValueError(
                f"This SQL opens a {mark} quote and does not close it. "
                f"Inside quotes, write a {mark} as {mark}{mark}."
            )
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
    return _CALL.search(_outline(sql)) is not None


def without_text_tests(sql: str) -> str:
    """Blank out `*`, and the comparisons that are plainly on text, such as `code = 'A1'`."""
    parts = []
    for kind, text in tokens(sql):
        if kind == "string":
            text = "'0'" if re.match(r"'[ +.-]*[0-9]", text) else "''"
        parts.append(" " if kind == "comment" or text == "*" else text)
    return _TEXT_TEST.sub(" ", "".join(parts))


def bracketed_names(sql: str) -> list[str]:
    """List what may be names in brackets, such as `[unit price]`."""
    code = "".join("''" if kind in ("string", "comment") else text for kind, text in tokens(sql))
    return [name for name in _BRACKETED.findall(code) if any(map(str.isalpha, name))]


def mentioned_columns(sql: str, columns: Iterable[str]) -> list[str]:
    """List the columns that the SQL may read: those it names, or all if it reads whole rows."""
    columns = list(columns)
    if _reads_whole_rows(_outline(sql), columns):
        return columns
    words = (text for kind, text in tokens(sql) if kind == "word")
    quoted = (unquoted(text) for kind, text in tokens(sql) if kind == "name")
    named = set(map(fold_name, [*words, *quoted, *bracketed_names(sql)]))
    return [name for name in columns if fold_name(name) in named]


def reads_unnamed_columns(sql: str) -> bool:
    """Tell whether the SQL may read a column of any table without naming it.

    Besides `SELECT *`, that is a row as a value, `to_json(u)`, or new names, `FROM users u(a, b)`.
    """
    outline = _FROM_IN_CALL.sub("(", _outline(sql))
    items = [item for tables in _FROM_LIST.findall(outline) for item in _FROM_ITEM.findall(tables)]
    row_names = {name for table, alias, _ in items for name in (table, alias)}
    return (
        _reads_whole_rows(outline, ())
        or any(renames for _, _, renames in items)
        or not row_names.isdisjoint(_LONE_NAME.findall(outline))
    )


def _reads_whole_rows(outline: str, columns: Iterable[str]) -> bool:
    """Look for `SELECT *` and its like, and for a row as a value, as in `count(DISTINCT T)`."""
    if _ALL_COLUMNS.search(outline):
        return True
    if not (aliases := _ALIAS_OF_T.findall(outline)):
        return False
    row_names = {"t", *aliases} - set(map(fold_name, columns))
    return not row_names.isdisjoint(_LONE_NAME.findall(outline))


def _outline(sql: str) -> str:
    """Write the tokens in lower case and one space apart, with strings and names blanked."""
    blanks = {"string": "''", "name": "_"}
    significant = (token for token in tokens(sql) if token[0] not in ("space", "comment"))
    return " ".join(blanks.get(kind, text.lower()) for kind, text in significant)
