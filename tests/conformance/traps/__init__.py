"""Every trap, by its name."""

from tests.conformance.traps import numbers, rows, tables, texts, times

TRAPS = {trap.name: trap for kind in (numbers, texts, times, rows, tables) for trap in kind.TRAPS}
