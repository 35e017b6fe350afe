"""SQL Server. It matches patterns, and so reads numbers and times from text, from 2025 on."""

from dqcli.sql.dialect import Dialect
from dqcli.sql.patterns import RE2
from dqcli.sql.spellings import Spellings

_UTF8 = "CAST(CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2_UTF8 AS VARCHAR(MAX))"


class SQLServer(Dialect):
    driver_package = "pyodbc"
    manners = ()
    patterns = RE2
    spellings = Spellings(
        text_type="NVARCHAR(MAX)",
        double_type="FLOAT",
        date_type="DATE",
        timestamp_type="DATETIME2(6)",
        zoned_type="DATETIMEOFFSET",
        by_code_point=_UTF8,
        # LEN leaves out trailing spaces.
        length="(len({} + 'x') - 1)",
        position="charindex({1}, {0})",
        part="substring({}, {}, {})",
        searches="regexp_like({}, CAST({} AS NVARCHAR(4000)))",
        md5=f"lower(CONVERT(VARCHAR(32), hashbytes('MD5', {_UTF8}), 2))",
        ln="log({})",
        date_text="CONVERT(VARCHAR(10), {}, 23)",
        timestamp_text="CONVERT(VARCHAR(26), CAST({} AS DATETIME2(6)), 121)",
        in_utc="CAST(switchoffset({}, '+00:00') AS DATETIME2(6))",
        earlier="dateadd(MINUTE, -CAST({1} AS INT), {0})",
    )
