"""Parses a formula with sqlglot, in the engine's dialect but with standard quotes and operators."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from sqlglot import Dialect, Token, Tokenizer, TokenType, exp
from sqlglot.errors import ParseError, TokenError

from dqcli.model.errors import MeasureError
from dqcli.model.tables import column_or_none

MOST_NESTING = 40
# These dialects take || for OR, or bind it before +. It is parsed as <->, which they lack.
PIPES_AS_DISTANCE = ("mysql", "sqlite")

# sqlglot has a grammar of its own for these functions, which plain arguments do not need.
_PLAIN_CALLS = ("ceil", "floor", "min", "max", "chr", "date_part", "string_agg", "group_concat")
# A column may be named like a keyword, such as `end` or `values`. Its neighbours tell it apart.
_RESERVED = ("null", "true", "false", "not", "case", "when", "distinct", "select")
_BEFORE_VALUE = re.compile(
    r"[-+*/%^|&~<>=!(\[,]+|and|or|not|case|when|then|else|between|like|distinct|from|where|.* by"
)
_AFTER_VALUE = re.compile(
    r"(?!- \w+ (second|minute|hour|day|week|month|year)|between \w+ (preceding|row))"
    r"([^\w'(\[]|(and|or|not|is|in|between|i?like|when|then|else|end|as|asc|desc|order)\b)"
)
_CLOSERS = {"(": ")", "[": "]", "case": "end"}
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER)


def parse(sql: str, dialect: str, columns: Sequence[str]) -> tuple[exp.Expr, list[str]]:
    """Return a formula's syntax tree, and its unquoted words and operators in lower case.

    Calls are parsed as `exp.Anonymous`, so that they reach the engine under their own names.
    """
    sql, parser = f"({sql}\n)", Dialect.get_or_raise(dialect).parser()
    try:
        tokens = _tokenizer(dialect).tokenize(sql)
        words = ["" if token.token_type in _QUOTED else token.text.lower() for token in tokens]
        _check_nesting(words)
        _adjust(tokens, words, columns)
        (tree,) = parser.parse(tokens, sql)
    except TokenError:
        raise MeasureError("This SQL opens a quote or a comment and does not close it.") from None
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep() from None
        found = error.errors[0] if error.errors else {}
        near = f"{found.get('start_context', '')[-30:]}{found.get('highlight', '')}"
        near = near.removeprefix("(").removesuffix("\n)")
        raise MeasureError(f"This SQL has a syntax error at the end of: {near}") from None
    assert tree is not None
    return tree, words


@cache
def _tokenizer(dialect: str) -> Tokenizer:
    own = Dialect.get_or_raise(dialect).tokenizer_class
    keywords = {"**": TokenType.CARET, "TIMESTAMP": TokenType.TIMESTAMP}
    if dialect in PIPES_AS_DISTANCE:
        keywords["||"] = TokenType.LR_ARROW
    standard = {
        "QUOTES": ["'"],
        "STRING_ESCAPES": ["'"],
        "IDENTIFIERS": [*own.IDENTIFIERS, '"', "`"],
        "KEYWORDS": own.KEYWORDS | keywords,
    }
    tokenizer: Tokenizer = type("StandardTokenizer", (own,), standard)(dialect)
    return tokenizer


def _adjust(tokens: Sequence[Token], words: Sequence[str], columns: Sequence[str]) -> None:
    """Change the tokens that sqlglot would take for something else than the engine does."""
    for at, (token, word) in enumerate(zip(tokens, words, strict=True)):
        if word == ")":
            token.comments = [exp.SQLGLOT_ANONYMOUS]  # The call that it ends is kept as typed.
        elif word in _PLAIN_CALLS and words[at + 1] == "(" and "separator" not in words:
            token.text += " "  # So that sqlglot does not know the name.
        elif word.isalpha() and token.token_type != TokenType.VAR:
            before, after = words[at - 1], " ".join(word or "'" for word in words[at + 1 : at + 4])
            is_value = _BEFORE_VALUE.fullmatch(before) and _AFTER_VALUE.match(after)
            if is_value and word not in _RESERVED and column_or_none(word, columns):
                token.token_type = TokenType.VAR


def _check_nesting(words: Sequence[str]) -> None:
    depths = accumulate((word in _CLOSERS) - (word in _CLOSERS.values()) for word in words)
    if (depth := max(depths)) > MOST_NESTING + 1:
        raise too_deep()
    # sqlglot takes some 30 stack frames for each level.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 60 * depth))
    for opener, closer in _CLOSERS.items():
        if words.count(opener) > words.count(closer):
            raise MeasureError(f"This SQL has a '{opener}' without its '{closer}'.")


def too_deep() -> MeasureError:
    """The error for a formula that is nested too deeply."""
    return MeasureError(
        f"This SQL is nested over {MOST_NESTING} deep. Derive its parts as columns first."
    )
