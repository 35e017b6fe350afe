"""Whatever is typed, a parser gives a value that reads back, or a mistake in words."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest
import sqlalchemy as sa
import yaml

from dqcli.checks.selection import Selection
from dqcli.config.paths import resolve_path
from dqcli.config.tasks.task_file import TaskFile
from dqcli.config.variables import Variables, escaped
from dqcli.config.yaml_nodes import Node, parse_yaml
from dqcli.model import states, values
from dqcli.model.display import printable
from dqcli.model.drift import Margin
from dqcli.model.errors import MeasureError, Position, SpecError
from dqcli.model.json_codec import from_plain_json, from_typed_json, plain_json, typed_json
from dqcli.model.secrets import Secrets
from dqcli.model.settings import ByteSize
from dqcli.sql.connect import parse_url
from dqcli.sql.lexer import tokens, validate_fragment

ROUNDS = 1000
HERE = Node(None, Position("tasks.yaml", 1))
MARKS = [*"'\"\\$@:/?#%&=;()[]{}*- \n\té\u202e\x1b", "${A}", "--", "/*", "*/", "%41", "a", "1"]
NUMBERS = [
    *"0123456789.e+-_ :TZ%wdhms\u0663",
    "9" * 30,
    "2026-02-",
    "9999-12-31",
    "0001-01-01",
    "GB",
]


def drawn(pieces, most=8, rounds=None):
    random = Random(0)
    for _ in range(rounds or ROUNDS):
        yield "".join(random.choices(pieces, k=random.randint(1, most)))


@pytest.mark.parametrize(
    "parse",
    [values.parse_number, values.parse_moment, values.Duration.parse, Margin.parse, ByteSize.parse],
)
def test_numbers_times_and_sizes(parse):
    hard = ["1e" + "9" * 30, "9" * 400 + "GB", "9" * 5000, "9999-12-31T23:59-23:00", "0e99999"]
    for text in (*hard, *drawn(NUMBERS, 5)):
        try:
            assert parse(text) is not None
        except ValueError as error:
            assert text.strip() in str(error)


def test_a_variable_in_a_sql_string_is_that_text():
    with closing(sqlite3.connect(":memory:")) as database:
        for value in drawn(MARKS):
            try:
                sql = validate_fragment(
                    Variables({"A": value}).fill("'<${A}' -- it's", HERE, "SQL")
                )
            except SpecError:
                assert "\\'" in f"{value}'"
            else:
                assert database.execute(f"SELECT ({sql})").fetchall() == [(f"<{value}",)]


def test_escaped_text_reads_back():
    for text in drawn([*"${}A:-", "${A}", "$${A}", "${A:-x}"]):
        assert Variables({"A": "no"}).fill(escaped(text), HERE) == text


def test_enclosed_sql_cannot_leave_its_parentheses():
    with closing(sqlite3.connect(":memory:")) as database:
        for sql in drawn([*"()'\";1 \n", "--", "/*", "*/", ") OR (", " OR 1"], rounds=5 * ROUNDS):
            assert "".join(text for _, text in tokens(sql)) == sql
            with suppress(ValueError, sqlite3.OperationalError):
                assert not database.execute(
                    f"SELECT 1 WHERE 0 AND ({validate_fragment(sql)})"
                ).fetchall()


def test_any_password_reaches_the_driver_and_no_message():
    for password in (f"hunter{text}two" for text in drawn(MARKS)):
        variables = Variables({"U": password[::-1], "P": password})
        url = variables.fill("postgresql://${U}:${P}@host/db", HERE, "URL")
        found = parse_url(url)
        assert (found.username, found.password, found.host) == (password[::-1], password, "host")
        variables.secrets.add_from_url(url)
        assert "hunter" not in variables.secrets.hide(f"{url} {password}")


def test_a_password_typed_as_it_is_is_never_taken_for_another_part():
    for text in drawn([mark for mark in MARKS if mark != "\n"], 4):
        url, secrets = f"postgresql://dq:hunter{text}two@host/db", Secrets()
        secrets.add_from_url(url)
        assert "two" not in secrets.hide(url) + str(SpecError(f"There is no source '{url}'."))
        with suppress(MeasureError):
            found = parse_url(url)
            assert "two" not in str(sa.URL.create(*found[:2], None, *found[3:])), url


def test_any_path_or_url_is_anchored_or_refused():
    for text in drawn([*MARKS, "~", "sqlite:///", "x://"], 4):
        with suppress(SpecError, MeasureError):
            assert parse_url(resolve_path(text, Path("/a b%41"))).drivername


def test_values_and_states_read_back():
    random = Random(0)
    scalars = [None, True, -(10**40), 0.1, 1e300, Decimal("1.10"), Decimal("1E-30"), "$date"]
    scalars += [date.min, datetime(2026, 1, 1, 0, 0, 0, 1, UTC), *drawn(MARKS, rounds=20)]
    for _ in range(ROUNDS):
        one, other = random.choices(scalars, k=2)
        kept = [states.Extremes(one, other), states.TopValues([[one, 1]], True), {"value": other}]
        assert repr(from_typed_json(typed_json(kept))) == repr(kept)
    for text in drawn([*MARKS, "\x7f", "\x9b", "\u2028"]):
        assert from_plain_json(written := plain_json(text)) == text
        assert printable(written) == written


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(value) for key, value in node.value.items()}
    return list(map(plain, node.value)) if isinstance(node.value, list) else node.value


def test_yaml_is_read_as_pyyaml_reads_it():
    pieces = ["a", "b", ": ", "\n", "  ", "- ", *"[]{},'\"#|?", "&x ", "*x", "<<: ", "\r\n", "~"]
    for text in drawn(pieces, 12, 5 * ROUNDS):
        with suppress(SpecError, yaml.YAMLError):
            found, expected = (
                plain(parse_yaml(text.encode(), "")),
                yaml.load(text, yaml.CSafeLoader),
            )
            assert found == expected or any(word in repr(expected) for word in ("None:", "<<")), (
                text
            )


WRONG = ["", " ", "-1", "1e999", "0.5", "a", "*", "${UNSET}", "usual", "~x", "9" * 30, None, [], {}]
WRONG += [[None], [[]], [{}], {"a": None}, {"alert": "warning"}, ["1", "2"], "9999-12-31", "1000d"]


def places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


@pytest.mark.parametrize("example", ["claims.yaml", "methods.yaml"])
def test_a_wrong_value_anywhere_in_a_task_file_is_a_mistake(tmp_path, example):
    random, path, refused = Random(0), tmp_path / example, 0
    tree = yaml.load((Path(__file__).parents[2] / "tasks" / example).read_text(), yaml.CBaseLoader)
    for holder, key in random.choices(list(places(tree)), k=ROUNDS // 5):
        right, holder[key] = holder[key], random.choice(WRONG)
        path.write_text(plain_json(tree))
        holder[key] = right
        try:
            file = TaskFile(path, Variables())
            file.checks(None, Selection()), file.declaration(), file.masks(), file.recipients()
        except SpecError as error:
            refused += error.position is not None
    assert refused
