"""JUnit XML, which CI servers show as tests."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqcli.model.display import printable
from dqcli.model.results import Status

_ELEMENTS = {
    Status.ERROR: "error",
    Status.FAIL: "failure",
    Status.WARN: "system-out",
    Status.SKIP: "skipped",
}
_COUNTERS = {"failures": Status.FAIL, "errors": Status.ERROR, "skipped": Status.SKIP}


class JUnitCase(NamedTuple):
    suite: str
    name: str
    status: Status
    messages: list[str]


def junit(cases: Iterable[JUnitCase], problems: Iterable[str], *, strict: bool) -> str:
    """Render cases as a JUnit document. With `strict` a warning fails, as in the exit code."""
    by_suite = defaultdict(list)
    for case in (*cases, *(JUnitCase("dq", "dq", Status.ERROR, [problem]) for problem in problems)):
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


def _counts(cases: list[JUnitCase]) -> dict[str, str]:
    counts = Counter(case.status for case in cases)
    return {"tests": str(len(cases))} | {name: str(counts[s]) for name, s in _COUNTERS.items()}


def _add_case(suite: Element, case: JUnitCase) -> None:
    element = SubElement(suite, "testcase", name=printable(case.name))
    element.set("classname", suite.attrib["name"])
    if case.status in _ELEMENTS:
        messages = [printable(line) for line in case.messages]
        message = {} if case.status is Status.WARN else {"message": "".join(messages[:1])}
        SubElement(element, _ELEMENTS[case.status], message).text = "\n".join(messages)
