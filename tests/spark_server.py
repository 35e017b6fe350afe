"""A private Spark SQL server on 127.0.0.1, alone or in front of a master and its workers."""

import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.servers import HOST, ServerUnavailable, free_port, is_listening, serving

THRIFT_SERVER = "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"


@contextmanager
def spark(workers=0, **settings):
    """Start a server with these settings, and yield its SQLAlchemy URL."""
    package = find_spec("pyspark")
    if not (package and shutil.which("java")):
        raise ServerUnavailable("Spark needs Java 17 or later, and `pip install pyspark`.")
    with tempfile.TemporaryDirectory(prefix="dq-spark-") as folder, ExitStack() as running:
        processes = _Processes(Path(package.origin).parent, Path(folder), running)
        master = _cluster(processes, workers) if workers else "local[2]"
        port = free_port()
        settings = {
            "spark.ui.enabled": "false",
            "spark.driver.host": HOST,
            "spark.sql.shuffle.partitions": 2,
            "spark.hadoop.hive.server2.thrift.bind.host": HOST,
            "spark.hadoop.hive.server2.thrift.port": port,
            "spark.hadoop.hive.server2.enable.doAs": "false",
            **settings,
        }
        options = [f"--conf={name}={value}" for name, value in settings.items()]
        options += ["--master", master, "--class", THRIFT_SERVER, "spark-internal"]
        processes.start("driver", port, "spark-submit", *options)
        yield f"hive://dq@{HOST}:{port}/default"


def _cluster(processes, workers):
    def start(name, role, *arguments):
        port = free_port()
        address = ["--host", HOST, "--port", port, "--webui-port", free_port()]
        role = f"org.apache.spark.deploy.{role.lower()}.{role}"
        processes.start(name, port, "spark-class", role, *address, *arguments)
        return f"spark://{HOST}:{port}"

    master = start("master", "Master")
    for number in range(workers):
        own = processes.folder / f"worker{number}"
        start(own.name, "Worker", "--cores", 1, "--memory", "2g", "--work-dir", own, master)
    return master


class _Processes:
    def __init__(self, home, folder, running):
        self.folder = folder
        self._home = home
        self._running = running

    def start(self, name, port, program, *arguments):
        folder = self.folder / name
        folder.mkdir()
        environment = os.environ | {
            "SPARK_HOME": str(self._home),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_DIRS": str(folder),
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        command = [self._home / "bin" / program, *map(str, arguments)]
        # As the tests' own user, since Spark reads the files that they write.
        server = serving(command, folder, lambda: is_listening(port), env=environment, user=None)
        self._running.enter_context(server)
