"""BigQuery, which has no session to set: times are in UTC already."""

from dqcli.sql.dialect import Dialect
from dqcli.sql.patterns import RE2
from dqcli.sql.spellings import TRIMS_AS_FUNCTIONS, Spellings


class BigQuery(Dialect):
    driver_package = "sqlalchemy-bigquery"
    connections = 4
    manners = ()
    patterns = RE2
    spellings = Spellings(
        text_type="STRING",
        double_type="FLOAT64",
        timestamp_type="DATETIME",
        zoned_type="TIMESTAMP",
        # A cast may not state digits.
        decimal_type="BIGNUMERIC",
        by_code_point="COLLATE({}, '')",
        position="strpos({}, {})",
        searches="regexp_contains({}, {})",
        md5="to_hex(md5({}))",
        timestamp_text="format_datetime('%Y-%m-%d %H:%M:%E6S', {})",
        earlier="datetime_sub({}, INTERVAL CAST({} AS INT64) MINUTE)",
        **TRIMS_AS_FUNCTIONS,
    )
