"""The method `sql`: a metric from the user's own query."""

from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.standalone import UserQuery
from dqcli.methods.base import Method, Subject
from dqcli.methods.metrics import Metric, identity
from dqcli.model.yaml_keys import Sql, doc


class Query(Method, frozen=True):
    """Measures one number with a query of your own."""

    query: Annotated[Sql, doc("A query that gives one number. The loaded rows are the table T.")]

    name = "sql"
    metrics = {"value": Metric("the query's number", ("value",), identity, reveals=True)}

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        return {"value": UserQuery(self.query)}

    def user_sql(self) -> str:
        return self.query
