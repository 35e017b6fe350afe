"""A file's column of mostly numbers or dates in a step's SQL."""

import pytest

ROWS = "id,paid,billed,day\n1,100,90,2026-01-05\n2,5,10,2025-01-05\n3,N/A,N/A,TBD\n"


def prepared(folder, steps, source="t.csv", exit=0):
    folder.write("t.csv", ROWS)
    dataset = f"{{name: p, from: {source}, steps: [{steps}], output: {{table: p.csv}}}}"
    folder.write("prepare.yaml", f"datasets: [{dataset}]")
    return folder.dq("prepare", exit=exit).text


@pytest.mark.parametrize(
    "step",
    [
        "{where: paid <= billed}",
        "{where: paid > '20'}",
        "{where: day > '2026-01-01'}",
        "{derive: {most: 'greatest(paid, billed)'}}",
        "{derive: {most: max(paid) OVER ()}}",
    ],
)
def test_a_word_is_never_put_in_order_with_values(folder, step):
    assert "has other values, such as" in prepared(folder, step, exit=3)


def test_without_its_words_it_compares_as_numbers(folder):
    prepared(folder, "{where: paid <> 'N/A'}, {where: paid <= billed}")
    assert [row["id"] for row in folder.rows("p.csv")] == ["2"]


def test_as_text_it_keeps_its_words(folder):
    prepared(folder, "{where: paid >= 'A' OR length(paid) = 1}")
    assert [row["paid"] for row in folder.rows("p.csv")] == ["5", "N/A"]


def test_words_that_a_declared_type_makes_null_are_reported(folder):
    source = "{table: t.csv, file: {types: {paid: number}}}"
    assert "'paid' has values that are no numbers" in prepared(folder, "{where: paid > 9}", source)
    assert [row["id"] for row in folder.rows("p.csv")] == ["1"]
