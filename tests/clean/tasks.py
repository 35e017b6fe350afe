"""Builds a search's task from plain lists and mappings, with "" for NULL."""

from dqcli.commands.clean.scoring.term_specs import QUALITY_METHODS, Criterion
from dqcli.commands.clean.search.main_loop import search
from dqcli.commands.clean.search.problem import RepairProblem
from dqcli.commands.clean.table import TextTable
from dqcli.model.tables import match_columns
from dqcli.model.values import parse_time


def table_of(columns):
    return TextTable.from_lists({n: [c or None for c in cells] for n, cells in columns.items()})


def lists_of(table):
    return {column.name: [cell or "" for cell in column.cells()] for column in table}


def criteria(quality, names):
    for term in quality:
        keys = {k: tuple(v) if isinstance(v, list) else v for k, v in term.items()}
        method, weight = QUALITY_METHODS[keys.pop("method")], keys.pop("weight", 1.0)
        parent = table_of(keys.pop("parent")) if "parent" in keys else None
        if "range" in keys:
            keys["range"] = tuple(parse_time(e) if isinstance(e, str) else e for e in keys["range"])
        if (patterns := keys.pop("column", None)) is None:
            yield Criterion(method(**keys), weight, parent)
        for pattern in [patterns] if isinstance(patterns, str) else patterns or ():
            for name in match_columns(pattern, names):
                yield Criterion(method(column=name, **keys), weight, parent)


def task_of(columns, quality, **others):
    table = columns if isinstance(columns, TextTable) else table_of(columns)
    return RepairProblem(table, [*criteria(quality, table.names)], **others)


def cleaned(columns, quality, **others):
    return lists_of(search(task_of(columns, quality, **others)).cleaned)
