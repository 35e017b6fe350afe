"""Amazon Redshift."""

from dqcli.sql.dialect import Dialect
from dqcli.sql.spellings import Spellings


class Redshift(Dialect):
    driver_package = "sqlalchemy-redshift"
    max_scale = 37
    manners = (
        "SET timezone TO 'UTC'",
        "SET extra_float_digits TO 2",
        "SET statement_timeout TO {seconds}000",
        "SET TRANSACTION READ ONLY",
    )
    spellings = Spellings(
        # Without a length, a cast cuts text at 256 bytes.
        text_type="VARCHAR(65535)",
        by_code_point="COLLATE({}, 'case_sensitive')",
        part="substring({}, {}, {})",
        searches="({} ~ {})",
        earlier="dateadd(MINUTE, -CAST({1} AS INTEGER), {0})",
    )
