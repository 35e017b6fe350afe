"""A user's operators and quality function."""

import threading

from dqcli.clean.repairs import Repair

RELEASE = threading.Event()


class Expand:
    def propose(self, table, column, letters):
        for cell in set(table[column].cells()) - {None}:
            if len(cell) <= letters:
                yield Repair(column, cell, "Leeds", reason=f"up to {letters} letters")


class Halve:
    def propose(self, table):
        for row, cell in enumerate(table["paid"].cells()):
            yield Repair("paid", cell, str(int(cell) // 2), row=row)


class Raises:
    def propose(self, table):
        raise RuntimeError("no licence")


class Hangs:
    def propose(self, table):
        RELEASE.wait()
        return []


def overpaid(frame):
    return (frame["paid"] > frame["billed"]).sum()
