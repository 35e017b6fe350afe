"""The results as a Markdown table, printed a race at a time."""

from tests.benchmarks.targets import MEGABYTE

HEADER = """\
| workload | contender | seconds | peak MB | result | target |
| --- | --- | ---: | ---: | --- | --- |"""


def lines(title, timings, verdict):
    result = target = ""
    if verdict:
        result = verdict.found
        target = f"{verdict.wanted}: {'met' if verdict.met else '**missed**'}"
    for timing in timings:
        figures = f"{timing.seconds:.3f} | {timing.peak_bytes / MEGABYTE:,.0f}"
        yield f"| {title} | {timing.name} | {figures} | {result} | {target} |"
        title = result = target = ""
