"""What SQL and Python terms see, and how they fail."""

import pytest

from dqcli.commands.clean.search.main_loop import assess
from dqcli.model.errors import DqError
from tests.clean.tasks import task_of


def test_sql_sees_text_as_text_and_spoiled_numbers_as_numbers():
    columns = {"zip": ["00501", "10001", "20002"], "paid": ["5", "12", "7 kg"]}
    terms = [{"method": "rule", "holds": "zip LIKE '0%'"}, {"method": "rule", "holds": "paid < 9"}]
    assert assess(task_of(columns, terms)).terms == [2, 2]


@pytest.mark.parametrize(
    "term",
    [
        {"method": "sql", "query": "SELECT a FROM T"},
        {"method": "rule", "holds": "nothing > 1"},
        {"method": "python", "function": "no.such:thing", "columns": ["a"]},
    ],
)
def test_a_term_that_cannot_be_measured_is_an_error(term):
    with pytest.raises(DqError):
        assess(task_of({"a": ["1", "2"]}, [term]))
