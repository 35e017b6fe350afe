"""Oracle, to which an empty text is NULL."""

from dqcli.sql.dialect import Dialect
from dqcli.sql.patterns import Syntax
from dqcli.sql.spellings import Spellings

_MD5_OF_NOTHING = "d41d8cd98f00b204e9800998ecf8427e"


class Oracle(Dialect):
    driver_package = "oracledb"
    failure_ends_transaction = False
    manners = (
        "ALTER SESSION SET TIME_ZONE = 'UTC'",
        "ALTER SESSION SET NLS_SORT = BINARY NLS_COMP = BINARY NLS_NUMERIC_CHARACTERS = '.,'",
        "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD'",
        "ALTER SESSION SET NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'",
        "ALTER SESSION SET NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'",
        "SET TRANSACTION READ ONLY",
    )
    patterns = Syntax(end=r"\z", has_escapes_in_classes=False)
    spellings = Spellings(
        text_type="VARCHAR2(4000)",
        double_type="BINARY_DOUBLE",
        timestamp_type="TIMESTAMP",
        zoned_type="TIMESTAMP WITH TIME ZONE",
        largest_float="BINARY_DOUBLE_MAX_NORMAL",
        length="length({})",
        position="instr({}, {})",
        searches="regexp_like({}, {}, 'c')",
        md5=f"coalesce(lower(rawtohex(standard_hash({{}}, 'MD5'))), '{_MD5_OF_NOTHING}')",
        timestamp_text="to_char(CAST({} AS TIMESTAMP), 'YYYY-MM-DD HH24:MI:SS.FF6')",
        in_utc="sys_extract_utc({})",
        earlier="({} - numtodsinterval({}, 'MINUTE'))",
    )
