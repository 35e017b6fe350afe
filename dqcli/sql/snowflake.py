"""Snowflake."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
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

    def with_arguments(
        self, url: sa.URL, connect_args: Mapping[str, Any]
    ) -> tuple[sa.URL, Mapping[str, Any]]:
        """The driver passes over a mistyped argument. It also takes some that it does not list."""
        if connect_args:
            url.get_dialect()  # If the driver is missing, this says which package to install.
            from snowflake.connector.connection import DEFAULT_CONFIGURATION

            for name in connect_args.keys() - DEFAULT_CONFIGURATION.keys():
                for near in get_close_matches(name, DEFAULT_CONFIGURATION, 1, cutoff=0.85):
                    raise MeasureError(
                        f"Snowflake has no connect argument '{name}'. Did you mean '{near}'?"
                    )
        return url, connect_args

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        """A cursor learns its query's id only from the answer, so the session's are cancelled."""
        with driver_connection.cursor() as other:
            other.execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({driver_connection.session_id:d})")
