"""fakesnow's server, which speaks Snowflake's protocol and translates its SQL for DuckDB."""

import asyncio
import gzip
import json
import re
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from string import Template

from tests.servers import HOST
from tests.stand_ins import ENDLESS
from tests.stand_ins.loopback import loopback_only


class Service:
    """Adds session ids and cancellation, which fakesnow lacks. `statements` has all that came."""

    def __init__(self, fakesnow_server):
        self.source, self.statements, self.cancelled = None, [], set()
        self.logins = []
        self._inner, self._ids, self._sessions = fakesnow_server, count(1), {}

    def cancellations(self):
        return len(self.cancelled)

    async def login(self, request):
        self.logins.append(json.loads(gzip.decompress(await request.body()))["data"])
        answer = json.loads((await self._inner.login_request(request)).body)
        answer["data"]["sessionId"] = self._sessions[answer["data"]["token"]] = next(self._ids)
        return self._inner.JSONResponse(answer)

    async def query(self, request):
        self.statements.append(sql := json.loads(gzip.decompress(await request.body()))["sqlText"])
        if found := re.fullmatch(r"SELECT SYSTEM\$CANCEL_ALL_QUERIES\((\d+)\)", sql):
            self.cancelled.add(int(found[1]))
            return self._inner.JSONResponse(
                {"success": True, "data": {"rowtype": [], "rowset": []}}
            )
        if ENDLESS in sql:
            while self._sessions[self._inner.to_token(request)] not in self.cancelled:
                await asyncio.sleep(0.02)
            return self._failed("000604", "SQL execution canceled")
        answer = await self._inner.query_request(request)
        # The driver would send a request again and again while it is answered with 500.
        return (
            self._failed("000603", "fakesnow cannot run it")
            if answer.status_code == 500
            else answer
        )

    def _failed(self, code, message):
        return self._inner.JSONResponse(
            {"success": False, "code": code, "message": message, "data": {}}
        )


def _mend(patch):
    """Undo what fakesnow does that Snowflake's manual contradicts."""
    import pyarrow as pa
    from fakesnow import arrow, transforms

    # These drop the characters to trim, add decimals as floats, and take NUMBER for 64 bits.
    for name in ("trim_cast_varchar", "numeric_agg_implicit_cast", "integer_precision"):
        patch.setattr(transforms, name, lambda expression: expression)
    # It describes only the current database's tables.
    inner = import_module("fakesnow.transforms.transforms")
    anywhere = inner.SQL_DESCRIBE_TABLE.template.replace("FROM _fs_", "FROM _fs_global._fs_")
    patch.setattr(inner, "SQL_DESCRIBE_TABLE", Template(anywhere))
    as_struct = arrow.timestamp_to_sf_struct

    def keeping_nulls(times):
        struct = as_struct(times.fill_null(pa.scalar(0, times.type)))
        nulls = times.is_null().combine_chunks()
        return pa.StructArray.from_arrays(struct.flatten(), fields=list(struct.type), mask=nulls)

    patch.setattr(arrow, "timestamp_to_sf_struct", keeping_nulls)


@contextmanager
def snowflake(folder):
    """Yield the service, whose `source` has a URL and connect arguments."""
    offline = {
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
        "SNOWFLAKE_HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with loopback_only(**offline) as patch:
        from fakesnow import server as serving
        from starlette.applications import Starlette
        from starlette.routing import Route

        _mend(patch)
        service = Service(inner := import_module("fakesnow.server"))
        own = {
            "/session/v1/login-request": service.login,
            "/queries/v1/query-request": service.query,
        }
        routes = [Route(path, answer, methods=["POST"]) for path, answer in own.items()]
        patch.setattr(inner, "app", Starlette(routes=routes + inner.routes))
        with serving(host=HOST) as login:
            service.source = {
                "url": f"snowflake://dq:dummy@{HOST}:{login['port']}/suite/public?account=dummy",
                "connect_args": {
                    "protocol": "http",
                    "disable_ocsp_checks": True,
                    "platform_detection_timeout_seconds": 0.0,
                    "log_imported_packages_in_telemetry": False,
                    "session_parameters": {"CLIENT_TELEMETRY_ENABLED": False},
                },
            }
            yield service
