"""Every trap, by its name."""

from tests.conformance.traps import numbers, rows, spellings, tables, texts, times

_KINDS = (numbers, spellings, texts, times, rows, tables)

TRAPS = {trap.name: trap for kind in _KINDS for trap in kind.TRAPS}
