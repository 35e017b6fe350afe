"""Amazon Redshift."""

from dqcli.sql.paper import OnPaper, text_by
from dqcli.sql.spellings import Spellings
from dqcli.sql.transactions.base import Transactions

# An array or an object is cast to NULL.
_SCALAR_OR_JSON = "coalesce(CAST({0} AS VARCHAR(65535)), json_serialize({0}))"


class Redshift(OnPaper):
    driver_package = "sqlalchemy-redshift"
    max_scale = 37
    writes_parameters_out = True
    # It may prove otherwise, since constants alone are compared by its leader node.
    ignores_trailing_spaces = True
    types = {"SUPER": text_by(f"CASE WHEN {{0}} IS NOT NULL THEN {_SCALAR_OR_JSON} END")}
    manners = (
        "SET timezone TO 'UTC'",
        "SET extra_float_digits TO 2",
        "SET statement_timeout TO {seconds}000",
    )
    transactions = Transactions("SET TRANSACTION READ ONLY")
    spellings = Spellings(
        text_type="VARCHAR(65535)",
        by_code_point="COLLATE({}, 'case_sensitive')",
        part="substring({}, {}, {})",
        # Its ^ and $ also match around a line feed, so the match must be as long as the text.
        searches="({0} ~ {1} AND length(regexp_substr({0}, {1})) = length({0}))",
        earlier="dateadd(MINUTE, -CAST({1} AS INTEGER), {0})",
    )
