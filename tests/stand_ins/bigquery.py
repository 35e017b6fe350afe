"""The part of BigQuery's REST API that its Python client uses, in front of ZetaSQL."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.servers import HOST
from tests.stand_ins import ENDLESS
from tests.stand_ins.loopback import loopback_only

PROJECT, DATASET, LOCATION = "dq-tests", "suite", "europe-west2"


class Service:
    """`tables` has fields and rows by project, dataset and name. `jobs` has each job by its id."""

    url = f"bigquery://{PROJECT}/{DATASET}"

    def __init__(self):
        from tests.stand_ins.zetasql_engine import ZetaSql

        self.tables, self.jobs, self._results, self.statements = {}, {}, {}, []
        # ZetaSQL runs as WebAssembly, on one thread.
        self._thread = ThreadPoolExecutor(1)
        self._engine = self._thread.submit(ZetaSql).result()

    def cancellations(self):
        return sum("stopped" in str(job["status"]) for job in self.jobs.values())

    def answer(self, path, query, body):
        """Return the JSON for a request below `projects/`, or raise KeyError."""
        match path:
            case [project, "datasets", dataset, "tables"]:
                return {"tables": [_table(*k) for k in self.tables if k[:2] == (project, dataset)]}
            case [project, "datasets", dataset, "tables", name]:
                fields, _ = self.tables[project, dataset, name]
                return _table(project, dataset, name) | {"schema": {"fields": fields}}
            case [_, "jobs"]:
                return self._start(body)
        # Outside the two multi-regions, a job is found only with its location.
        job = self.jobs[path[2] if query.get("location") == [LOCATION] else None]
        match path:
            case [_, "jobs", _, "cancel"]:
                if job["status"]["state"] != "DONE":
                    job["status"] = _failed("stopped", "Job execution was cancelled")
                return {"job": job}
            case [_, "queries", id]:
                if job["status"]["state"] != "DONE":
                    threading.Event().wait(0.05)
                is_done = job["status"]["state"] == "DONE"
                return {
                    "jobReference": job["jobReference"],
                    "jobComplete": is_done,
                } | self._results.get(id, {})
        return job

    def _start(self, job):
        id, asked = job["jobReference"]["jobId"], job["configuration"]["query"]
        job["jobReference"]["location"], job["status"] = LOCATION, {"state": "RUNNING"}
        self.jobs[id] = job
        self.statements.append(asked["query"])
        if ENDLESS not in asked["query"]:
            work = (asked["query"], asked.get("queryParameters", []), self._by_each_name())
            try:
                fields, rows = self._thread.submit(self._engine.run, *work).result()
            except Exception as error:
                job["status"] = _failed("invalidQuery", str(error))
            else:
                job["status"] = {"state": "DONE"}
                cells = [{"f": [{"v": value} for value in row]} for row in rows]
                self._results[id] = {
                    "schema": {"fields": fields},
                    "rows": cells,
                    "totalRows": len(rows),
                }
        return job

    def _by_each_name(self):
        named = {}
        for key, table in self.tables.items():
            for start in range(1 + (key[0] == PROJECT) + (key[:2] == (PROJECT, DATASET))):
                named[".".join(key[start:])] = table
        return named


def _table(project, dataset, name):
    reference = {"projectId": project, "datasetId": dataset, "tableId": name}
    return {"tableReference": reference, "type": "TABLE"}


def _failed(reason, message):
    error = {"reason": reason, "message": message}
    return {"state": "DONE", "errorResult": error, "errors": [error]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = [unquote(part) for part in url.path.partition("/projects/")[2].split("/")]
        try:
            status = 200
            answer = self.server.service.answer(path, parse_qs(url.query), json.loads(sent or "{}"))
        except KeyError:
            status, answer = 404, {"error": {"code": 404, "message": f"Not found: {path[-1]}"}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def bigquery():
    """Yield the service. Meanwhile the driver's default endpoint is it, with no credentials."""
    import google.auth
    from google.auth.credentials import AnonymousCredentials

    with ThreadingHTTPServer((HOST, 0), _Handler) as server:
        with loopback_only(BIGQUERY_EMULATOR_HOST=f"http://{HOST}:{server.server_port}") as patch:
            patch.setattr(google.auth, "default", lambda **_: (AnonymousCredentials(), PROJECT))
            server.service = Service()
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield server.service
        server.shutdown()
