"""No pattern stalls an engine."""

import re
from collections import Counter
from itertools import product
from math import inf
from random import Random

import pytest

from dqcli.assertions import pii_patterns as well_known
from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.sql.regex.backtracking import _path_counts, cheap_length
from dqcli.sql.regex.matching import check_pattern, matcher
from dqcli.sql.regex.transpiler import PERL, RE2, transpile

EXPLOSIVE = [r"(a+)+$", r"(\w+ ?)+", "(a|aa)*", "(a*)*", "(a?){40}a{40}", ".*" * 12 + "a"]
EVERYDAY = [
    r".+@.+\..+",
    r"\w+( \w+)*",
    r"((25[0-5]|2[0-4]\d|[01]?\d\d?)\.){3}(25[0-5]|2[0-4]\d|[01]?\d\d?)",
    r"(?=.*\d)(?=.*[a-z]).{8,}",
    r"(.)\1*",
    ".*,.*,.*,.*,.*",
    ".{0,5000}",
    well_known.EMAIL,
    well_known.CARD,
]


@pytest.mark.parametrize("pattern", EXPLOSIVE)
def test_an_explosive_pattern_is_matched_in_python_and_refused_by_a_server(pattern):
    check_pattern(pattern)
    assert matcher(pattern)("a" * 60)
    assert not matcher(pattern)("a" * 60 + "!")
    with pytest.raises(MeasureError, match="too many ways"):
        transpile(pattern, PERL)


@pytest.mark.parametrize("pattern", EVERYDAY)
def test_an_everyday_pattern_goes_everywhere_and_takes_long_texts(pattern):
    check_pattern(pattern)
    assert transpile(pattern, PERL)
    assert not matcher(pattern)("@.,-" * 50_000 + "\n")


def test_a_long_run_of_digits_is_quickly_no_number():
    assert cheap_length(notation.NUMBER) == inf


@pytest.mark.parametrize(
    "pattern, cause",
    [
        ("a{99999}", "10,000"),
        ("((a{99}){99}){99}", "10,000"),
        ("a{99999999999999999999}", "no regular expression"),
        ("(" * 30 + "a" + ")" * 30, "nested"),
        ("(" * 3000 + "a" + ")" * 3000, "nested"),
        ("(?=(a+)+b).*", "too many ways"),
        ("()" + "".join(rf"(\{n}\{n})" for n in range(1, 60)), "too many ways"),
        ("\bword", "single quotes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_past_the_limits_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        check_pattern(pattern)


def drawn(random, depth=0):
    """A pattern, and for each text of up to 6 letters the number of ways in which it fits."""
    if depth == 3 or random.random() < 0.2:
        letters = random.choice(["a", "b", "ab"])
        return f"[{letters}]", Counter(letters)
    (one, own), (other, its) = drawn(random, depth + 1), drawn(random, depth + 1)
    repeated = Counter(own)
    for _ in range(5):
        repeated = own + joined(own, repeated)
    forms = [(one + other, joined(own, its)), (f"(({one})|({other}))", own + its)]
    return random.choice([*forms, (f"({one})+", repeated), (f"{one}({other})?", own + forms[0][1])])


def joined(first, second):
    ways = Counter()
    for head, tail in product(first, second):
        if len(head + tail) <= 6:
            ways[head + tail] += first[head] * second[tail]
    return ways


def test_the_ways_are_never_underestimated():
    random = Random(0)
    for pattern, ways in (drawn(random) for _ in range(150)):
        assert max(ways.values(), default=0) <= _path_counts(pattern)[:8][-1], pattern


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_any_text_is_a_pattern_that_re2_reads_alike_or_a_clear_mistake():
    import pyarrow.compute as pc

    random, texts = Random(0), ["", "a", "A", "ab", "aab", "a-1", "é", "a b", "]", "\\", "a\nb"]
    pieces = [*"ab.-^$|()[]*+?é 1", r"\w", r"\D", r"\b", r"\\", "{2}", "{,2}", "(?i:", "(?s:", "[^"]
    for _ in range(3000):
        pattern = "".join(random.choices(pieces, k=random.randint(1, 7)))
        try:
            check_pattern(pattern)
            found = pc.match_substring_regex(texts, transpile(pattern, RE2)).to_pylist()
        except (MeasureError, ValueError) as error:
            assert type(error) in (MeasureError, ValueError), pattern
        else:
            assert found == [bool(re.fullmatch(pattern, t, re.ASCII)) for t in texts], pattern
