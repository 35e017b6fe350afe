"""Snowflake."""

from dqcli.sql.dialect import Dialect
from dqcli.sql.spellings import TRIMS_AS_FUNCTIONS, Spellings


class Snowflake(Dialect):
    driver_package = "snowflake-sqlalchemy"
    connections = 4
    max_scale = 37
    manners = (
        "ALTER SESSION SET TIMEZONE = 'UTC', QUERY_TAG = '{label}'",
        "ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",
    )
    spellings = Spellings(
        timestamp_type="TIMESTAMP_NTZ",
        zoned_type="TIMESTAMP_TZ",
        by_code_point="COLLATE({}, '')",
        length="length({})",
        searches="regexp_like({}, {})",
        date_text="to_varchar({}, 'YYYY-MM-DD')",
        timestamp_text="to_varchar({}, 'YYYY-MM-DD HH24:MI:SS.FF6')",
        in_utc="CAST(convert_timezone('UTC', {}) AS TIMESTAMP_NTZ)",
        earlier="dateadd(MINUTE, -{1}, {0})",
        **TRIMS_AS_FUNCTIONS,
    )
