"""Runs BigQuery's queries as jobs that can be cancelled, and that have a time-out."""

from typing import Any

import sqlalchemy as sa


class JobClient:
    """Wraps the BigQuery client for one connection, and keeps hold of the running job.

    The driver's cursor calls `query_and_wait`, which would return the job only after it has ended.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._job: Any = None
        self._is_cancelled = False
        self.timeout_seconds: int | None = None

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._client, attribute)

    def query_and_wait(self, query: str, *, job_config: Any, **paging: Any) -> Any:
        if self.timeout_seconds:
            job_config.job_timeout_ms = self.timeout_seconds * 1000
        self._job, self._is_cancelled = None, False
        self._job = self._client.query(query, job_config=job_config)
        if self._is_cancelled:  # While the job was being created.
            self._job.cancel()
        return self._job.result(**paging)

    def cancel(self) -> None:
        self._is_cancelled = True
        if (job := self._job) is not None:
            job.cancel()


def connect(dialect: Any, _: Any, __: Any, options: dict[str, Any]) -> Any:
    """Open a connection whose `jobs` is a JobClient. A listener for `do_connect`."""
    jobs = JobClient(options["client"])
    # The Storage API needs a package and a permission of its own.
    connection = dialect.connect(jobs, prefer_bqstorage_client=False)
    connection.jobs = jobs
    return connection


def jobs_of(connection: sa.Connection) -> Any:
    driver_connection: Any = connection.connection.driver_connection
    return driver_connection.jobs
