"""Snowflake."""

from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.paper import OnPaper, text_by
from dqcli.sql.spellings import TRIMS_AS_FUNCTIONS, Spellings


class Snowflake(OnPaper):
    driver_package = "snowflake-sqlalchemy"
    has_catalogs = True
    connections = 4
    max_scale = 37
    # The driver writes times and decimals as text, which a comparison would round.
    writes_parameters_out = True
    types = {
        "TIMESTAMP_NTZ": ColumnType(Kind.TIMESTAMP),
        "BINARY": text_by("hex_encode({}, 0)", Kind.OTHER),
    }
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
