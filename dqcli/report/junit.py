"""JUnit XML, which CI servers show as tests."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqcli.model.display import printable
from dqcli.model.results import Report, Status
from dqcli.report.run import examples_text

_ELEMENTS = {
    Status.ERROR: "error",
    Status.FAIL: "failure",
    Status.WARN: "system-out",
    Status.SKIP: "skipped",
}
_COUNTERS = {"failures": Status.FAIL, "errors": Status.ERROR, "skipped": Status.SKIP}


class Case(NamedTuple):
    suite: str
    name: str
    status: Status
    said: list[str]


def run_cases(report: Report) -> Iterable[Case]:
    for result in report.results:
        said = [*map(str, result.findings), *filter(None, (result.error, result.note))]
        said += [
            f"{name}: such as {examples_text(found)}" for name, found in result.examples.items()
        ]
        yield Case(result.suite, result.title, result.status, said)


def junit(cases: Iterable[Case], problems: Iterable[str], *, strict: bool) -> str:
    """Where `strict`, a warning is a failure, as it is to the exit code."""
    by_suite = defaultdict(list)
    for case in (*cases, *(Case("dq", "dq", Status.ERROR, [problem]) for problem in problems)):
        is_failure = strict and case.status is Status.WARN
        by_suite[case.suite].append(case._replace(status=Status.FAIL) if is_failure else case)
    totals = _counts([case for own in by_suite.values() for case in own])
    del totals["skipped"]  # Jenkins' schema allows it only on a suite.
    root = Element("testsuites", totals)
    for name, own in by_suite.items():
        suite = SubElement(root, "testsuite", _counts(own), name=printable(name))
        for case in own:
            _add_case(suite, case)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _counts(cases: list[Case]) -> dict[str, str]:
    counts = Counter(case.status for case in cases)
    return {"tests": str(len(cases))} | {name: str(counts[s]) for name, s in _COUNTERS.items()}


def _add_case(suite: Element, case: Case) -> None:
    element = SubElement(
        suite, "testcase", name=printable(case.name), classname=suite.attrib["name"]
    )
    if case.status in _ELEMENTS:
        said = [printable(line) for line in case.said]
        message = {} if case.status is Status.WARN else {"message": "".join(said[:1])}
        SubElement(element, _ELEMENTS[case.status], message).text = "\n".join(said)
