"""Targets. Each is a function of the first contender's timing and the others', giving a verdict."""

from operator import attrgetter
from typing import NamedTuple

MEGABYTE = 10**6


class Verdict(NamedTuple):
    found: str
    wanted: str
    met: bool


def faster(times, than=None):
    """At least so many times the speed of the named rival, or else of the fastest."""

    def judge(subject, rivals):
        rivals = [rival for rival in rivals if than in (None, rival.name)]
        if not rivals:
            return None
        best = min(rivals, key=attrgetter("seconds"))
        ratio = best.seconds / subject.seconds
        return Verdict(f"{ratio:.2f}x the speed of {best.name}", f"≥ {times}x", ratio >= times)

    return judge


def time_within(times):
    return _within(times, "time", attrgetter("seconds"))


def adds_at_most(milliseconds):
    def judge(subject, rivals):
        added = 1000 * (subject.seconds - min(rival.seconds for rival in rivals))
        return Verdict(f"adds {added:.2f} ms", f"≤ {milliseconds} ms", added <= milliseconds)

    return judge


def seconds_under(seconds):
    def judge(subject, _rivals):
        return Verdict(f"{subject.seconds:.1f} s", f"≤ {seconds} s", subject.seconds <= seconds)

    return judge


def memory_within(times):
    return _within(times, "memory", attrgetter("peak_bytes"))


def memory_under(megabytes):
    def judge(subject, _rivals):
        peak = subject.peak_bytes / MEGABYTE
        return Verdict(f"{peak:,.0f} MB at peak", f"≤ {megabytes:,} MB", peak <= megabytes)

    return judge


def _within(times, noun, cost):
    def judge(subject, rivals):
        if not rivals:
            return None
        best = min(rivals, key=cost)
        ratio = cost(subject) / cost(best)
        return Verdict(f"{ratio:.2f}x the {noun} of {best.name}", f"≤ {times}x", ratio <= times)

    return judge
