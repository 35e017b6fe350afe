"""Who runs against whom: `dq` first, then every peer that can do the job."""

from tests.benchmarks.tools import dq, libraries, soda

ON_FILES = (dq.contender, soda.contender, libraries.pointblank, libraries.dataframely)
ON_SERVERS = (dq.contender, soda.contender, libraries.pointblank)
# The libraries validate rows but measure no percentiles or moments.
ON_PROFILES = (dq.contender, soda.contender)


def line_up(tools, bench, data, checks):
    return [tool(bench.folder, data, checks) for tool in tools]
