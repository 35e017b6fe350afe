"""fakesnow's server, which speaks Snowflake's protocol and translates its SQL for DuckDB."""

from contextlib import contextmanager

from tests.servers import HOST
from tests.stand_ins.loopback import loopback_only


@contextmanager
def snowflake(folder):
    """Yield a source: its URL and connect arguments."""
    offline = {
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
        "SNOWFLAKE_HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with loopback_only(**offline):
        import fakesnow

        with fakesnow.server(host=HOST) as login:
            yield {
                "url": f"snowflake://dq:dummy@{HOST}:{login['port']}/suite/public?account=dummy",
                "connect_args": {
                    "protocol": "http",
                    "disable_ocsp_checks": True,
                    "platform_detection_timeout_seconds": 0.0,
                    "log_imported_packages_in_telemetry": False,
                    "session_parameters": {"CLIENT_TELEMETRY_ENABLED": False},
                },
            }
