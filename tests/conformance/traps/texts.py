"""Text that collations fold, patterns that engines read differently, and types that are text."""

from uuid import UUID

from tests.conformance.cases import Case, Parent, Table, Trap

TEXT, CODE, UNIQUE = map(Case, ("text", "code", "unique"))
SAMPLED = Case("text", "sample", {"type": "sample", "size": 0.5, "key": ["x"]})
LOOKALIKES = ["a", "A", "a ", "a", " a", "b", "B", "á", "á", "ß", "ss", "Z", "_", "a\t", None]


def texts(name, type, values, *cases, needs=()):
    return Trap(Table(name, x=(type, *values)), TEXT, UNIQUE, *cases, needs=needs)


def lookalikes(name, type):
    return texts(
        name,
        type,
        LOOKALIKES,
        Case("code", values=["a", "ss"]),
        Case("complete"),
        Case("text", "pattern", pattern="[a-z]", metrics=["invalid", "minlength", "maxlength"]),
        Case("complete", "segments", by=["x"], column="n"),
        Case("reference", references=Parent(Table(f"{name}_known", x=(type, "a", "B", "ss")))),
        Case("amount", "limit", {"type": "limit", "size": 5, "sort_key": "x"}, column="n"),
        SAMPLED,
    )


def patterns(name, values, **patterns):
    cases = (
        Case("text", label, pattern=pattern, metrics=["invalid"])
        for label, pattern in patterns.items()
    )
    return Trap(Table(name, x=("text", *values)), *cases)


TRAPS = [
    lookalikes("case_and_spaces", "text"),
    lookalikes("folding_collation", "folded"),
    texts("astral", "text", ["😀", "😁", "\uffee", "é", "日本語", "😀😀", "z"], CODE, SAMPLED),
    texts(
        "empty_text",
        "text",
        ["", "", " ", None, "x"],
        Case("complete"),
        Case("code", values=["x"]),
        Case("amount"),
        needs=["empty text"],
    ),
    texts("long_text", "text", ["x" * 3000 + end for end in "baca"], CODE),
    texts(
        "quotes",
        "text",
        ["it's", 'say "x"', "back\\slash", "\\", "100%", "%s", "%(a)s", ":b", "?", "{a}", "$1"],
        Case("code", values=["it's", "\\", "%s", "%(a)s", ":b", "?", "{a}", "$1"]),
    ),
    texts("padded_digits", "text", ["00501", "501", "0501", "501", "1.50", "1.5"], CODE),
    patterns(
        "patterns",
        [
            *("123", "123\n", "x123", "١٢٣", "ab", "abc", "AB", "é", "a\nb", "a b", "a\u00a0b"),
            *("a.b", "😀", "a\\b", "a_b", "a-b", "a\rb", "a\vb", "²", "a]b"),
        ],
        digits=r"\d{3}",
        no_digits=r"\D+",
        word=r"\w+",
        no_word=r"a\Wb",
        space=r"a\sb",
        no_space=r"\S+",
        classes=r"[\d\s]+|[\w.]+",
        negated=r"[^\W\d]+",
        alternatives="ab|abc|123",
        anchors=r"^\d+$",
        ends=r"\Aab\Z",
        dot="a.b",
        one=".",
        dot_all="(?s)a.b",
        any_case="(?i)ab",
        escapes=r"a[\\\]\-]b|a\.b",
        open_count="[a-c]{,2}",
        lazy="a.*?",
        named="(?P<first>a)(?:b)",
        boundary=r"a\b.*",
        unicode=r"\u00e9|\x41B",
        folded_class="(?i)[^a-c]+|É",
        scoped_flag="(?i:a)b",
        verbose="(?x) a b  # two letters",
        long_repeat=r"\w{2,300}",
        not_boundary=r"a\B.*",
        lookahead="(?!ab).*",
        backreference=r"(.)\1*",
    ),
    texts(
        "booleans",
        "bool",
        [True, False, True, None],
        Case("code", values=[True]),
        Case("complete", "segments", by=["x"], column="n"),
        SAMPLED,
    ),
    texts(
        "uuids",
        "uuid",
        [*(UUID(int=n * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128) for n in (1, 2, 3, 3)), None],
        Case("text", "pattern", pattern="[0-9a-f-]{36}"),
        SAMPLED,
    ),
    texts("enums", "enum", ["low", "high", "medium", "high", None], Case("code", values=["low"])),
]
