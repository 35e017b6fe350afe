"""MariaDB and MySQL, with their default collations, in a zone that is not UTC."""

from datetime import datetime

import pytest
import sqlalchemy as sa

from tests.conformance.engines.base import ENUM_LABELS, Server


class MariaDB(Server):
    name = "mariadb"
    title = "MariaDB"
    lacks = {"NaN", "infinity"}
    most_columns = 2000
    quote = "`"
    types = {
        "int": "bigint",
        "single": "float",
        "text": "text CHARACTER SET utf8mb4",
        "folded": "varchar(20) COLLATE utf8mb4_unicode_ci",
        "timestamp": "datetime(6)",
        "zoned": "timestamp(6) NULL",
        "enum": f"enum({ENUM_LABELS})",
    }

    def __init__(self, url):
        super().__init__(url)
        in_utc = sa.make_url(url).update_query_dict({"init_command": "SET time_zone = '+00:00'"})
        self.writer = sa.create_engine(in_utc, isolation_level="AUTOCOMMIT")
        self.run("SET GLOBAL time_zone = '-05:00'")

    def create(self, table):
        super().create(table, "ENGINE = Aria" if len(table.types) > 1000 else "")

    def stored(self, value):
        if isinstance(value, datetime):
            return value.replace(tzinfo=None)
        return float(value) if isinstance(value, float) else value


class MySQL(MariaDB):
    name = "mysql"
    title = "MySQL 8"
    marks = (pytest.mark.mysql,)
    # InnoDB's limit.
    most_columns = 1000
    types = MariaDB.types | {"uuid": "char(36)"}
